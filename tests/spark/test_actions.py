"""`countByValue`, and the actions that stock merges in partition order."""

import random
from collections import defaultdict
from operator import add

import pytest

from aggplan.spark import last_run, planned, runs

# Six partitions take a tree. This algorithm builds one even on a single host.
IN_A_TREE = {"algorithm": "rech-mst"}


def test_count_by_value_has_stocks_type_order_and_keys_whatever_the_order_of_merges(sc):
    values = [3, 1.0, True, "b", None, (1, 2), 1, 3.0, *range(40)] * 2
    random.Random(1).shuffle(values)
    rdd = sc.parallelize(values, 6).filter(lambda value: value != 7)
    stock = rdd.countByValue()
    with planned():
        flat = rdd.countByValue()
    assert last_run().tree.merges[-1].inputs == ("c0", "c1", "c2", "c3", "c4", "c5")
    host = last_run().tree.chunks[0].host
    shuffled = last_run().tree.to_dict() | {"size_model": "max"}
    shuffled["merges"] = [
        {"id": "odd", "host": host, "inputs": ["c5", "c1", "c3"]},
        {"id": "all", "host": host, "inputs": ["c4", "odd", "c0", "c2"]},
    ]
    with planned(plan=shuffled):
        counts = rdd.countByValue()
    assert [merge.inputs[0] for merge in last_run().merges] == ["c5", "c4"]
    assert last_run().planned and last_run().call_site.startswith("test_actions.py:")
    assert repr(counts) == repr(flat) == repr(stock)
    assert type(counts) is defaultdict


def test_by_default_partition_order_holds_and_only_the_users_own_call_has_a_record(sc):
    letters = sc.parallelize("abcdef", 6)
    with planned(**IN_A_TREE):
        assert letters.fold("-", add) == "--a-b-c-d-e-f"
        record = last_run()
        assert letters.count() == 6
        assert runs()[-1] == last_run() == record
        assert letters.top(2, key=len) == ["a", "b"]
    assert last_run().call_site != record.call_site
    assert not record.planned and "commutative=True" in record.reason
    assert record.cross_rack_bytes is None


@pytest.mark.parametrize(
    "action",
    [
        lambda rdd: rdd.aggregate(zeroValue=100, seqOp=lambda n, _: n + 1, combOp=add),
        pytest.param(lambda rdd: rdd.fold(100, add), marks=pytest.mark.slow),
        pytest.param(lambda rdd: rdd.reduce(f=add), marks=pytest.mark.slow),
        pytest.param(lambda rdd: rdd.top(3), marks=pytest.mark.slow),
        lambda rdd: rdd.takeOrdered(3, key=lambda n: -n),
    ],
    ids=["aggregate", "fold", "reduce", "top", "takeOrdered"],
)
def test_a_commutative_action_takes_a_tree_and_counts_the_zero_as_stock_does(sc, action):
    rdd = sc.parallelize(range(5), 6)
    with planned(commutative=True, **IN_A_TREE):
        result = action(rdd)
    assert last_run().planned and last_run().tree.algorithm == "rech-mst"
    assert result == action(rdd)


@pytest.mark.parametrize("partitions", [0, pytest.param(6, marks=pytest.mark.slow)])
@pytest.mark.parametrize("commutative", [False, True])
@pytest.mark.filterwarnings("ignore:aggplan met no aggregation")
def test_empty_input_gives_stocks_result_or_error(sc, partitions, commutative):
    rdd = sc.parallelize([], partitions) if partitions else sc.emptyRDD()

    def outcomes():
        for action in (rdd.countByValue, lambda: rdd.reduce(add), lambda: rdd.fold(1, add)):
            try:
                yield repr(action())
            except ValueError as error:
                yield repr(error)

    stock = list(outcomes())
    with planned(commutative=commutative):
        assert list(outcomes()) == stock
