"""Placement and failures on a real standalone cluster: two racks, three workers."""

import sys
import zlib
from collections import Counter
from itertools import product
from operator import add

import numpy as np
import pytest
from pyspark import StorageLevel

from aggplan import read_topology
from aggplan.spark import last_run, tree_aggregate
from benchmarks.lab import why_unavailable
from benchmarks.spark import queries, shuffle_faults, workloads
from benchmarks.spark.cluster import HEAD, PROJECT, shipping_the_jar, spark_cluster
from benchmarks.spark.faults import MOMENTS, Sum, checked_sum, struck

pytestmark = [
    pytest.mark.lab,
    pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable())),
]

TOPOLOGY_FILE = PROJECT / "topologies/lab-small.yaml"
TOPOLOGY = read_topology(TOPOLOGY_FILE)
SUM = Sum(TOPOLOGY, 12, 1_000_000)
ROWS = 12_000_000
LOSSES = [
    shuffle_faults.Loss(*loss)
    for loss in product(shuffle_faults.WORKLOADS, ("executor", "host"), shuffle_faults.MOMENTS)
]


@pytest.fixture(scope="module")
def cluster():
    with spark_cluster(TOPOLOGY, cores=1) as cluster:
        yield cluster


def imported_on_executors(context):
    return context.parallelize(range(6), 6).map(lambda _: "aggplan" in sys.modules).collect()


def cached_rdds(context):
    return context._jsc.getPersistentRDDs().size()


def cache_twice(context):
    context.replicated = context.parallelize(range(12), 12).persist(StorageLevel.MEMORY_ONLY_2)
    context.replicated.count()


def uncache(context):
    context.replicated.unpersist(blocking=True)


