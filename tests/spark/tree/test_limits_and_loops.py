"""`maxResultSize`, and plans that are reused."""

from operator import add

import numpy as np
import pytest

from aggplan import RunError, Topology
from aggplan.model.topology import Node
from aggplan.spark import last_run, tree_aggregate, tree_reduce

WIDTH = 25_000


def vectors(sc, count):
    width = WIDTH
    return sc.parallelize(range(count), count).map(lambda n: np.full(width, float(n)))


def arrivals():
    plan = last_run().as_run
    return [transfer for transfer in plan.transfers if transfer.target == plan.root]


@pytest.mark.parametrize("partitions", [3, 6], ids=["where stock fails", "many"])
def test_the_driver_gets_no_more_than_its_limit(sc, result_limit, partitions):
    result_limit("300k")
    assert tree_reduce(vectors(sc, partitions), add)[0] == sum(range(partitions))
    assert len(arrivals()) == 1


def test_a_limit_of_zero_is_no_limit(sc, result_limit):
    result_limit("0")
    assert tree_reduce(vectors(sc, 5), add)[0] == 10
    assert len(arrivals()) == 5


def test_reports_of_many_tasks_do_not_fill_the_limit(sc, result_limit):
    result_limit("12k")
    assert tree_reduce(sc.parallelize(range(12), 12), add) == 66


def test_partials_over_the_limit_may_shrink_as_they_merge_as_in_stock(sc, result_limit):
    def shorten(a, b):
        return a[:9] + b[:9]

    result_limit("100k")
    assert tree_reduce(vectors(sc, 5), shorten)[0] == vectors(sc, 5).treeReduce(shorten)[0] == 10


def test_a_result_that_outgrows_the_limit_is_an_error(sc, result_limit):
    result_limit("300k")
    with pytest.raises(RunError, match="The result is larger than"):
        tree_reduce(vectors(sc, 5), np.append)


def test_a_loop_over_a_cached_rdd_plans_once_and_takes_one_job_a_call(sc, cache, counted):
    data, records = cache(sc.parallelize(range(5), 5)), []
    for step in range(3):
        with counted() as work:
            total = tree_aggregate(
                data,
                np.zeros(WIDTH),
                lambda a, n, step=step: a + n * step,
                add,
                final_on_executor=True,
            )
        assert (total[0], work.jobs) == (10 * step, 1 if step else 2)
        records.append(last_run())
    assert [record.reused for record in records] == [False, True, True]
    assert records[0].plan is records[2].plan


def test_each_aggregation_of_a_loop_has_its_own_plan(sc, cache):
    data, seen = cache(sc.parallelize(range(5), 5)), []
    for _ in range(2):
        tree_reduce(data.map(lambda n: np.full(25_000, n)), add)
        seen.append((last_run().jobs, last_run().reused))
        tree_reduce(data.map(lambda n: n), add)
        seen.append((last_run().jobs, last_run().reused))
    assert seen == [(2, False), (2, False), (1, True), (1, True)]


def test_partials_that_outgrow_a_kept_plan_are_planned_again(sc, cache, result_limit):
    data = cache(sc.parallelize(range(5), 5))
    result_limit("1m")
    for width in (10_000, 50_000, 50_000):
        total = tree_reduce(data.map(lambda n, width=width: np.full(width, n)), add)
        assert total.tolist() == [10] * width
    assert last_run().reused
    assert len(arrivals()) == 1


def test_hosts_outside_the_topology_are_named(sc):
    topology = Topology.build([Node("far")], [], "far.yaml")
    with pytest.warns(RuntimeWarning, match="far.yaml does not list localhost"):
        assert tree_reduce(sc.parallelize(range(5), 5), add, topology=topology) == 10


def test_a_loop_whose_input_is_no_longer_cached_is_planned_from_its_maps(sc, cache):
    data = cache(sc.parallelize(range(5), 5))
    for jobs in (2, 1):
        assert (tree_reduce(data, add), last_run().jobs) == (10, jobs)
    sc._jsc.sc().unpersistRDD(data.id(), True)
    assert (tree_reduce(data, add), last_run().jobs) == (10, 2)
