"""What rests on `combineByKey` gives stock's result, as lazily, and partitioned alike."""

import random
from collections import Counter
from operator import add

import numpy as np
import pytest
from pyspark import accumulators

from aggplan import spark as drop_ins
from aggplan.spark import last_run, reduce_by_key, tree_reduce

from .running import forced, recorded


def pairs(sc, partitions=5):
    keys = [None, "a", ("b", 1), *range(20)]
    numbers = sc.parallelize(range(partitions), partitions)
    return numbers.flatMap(lambda n: [(key, n % 3) for key in keys * 2])


def by_partition(rdd):
    return [sorted(partition, key=repr) for partition in rdd.glom().collect()]


CALLS = {
    "reduceByKey": {"func": add, "partitionFunc": lambda key: np.uint8(250 + len(str(key)) % 5)},
    "foldByKey": {"zeroValue": 1, "func": add},
    "aggregateByKey": {"zeroValue": 0, "seqFunc": lambda n, _: n + 1, "combFunc": add},
    "combineByKey": {"createCombiner": abs, "mergeValue": max, "mergeCombiners": add},
    "distinct": {},
}


@pytest.mark.parametrize("method", CALLS)
def test_a_method_and_its_drop_in_give_stocks_partitions(sc, method):
    keywords = CALLS[method] | {"numPartitions": 2}
    drop_in = getattr(drop_ins, method.replace("ByKey", "_by_key"))
    stock, dropped_in = getattr(pairs(sc, 3), method)(**keywords), drop_in(pairs(sc, 3), **keywords)
    with forced():
        ours = getattr(pairs(sc, 3), method)(**keywords)
    assert by_partition(ours) == by_partition(dropped_in) == by_partition(stock)
    assert ours.partitioner == dropped_in.partitioner == stock.partitioner
    assert last_run().planned


def test_nothing_runs_before_an_action_and_a_join_needs_no_shuffle(sc, counted):
    stock = pairs(sc).reduceByKey(add, 2)
    with counted() as building, forced("host", "rack"):
        ours = pairs(sc).reduceByKey(add, 2).cache()
        joined = ours.join(stock, 2)
        assert ours.union(stock).getNumPartitions() == 2
        assert ours.coalesce(1).partitionBy(3).toDebugString()
    assert (building.jobs, last_run()) == (0, None)
    with counted() as running:
        assert joined.values().map(lambda both: both[0] == both[1]).collect() == [True] * 23
    ours.unpersist()
    # Two maps, the sample, two levels, and the reducers with the join.
    assert running.stages == 6
    assert [level.tier for level in last_run().levels] == ["host", "rack"]


def test_chained_shuffles_run_each_map_and_each_merge_once(sc):
    maps, merges = sc.accumulator(0), sc.accumulator(0)
    numbers = sc.parallelize(range(24), 4).map(lambda n: maps.add(1) or (n % 4, n))
    with forced() as records:
        sums = numbers.reduceByKey(lambda a, b: merges.add(1) or a + b, 2)
        halves = sums.map(lambda pair: (pair[0] // 2, pair[1])).reduceByKey(add, 1)
        assert halves.collectAsMap() == {0: 126, 1: 150}
    assert (maps.value, merges.value) == (24, 20)
    assert tree_reduce(sums.values(), add) == 276
    assert [each.planned for each in records] == [True, True]


def test_no_records(sc):
    with forced():
        assert sc.parallelize([], 2).reduceByKey(add).glom().collect() == [[]] * 2
        assert sc.emptyRDD().reduceByKey(add, 2).collect() == []


def test_input_that_is_partitioned_already_is_not_shuffled_again(sc):
    reduce_by_key(pairs(sc).partitionBy(3), add, 3)
    assert "nothing to shuffle" in last_run().reason


def test_calls_leave_no_accumulators(sc):
    before = set(accumulators._accumulatorRegistry)
    assert reduce_by_key(sc.parallelize([("a", 1), ("a", 2)], 2), add, 1).collect() == [("a", 3)]
    assert not last_run().planned
    assert set(accumulators._accumulatorRegistry) == before


@pytest.mark.parametrize("failing", ["the map", "the merge"])
def test_an_exception_in_user_code_is_stocks(sc, failing):
    def error_of():
        numbers = sc.parallelize([(1, 0)] * 2, 2)
        divided = numbers.mapValues(lambda n: 1 / n) if failing == "the map" else numbers
        with pytest.raises(Exception, match="ZeroDivisionError") as caught:
            divided.reduceByKey(lambda a, b: a / b, 1).collect()
        return caught.type

    with forced():
        ours = error_of()
    assert ours is error_of()


@pytest.mark.slow
def test_keys_spill_beyond_the_workers_memory(sc, monkeypatch):
    spills = sc.accumulator(0)

    def add_and_look(a, b):
        from pyspark import shuffle

        spills.add(shuffle.DiskBytesSpilled > 0)
        return a + b

    rdd = sc.parallelize(range(4), 4).flatMap(lambda n: [(k, 1) for k in [*range(3000)] * 2])
    monkeypatch.setattr("pyspark.RDD._memory_limit", lambda _: 1)
    with forced():
        assert rdd.reduceByKey(add_and_look, 2).collectAsMap() == dict.fromkeys(range(3000), 8)
    assert last_run().planned
    assert spills.value > 0


@pytest.mark.parametrize("grows", [False, True], ids=["vectors", "lists that are joined"])
def test_the_planner_combines_only_values_that_shrink(sc, grows):
    def noise(seed):
        values = (random.Random(seed * 100 + key).randbytes(2000) for key in range(100))
        return enumerate([value] if grows else value for value in values)

    with recorded() as records:
        merged = sc.parallelize(range(8), 8).flatMap(noise).reduceByKey(add if grows else max, 2)
        assert merged.count() == 100
    assert records[0].planned != grows


def test_a_value_that_keys_of_different_reducers_share_may_be_merged_in_place(sc):
    def as_seller_and_buyer(shop):
        figures = [1, 10]
        return [(2 * shop, figures), (2 * shop + 1, figures)]

    def add_into(a, b):
        a[:] = map(add, a, b)
        return a

    days = sc.parallelize([*range(20)] * 8, 8).flatMap(as_seller_and_buyer)
    with forced("host", "rack"):
        totals = days.reduceByKey(add_into, 4).collectAsMap()
    assert totals == {key: [8, 80] for key in range(40)}
    assert last_run().planned


@pytest.mark.parametrize("action", ["count", "first"])
def test_the_users_functions_run_as_often_as_in_stock(sc, tmp_path, action):
    def calls(log):
        def noted(name, result):
            with log.open("a") as file:
                print(name, file=file)
            return result

        def noise(seed):
            return [(key, random.Random(seed * 100 + key).randbytes(2000)) for key in range(100)]

        merged = sc.parallelize(range(8), 8).flatMap(noise)
        merged = merged.reduceByKey(lambda a, _: noted("merge", a), 4, lambda k: noted("route", k))
        getattr(merged, action)()
        return Counter(log.read_text().split())

    with recorded():
        ours = calls(tmp_path / "ours")
    assert last_run().planned == (action == "count"), last_run().reason
    assert ours == calls(tmp_path / "stock")