def sum_of_cached(context, size):
    def fold(total, number):
        noise = np.random.default_rng(number).bytes(total.nbytes - 8)
        return np.append(number, np.frombuffer(noise, np.int64))

    zero = np.zeros(size // 8, np.int64)
    total = tree_aggregate(context.replicated, zero, fold, add, topology=TOPOLOGY)
    return total[0], last_run()


def check_broadcast(cluster, driver, tiers):
    size, side = 2_000_000, workloads.Side("aggplan", topology=TOPOLOGY)
    before = cluster.lab.traffic()
    _, whole, [record] = driver.call(workloads.timed, read_broadcast, side, size)
    crossed = (cluster.lab.traffic() - before).cross_rack
    assert whole
    assert ([level.tier for level in record.levels], record.placed) == (tiers, 1), str(record)
    assert record.cross_rack_bytes == pytest.approx(size, rel=0.01)
    assert size <= crossed <= 1.3 * size
    return record


def read_broadcast(context, side, size):
    noise = np.random.default_rng(0).bytes(size)
    with side.planning():
        shared = context.broadcast(noise)
    sums = context.parallelize(range(6), 6).map(lambda _: zlib.crc32(shared.value)).collect()
    return set(sums) == {zlib.crc32(noise)}


def planned_as_stock(cluster, driver, workload, *options):
    """The record, the links' bytes, and stock's. Only bytes count, so links run at full speed."""
    cluster.lab.unshape()
    try:
        start = cluster.lab.traffic()
        stock = driver.call(workloads.timed, workload, workloads.Side("stock"), *options)
        side = workloads.Side("aggplan", topology=TOPOLOGY)
        before = cluster.lab.traffic()
        _, answer, [record, *_] = driver.call(workloads.timed, workload, side, *options)
        crossed = (cluster.lab.traffic() - before).cross_rack
    finally:
        cluster.lab.shape()
    assert answer == stock.answer
    assert record.planned
    assert record.placed == 1
    return record, crossed, (before - start).cross_rack


@pytest.fixture(scope="class")
def application(cluster):
    with cluster.driver(shipping_the_jar()) as driver:
        yield driver


@pytest.fixture
def driver(cluster, application):
    application.await_executors(len(cluster.workers))
    # A new executor is slow to start Python, and would get no share of the first map.
    application.call(imported_on_executors)
    return application


class TestOneApplication:
    def test_merges_run_where_planned_and_one_partial_crosses_racks(self, cluster, driver):
        # The benchmark's size, beside which Spark's own messages are few.
        size, before = 4_000_000, cluster.lab.traffic()
        exact, _, record = driver.call(checked_sum, SUM._replace(size=size))
        crossed = (cluster.lab.traffic() - before).cross_rack
        assert exact
        assert record.placed == 1
        assert size <= crossed <= 1.25 * size
        assert record.cross_rack_bytes == pytest.approx(size, rel=0.01)
        assert not any(driver.call(imported_on_executors))
        assert driver.call(cached_rdds) == 0

    def test_a_broadcast_crosses_racks_once_though_spark_knows_none(self, cluster, driver):
        check_broadcast(cluster, driver, ["rack", "host"])

    def test_over_replicated_input_the_plan_holds_and_the_record_says_what_crossed(
        self, cluster, driver
    ):
        size = 1_000_000
        driver.call(cache_twice)
        for jobs in (2, 1):
            before = cluster.lab.traffic()
            total, record = driver.call(sum_of_cached, size)
            crossed = (cluster.lab.traffic() - before).cross_rack
            assert (total, record.jobs) == (sum(range(12)), jobs)
            assert record.cross_rack_bytes == pytest.approx(size, rel=0.01)
            # The rest is Spark's own messages, and the tasks.
            assert size <= crossed <= 1.6 * size
        assert record.reused
        driver.call(uncache)

    @pytest.mark.slow
    def test_a_loop_that_loses_an_executor_in_a_merge_is_exact_and_plans_again(
        self, cluster, driver
    ):
        loop = SUM._replace(cached=True)
        before = [driver.call(checked_sum, loop) for _ in range(2)]
        hit, _ = struck(cluster, driver, loop, MOMENTS[1], cluster.kill_executor)
        after = [driver.call(checked_sum, loop) for _ in range(3)]
        assert all(outcome.exact for outcome in [*before, hit, *after])
        assert not before[0].record.fused and not after[0].record.reused
        for record in (before[-1].record, after[-1].record):
            assert (record.jobs, record.fused, record.placed) == (1, True, 1)

    @pytest.mark.parametrize(
        "work",
        [
            (queries.group_by, "even", 2_400_000),
            pytest.param((workloads.keyed_sums, 4000, True), marks=pytest.mark.slow),
        ],
        ids=["DataFrame", "RDD"],
    )
    def test_shared_keys_leave_a_rack_once(self, cluster, driver, work):
        record, crossed, _ = planned_as_stock(cluster, driver, *work)
        assert record.cross_rack_bytes < crossed < record.stock_cross_rack_bytes / 3

    def test_a_shuffles_record_says_what_crossed_with_replicated_input(self, cluster, driver):
        # A record leaves out Spark's own megabyte of messages, so this shuffle is ten times that.
        record, crossed, _ = planned_as_stock(cluster, driver, queries.group_by, "Zipf", ROWS, True)
        assert record.cross_rack_bytes == pytest.approx(crossed, rel=0.2)

    @pytest.mark.slow
    @pytest.mark.parametrize("loss", LOSSES, ids=" ".join)
    def test_a_shuffle_that_loses_a_worker_is_exact(self, cluster, driver, loss):
        stock = shuffle_faults.run_whole(driver, loss.kind)
        _, answer, records = shuffle_faults.run_with_loss(cluster, driver, TOPOLOGY, loss)
        assert answer == stock.answer
        assert records[0].planned

    @pytest.mark.slow
    @pytest.mark.parametrize("moment", MOMENTS)
    @pytest.mark.parametrize("lost", ["executor", "host"])
    def test_other_losses_are_exact(self, cluster, driver, lost, moment):
        strike = cluster.kill_executor if lost == "executor" else cluster.lab.kill_host
        outcome, victim = struck(cluster, driver, SUM, moment, strike)
        if lost == "host":
            cluster.start_workers(victim)
        assert outcome.exact
        assert lost == "executor" or victim not in {merge.host for merge in outcome.record.merges}


@pytest.mark.slow
def test_with_its_settings_a_broadcast_needs_one_copy_in_each_rack(cluster):
    with cluster.driver(cluster.broadcast_settings() | shipping_the_jar()) as driver:
        driver.call(imported_on_executors)
        assert not check_broadcast(cluster, driver, ["rack"]).notes


@pytest.mark.slow
def test_a_speculative_copy_of_a_stuck_merge_gives_the_exact_result(cluster):
    settings = {"speculation": "true", "speculation.task.duration.threshold": "3s"}
    settings |= {"speculation.quantile": "0.5", "speculation.efficiency.enabled": "false"}
    with cluster.driver({f"spark.{key}": value for key, value in settings.items()}) as driver:
        driver.call(imported_on_executors)
        outcome, stuck_host = struck(cluster, driver, SUM, MOMENTS[1], None)
    assert outcome.exact
    parts = outcome.record.plan.parts
    assert any(parts[m.id].host == stuck_host != m.host for m in outcome.record.merges)


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [["-m", "aggplan", "run", "word-count", "--engine", "spark"], ["jobs/spark_word_count.py"]],
    ids=["command line", "job"],
)
def test_word_count_runs_on_the_cluster(cluster, program):
    files = [cluster.lab.folder / f"words{number}.txt" for number in range(6)]
    for number, file in enumerate(files):
        file.write_text(" ".join(f"w{word}" for word in range(number, 40_000)))
    options = ["--master", cluster.url, "--topology", TOPOLOGY_FILE]
    command = [sys.executable, *program, *files, *options]
    done = cluster.lab.run(HEAD, command, cwd=PROJECT, env=cluster.environment(HEAD))
    assert done.returncode == 0, done.stderr[-2000:]
    counts = {word: int(count) for word, count in map(str.split, done.stdout.splitlines())}
    assert counts == Counter(word for file in files for word in file.read_text().split())
    assert "simulated" not in done.stderr
