"""`tree_aggregate` and `tree_reduce` give what stock gives."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from operator import add

import numpy as np
import pytest
from pyspark import TaskContext

from aggplan import InputError
from aggplan.spark import last_run, tree_aggregate, tree_reduce
from aggplan.spark.backend.failures import SPARK_ERRORS

# In local mode a tree rarely pays. Ending on an executor sends any partials through one.
either_way = pytest.mark.parametrize("tree", [False, True], ids=["flat", "tree"])
slow = pytest.mark.slow


@either_way
@pytest.mark.parametrize(
    "partitions",
    [
        1,
        5,
        pytest.param(2, marks=slow),
        pytest.param(51, marks=slow),
        pytest.param(100, marks=slow),
    ],
)
def test_partitions_that_are_partly_empty(sc, partitions, tree):
    rdd = sc.parallelize([3, 4, 5], partitions)
    assert tree_aggregate(rdd, 1, add, add, final_on_executor=tree) == 12 + partitions
    assert tree_reduce(rdd, add, final_on_executor=tree) == 12


@either_way
@pytest.mark.parametrize(
    "partitions", [0, 5, *(pytest.param(count, marks=slow) for count in (1, 51, 100))]
)
def test_no_records(sc, partitions, tree):
    rdd = sc.parallelize([], partitions) if partitions else sc.emptyRDD()
    assert tree_aggregate(rdd, 7, add, add, final_on_executor=tree) == 7 * max(partitions, 1)
    with pytest.raises(ValueError, match="Cannot reduce empty RDD"):
        tree_reduce(rdd, add, final_on_executor=tree)


def test_the_zero_counts_once_per_partition_and_stocks_keywords_work(sc):
    rdd = sc.parallelize(range(9), 9)
    keywords = {"zeroValue": 1, "seqOp": add, "combOp": add, "depth": np.int64(2)}
    assert tree_aggregate(rdd, **keywords) == rdd.treeAggregate(**keywords) == 45
    with pytest.raises(TypeError, match="both zero and zeroValue"):
        tree_aggregate(rdd, zero=1, **keywords)


@pytest.mark.parametrize(
    ("partitions", "depth"), [(4, 2), (6, 1), (7, 2), pytest.param(30, 3, marks=slow)]
)
def test_small_partials_are_combined_in_stocks_order(sc, partitions, depth):
    rdd = sc.parallelize([[n] for n in range(partitions)], partitions)
    assert tree_reduce(rdd, add, depth) == rdd.treeReduce(add, depth)


def test_large_partials_keep_partition_order_where_stock_has_no_tree(sc):
    rdd = sc.parallelize("abcd", 4).map(lambda letter: letter * 200_000)
    assert tree_reduce(rdd, add, objective="cost")[::200_000] == "abcd"


@either_way
def test_changes_in_place_reach_neither_the_zero_nor_the_cache(sc, cache, tree):
    def extend(total, more):
        total.extend(more)
        return total

    rdd, zero = cache(sc.parallelize([[n] for n in range(5)], 5)), [-1]
    for _ in range(2):
        result = tree_aggregate(rdd, zero, extend, extend, final_on_executor=tree)
        assert sorted(result) == [-1] * 5 + [0, 1, 2, 3, 4]
    assert zero == [-1]
    assert rdd.collect() == [[n] for n in range(5)]


@either_way
def test_none_is_a_value(sc, tree):
    def count_nones(a, b):
        return (a or 1) + (b or 1)

    assert tree_reduce(sc.parallelize([None] * 3, 4), count_nones, final_on_executor=tree) == 3
    assert tree_reduce(sc.parallelize([None], 2), count_nones, final_on_executor=tree) is None


def test_a_factory_makes_the_zero_in_each_task(sc):
    def zero():
        return np.full(3, TaskContext.get().partitionId())

    total = tree_aggregate(sc.parallelize([1] * 3, 3), None, add, add, zero_factory=zero)
    assert total.tolist() == [6] * 3
    assert tree_aggregate(sc.emptyRDD(), None, add, add, zero_factory=list) == []


def test_a_zero_that_is_a_function_stays_a_value(sc):
    def compose(f, g):
        return lambda x: f(g(x))

    steps = sc.parallelize(range(3), 3).map(lambda n: lambda x: x + n)
    assert tree_aggregate(steps, abs, compose, compose, final_on_executor=True)(1) == 4


def test_a_tree_maps_once_and_takes_one_stage_to_merge(sc, counted):
    calls = sc.accumulator(0)
    rdd = sc.parallelize(range(5), 5).map(lambda n: calls.add(1) or np.full(20_000, n))
    with counted() as work:
        assert tree_reduce(rdd, add, np.int64(2), final_on_executor=True)[0] == 10
    assert (calls.value, work.jobs, work.stages) == (5, 2, 2)
    record = last_run()
    assert (record.planned, record.cross_rack_bytes, record.cross_host_bytes) == (True, 0, 0)
    assert record.map_bytes == pytest.approx(5 * 160_000, rel=0.01)


def test_where_a_tree_does_not_pay_there_are_no_more_stages_than_stocks(sc, counted):
    with counted() as work:
        tree_reduce(sc.parallelize(range(6), 6).map(lambda n: np.full(20_000, n)), add)
    assert work.stages == 2
    assert [merge.host for merge in last_run().merges] == [last_run().plan.root]


def test_the_result_need_not_be_something_that_can_be_pickled(sc):
    result = tree_reduce(
        sc.parallelize([1, 2], 2), lambda a, b: ctypes.pointer(ctypes.c_int(a + b))
    )
    assert result.contents.value == 3


@pytest.mark.parametrize(
    ("partitions", "width", "failing_total"),
    [(2, 1, 2), (6, 1, 2), (6, 1, 6), (6, 20_000, 2), pytest.param(6, 20_000, 6, marks=slow)],
)
def test_a_merge_that_fails_raises_what_stock_raises(sc, partitions, width, failing_total):
    def merge(a, b):
        if (a + b)[0] == failing_total:
            raise OverflowError
        return a + b

    rdd = sc.parallelize([width] * partitions, partitions).map(np.ones)
    with pytest.raises((OverflowError, *SPARK_ERRORS)) as stock:
        rdd.treeReduce(merge)
    with pytest.raises(stock.type):
        tree_reduce(rdd, merge)
    assert (stock.type is OverflowError) == (failing_total == partitions)


def test_input_in_other_encodings(sc, tmp_path):
    (tmp_path / "lines").write_text("a\nbb\nccc\n")
    lines = sc.textFile(str(tmp_path / "lines"), 2)
    assert tree_reduce(lines, max, final_on_executor=True) == "ccc"
    assert tree_reduce(lines.zip(lines), max, final_on_executor=True) == ("ccc", "ccc")


@pytest.mark.parametrize(
    ("failing", "error"),
    [("seq_op", ZeroDivisionError), ("seq_op", StopIteration), ("comb_op", StopIteration)],
)
def test_an_exception_in_user_code_comes_out_and_leaves_nothing(sc, failing, error):
    def fail(a, b):
        raise error

    operations = {"seq_op": add, "comb_op": add, failing: fail}
    with pytest.raises(SPARK_ERRORS, match=error.__name__):
        tree_aggregate(sc.parallelize(range(2), 2), 0, **operations, final_on_executor=True)
    assert last_run() is None


def test_two_threads_get_their_own_results_and_records(sc):
    def total(count):
        result = tree_reduce(sc.parallelize(range(count), count), add, final_on_executor=True)
        return result, len(last_run().plan.chunks)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(total, [2, 3])) == [(1, 2), (3, 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "Depth cannot be smaller than 1"),
        ({"objective": "tiem"}, 'Did you mean "time"'),
        ({"topology": "no-such.yaml"}, "no-such.yaml"),
        ({"topology": 3}, "Give a file's path"),
        ({"zero_factory": list}, "None as the zero"),
    ],
)
def test_bad_arguments_are_refused_before_any_job(sc, counted, options, message):
    with counted() as work, pytest.raises(InputError, match=message):
        tree_aggregate(sc.parallelize([1]), 0, add, add, **options)
    assert work.jobs == 0


@pytest.mark.parametrize(
    ("module", "name", "message"),
    [
        ("pyspark.sql.connect.dataframe", "DataFrame", "needs RDDs, and Spark Connect has none"),
        ("pyspark.sql.connect.session", "SparkSession", "needs RDDs, and Spark Connect has none"),
        ("pyspark.sql.dataframe", "DataFrame", "Pass its .rdd"),
    ],
)
def test_what_is_no_rdd_is_refused(module, name, message):
    # Spark Connect's own classes cannot be imported without its gRPC dependencies.
    with pytest.raises(InputError, match=message):
        tree_reduce(type(name, (), {"__module__": module})(), add)


def test_small_partials_take_no_tree_and_no_more_stages_than_stocks(sc, counted):
    with counted() as work:
        assert tree_aggregate(sc.parallelize(range(5), 5), 0, add, add) == 10
    assert work.stages == 2
    assert not last_run().planned and last_run().reason.endswith("are small.")


def test_a_barrier_stage_takes_a_tree(sc):
    rdd = sc.parallelize(range(4), 2).barrier().mapPartitions(lambda numbers: numbers)
    assert tree_aggregate(rdd, 1, add, add, final_on_executor=True) == 8
    assert last_run().planned


def test_a_merge_that_fails_once_on_the_driver_is_tried_again_as_in_stock(sc, tmp_path):
    def flaky_add(a, b):
        if not (mark := tmp_path / "failed").exists():
            mark.touch()
            raise ConnectionError
        return a + b

    maps = sc.accumulator(0)
    rdd = sc.parallelize(range(6), 6).map(lambda n: maps.add(1) or n)
    assert (tree_reduce(rdd, flaky_add), maps.value) == (15, 6)
    assert "Spark's own tree" in last_run().reason


@either_way
def test_a_tree_merges_as_often_as_stock(sc, tree):
    merges = sc.accumulator(0)
    rdd = sc.parallelize(range(7), 7).map(lambda n: {n: bytes(70_000)})
    assert len(tree_reduce(rdd, lambda a, b: merges.add(1) or a | b, final_on_executor=tree)) == 7
    assert merges.value == 6
