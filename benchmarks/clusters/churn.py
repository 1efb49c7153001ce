"""Executors that come and go, on two zones of two workers, with no topology given."""

import functools
import json
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyspark import RDD, SparkContext
from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder

from aggplan import read_topology
from aggplan.run.record import RunRecord
from aggplan.spark import planned, runs
from aggplan.spark.application import Application
from benchmarks.lab import LabError
from benchmarks.spark import queries
from benchmarks.spark.cluster import SparkCluster

from .labs import UPLINK, labelled_cluster

TOPOLOGY = read_topology(
    {"racks": {"zone-a": ["head", "h01", "h02"], "zone-b": ["h03", "h04"]}},
    bandwidth={"rack": UPLINK},
)
PARTITIONS, KEYS, WIDTH = 16, 20_000, 125_000
ON_DEMAND = {"spark.dynamicAllocation.enabled": "true"}
_WAIT_SECONDS = 200


class Step(NamedTuple):
    event: str
    workers: set[str]
    """Those that have an executor."""
    merged_on: dict[str, set[str]]
    """For each aggregation of the step, the workers that ran its added merges."""


@contextmanager
def churning_cluster() -> Iterator[SparkCluster]:
    """Each worker has an external shuffle service."""
    settings = {"spark.shuffle.service.enabled": "true", "spark.decommission.enabled": "true"}
    with labelled_cluster(TOPOLOGY, 1, settings) as cluster:
        cluster.start()
        yield cluster


def loop(cluster: SparkCluster) -> list[Step]:
    """Every step checks its own answers."""
    lab, live = cluster.lab, {"h01", "h03"}
    names = {address: host for host, address in lab.addresses.items()}

    def step(event: str) -> Step:
        _await(lambda: {names[host] for host in driver.call(_hosts)} == live, event)
        records = dict(zip(("tree", "cached tree", "sql"), driver.call(_step), strict=True))
        merged_on = {
            kind: {names[host] for host in merging_hosts(record) if host in names} - {"head"}
            for kind, record in records.items()
        }
        return Step(event, set(live), merged_on)

    def leave(host: str) -> None:
        lab.kill_host(host)
        live.discard(host)

    def join(*hosts: str) -> None:
        cluster.start_workers(*hosts)
        live.update(hosts)

    leave("h02")
    leave("h04")
    with cluster.driver(executors=2) as driver:
        steps = [step("at the start")]
        join("h02", "h04")
        steps.append(step("two hosts join"))
        leave("h03")
        steps.append(step("a host dies"))
        # This is how a cluster manager warns of a machine's end.
        for pid, line in lab.processes("h01").items():
            if "worker.Worker" in line and "ExecutorBackend" not in line:
                os.kill(pid, signal.SIGPWR)
        live.discard("h01")
        steps.append(step("a host is decommissioned"))
        leave("h01")
        join("h01", "h03")
        steps.append(step("both come back"))
    return steps


def from_no_executors(cluster: SparkCluster) -> RunRecord:
    """A keyed sum whose last map outlasts the other executors. Their services keep the outputs."""
    settings = ON_DEMAND | {"spark.dynamicAllocation.executorIdleTimeout": "5s"}
    with cluster.driver(settings, executors=0) as driver:
        return driver.call(_with_a_straggler, cluster.lab.folder / "straggler")


def with_a_profile(cluster: SparkCluster) -> tuple[list[RunRecord], set[int]]:
    """A tree and a keyed sum of RDDs with a resource profile, and the added stages' profiles."""
    (logs := cluster.lab.folder / "events").mkdir()
    settings = ON_DEMAND | {
        "spark.dynamicAllocation.executorIdleTimeout": "20s",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(logs),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    with cluster.driver(settings, executors=0) as driver:
        records = driver.call(_with_a_profile, cluster.lab.folder / "profile")
    [log] = logs.glob("app*")
    return records, {
        event["Stage Info"]["Resource Profile Id"]
        for event in map(json.loads, log.read_text().splitlines())
        if event["Event"] == "SparkListenerStageSubmitted"
        and event["Properties"].get("spark.job.description", "").startswith("aggplan:")
    }


def merging_hosts(record: RunRecord) -> set[str]:
    return {merge.host for merge in record.merges}.union(*(n.hosts for n in record.levels))


def _await(is_done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise LabError(f"the executors did not settle: {what}")
        time.sleep(0.5)


def _hosts(context: SparkContext) -> set[str]:
    return {executor.host for executor in Application.of(context).jvm.executors()}


@functools.cache
def _cached_seeds(context: SparkContext) -> RDD:
    return context.parallelize(range(PARTITIONS), PARTITIONS).map(int).cache()


def _check_tree(seeds: RDD) -> None:
    width = WIDTH

    def vector(seed: int) -> np.ndarray:
        return np.random.default_rng(seed).bit_generator.random_raw(width)

    total = seeds.treeAggregate(np.zeros(width, np.uint64), lambda t, n: t + vector(n), np.add)
    if not np.array_equal(total, sum(map(vector, range(PARTITIONS)))):
        raise LabError("a tree's sum is wrong")


def _check_keyed(pairs: RDD) -> None:
    if pairs.reduceByKey(add, 4).collectAsMap() != dict.fromkeys(range(KEYS), PARTITIONS):
        raise LabError("a keyed sum is wrong")


def _step(context: SparkContext) -> list[RunRecord]:
    rows = queries.session(context).range(0, PARTITIONS * KEYS, 1, PARTITIONS)
    with planned(objective="cost"):
        _check_tree(context.parallelize(range(PARTITIONS), PARTITIONS))
        _check_tree(_cached_seeds(context))
        counts = rows.groupBy((rows.id % KEYS).alias("key")).count().collect()
    if dict(counts) != dict.fromkeys(range(KEYS), PARTITIONS):
        raise LabError("a GROUP BY is wrong")
    return runs()[-3:]


def _on_every_worker(context: SparkContext, folder: Path) -> RDD:
    """Seeds whose tasks wait until each worker has had one."""
    folder.mkdir(exist_ok=True)
    workers, seconds = len(TOPOLOGY.hosts) - 1, _WAIT_SECONDS

    def wait(seed: int) -> int:
        (folder / socket.gethostname()).touch()
        deadline = time.monotonic() + seconds
        while len(list(folder.iterdir())) < workers and time.monotonic() < deadline:
            time.sleep(0.1)
        return seed

    return context.parallelize(range(PARTITIONS), PARTITIONS).map(wait)


def _with_a_straggler(context: SparkContext, folder: Path) -> RunRecord:
    keys, last = KEYS, PARTITIONS - 1

    def pairs(seed: int) -> list[tuple[int, int]]:
        time.sleep(15 * (seed == last))
        return [(key, 1) for key in range(keys)]

    with planned(objective="cost"):
        _check_keyed(_on_every_worker(context, folder).flatMap(pairs))
    return runs()[-1]


def _with_a_profile(context: SparkContext, folder: Path) -> list[RunRecord]:
    keys = KEYS
    profile = ResourceProfileBuilder().require(ExecutorResourceRequests().memory("600m")).build
    seeds = _on_every_worker(context, folder)
    pairs = seeds.flatMap(lambda _: [(key, 1) for key in range(keys)])
    with planned(objective="cost"):
        _check_tree(seeds.map(int).withResources(profile))
        _check_keyed(pairs.withResources(profile))
    return runs()[-2:]
