"""Keyed sums that lose an executor or a host during their maps, or during their added level."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

from pyspark import SparkContext

from aggplan import Topology
from benchmarks.lab import LabError

from . import queries, workloads
from .bench import Bench
from .cluster import SparkCluster
from .driver import Driver
from .workloads import Side, Timed, timed

MOMENTS = ("during the maps", "during the level")
WORKLOADS: dict[str, tuple[Any, ...]] = {
    "sql": (queries.group_by, "even", 480_000),
    "keyed": (workloads.keyed_sums, 100, True),
}
_WAIT_SECONDS = 120


class Loss(NamedTuple):
    kind: str
    """One of `WORKLOADS`."""
    lost: str
    """Either "executor" or "host"."""
    moment: str


def run_whole(driver: Driver, kind: str) -> Timed:
    workload, *options = WORKLOADS[kind]
    return driver.call(timed, workload, Side("stock"), *options)


def run_with_loss(cluster: SparkCluster, driver: Driver, topology: Topology, loss: Loss) -> Timed:
    """The last worker is struck, and is back when this returns."""
    mark, victim = Path(mkdtemp(dir=cluster.lab.folder), "reached"), cluster.workers[-1]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(driver.call, _marking_the_moment, loss, topology, mark)
        _await(mark.exists)
        (cluster.lab.kill_host if loss.lost == "host" else cluster.kill_executor)(victim)
        outcome = call.result()
    if loss.lost == "host":
        cluster.start_workers(victim)
    driver.await_executors(len(cluster.workers))
    return outcome


def shuffle_faults(bench: Bench) -> None:
    bench.shape("25Mbps")
    print("\nKeyed sums with a level for racks, 25 Mbps, losing a worker")
    for loss in map(Loss._make, product(WORKLOADS, ("executor", "host"), MOMENTS)):
        stock = run_whole(bench.driver, loss.kind)
        seconds, answer, records = run_with_loss(bench.cluster, bench.driver, bench.topology, loss)
        if answer != stock.answer:
            raise LabError(f"a wrong result after {loss}")
        print(f"  {', '.join(loss):40}{seconds:6.1f} s, exact; {records[0]!r}", flush=True)


def _marking_the_moment(context: SparkContext, loss: Loss, topology: Topology, mark: Path) -> Timed:
    internals: Any = context
    tracker, store = context.statusTracker(), internals._jsc.sc().statusStore()

    def is_the_moment(job: Any) -> bool:
        if loss.moment == MOMENTS[0]:
            return job.numCompletedTasks() > job.numTasks() / 2
        return "aggplan: combine" in job.description().toString()

    def watch() -> None:
        _await(lambda: any(is_the_moment(store.job(n)) for n in tracker.getActiveJobsIds()))
        mark.touch()

    threading.Thread(target=watch, daemon=True).start()
    workload, *options = WORKLOADS[loss.kind]
    return timed(context, workload, Side("aggplan", 2, topology, ("rack",)), *options)


def _await(has_happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not has_happened():
        if time.monotonic() > deadline:
            raise LabError("the sum did not reach the moment of the loss")
        time.sleep(0.02)
