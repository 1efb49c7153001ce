"""`aggplan run --engine spark`: a ready-made job, on the same path as the drop-ins."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pyspark import RDD, SparkContext

from ..errors import RunError
from ..model.progress import Progress
from ..run.job import Job, Outcome, SparkInput, spread_over
from ..run.record import RunRecord
from ..runtime.inputs.splits import Split
from ..runtime.spark.copies import Notices, read_copies
from .application import Application
from .backend.failures import SPARK_ERRORS, as_aggplan_errors
from .backend.file_systems import file_blocks, files_at
from .backend.jvm import Jvm, Unavailable
from .backend.session import spark_context
from .backend.shipping import ship_aggplan
from .options import SparkOptions
from .tree.call import TreeCall
from .tree.placing import TreeOptions

_POLL_SECONDS = 0.25


def run(job: Job, master: str | None = None) -> Outcome:
    """On a local master, the default, hosts are simulated. On any other, merges are placed.

    Executors must see `job.splits` under the same paths as this machine.
    """
    if not job.splits and not job.spark_input:
        return _of_nothing(job)
    with spark_context(master) as context, as_aggplan_errors():
        application = Application.of(context)
        try:
            jvm = application.jvm
        except Unavailable as reason:
            raise RunError(f"{reason} Use --engine local.") from None
        application.check_python()
        ship_aggplan(context)
        if job.spark_input:
            return _run_on_files(jvm, job, job.spark_input)
        splits, run_map = context.parallelize(job.splits, len(job.splits)), job.aggregation.map
        return _map_and_merge(job, splits, lambda part: [*map(run_map, part)])


def _of_nothing(job: Job) -> Outcome:
    return Outcome(job.aggregation.merge([]), RunRecord("spark", job.plan([], {}), (), True, 0))


def _run_on_files(jvm: Jvm, job: Job, source: SparkInput) -> Outcome:
    """Spark brings each file to a task, which reads it just as it would read a local one."""
    context = jvm.context
    files = [file for path in source.paths for file in files_at(context, path) if file.size]
    if not files:
        return _of_nothing(job)
    partitions = context.broadcast({file.path: file.partition for file in files})
    notices = context.accumulator(frozenset[str](), cast(Any, Notices()))
    aggregation, column = job.aggregation, source.column

    def notify(text: str) -> None:
        notices.add(frozenset([text]))

    def read(frames: Iterable[bytes], use: Callable[[Split], Any]) -> Iterator[Any]:
        return read_copies(frames, partitions.value, column, notify, use)

    def first_table() -> Split | None:
        for file in files:
            blocks = file_blocks(jvm, [file])
            for split in blocks.mapPartitions(lambda frames: read(frames, lambda it: it)).collect():
                return replace(split, path=file.path)
        return None

    first = first_table() if column is not None and len(files) > 1 else None

    def run_maps(frames: Iterable[bytes]) -> list[Any]:
        partials = read(frames, lambda split: aggregation.map(split.like(first or split)))
        return [aggregation.merge(partials)]

    outcome = _map_and_merge(job, file_blocks(jvm, files), run_maps)
    for notice in sorted(notices.value):
        source.notify(notice)
    return outcome


def _map_and_merge(job: Job, rdd: RDD, run_maps: Callable[[Iterable[Any]], list[Any]]) -> Outcome:
    jvm, aggregation = Application.of(rdd.context).jvm, job.aggregation
    hosts = spread_over(job.topology.hosts, rdd.getNumPartitions())
    options = TreeOptions(
        SparkOptions(job.topology),
        plan_keywords=job.plan_options,
        simulated_hosts=tuple(hosts) if jvm.is_local else (),
    )
    watch = partial(_watched, rdd.context, job.progress)
    call = TreeCall(rdd, run_maps, aggregation.merge, aggregation.sample, options, watch)
    [result], record = call.run()
    return Outcome(result, record)


@contextmanager
def _watched(context: SparkContext, progress: Progress, phase: str, total: int) -> Iterator[None]:
    """Report the tasks that finish during the block."""
    tracker, finished = context.statusTracker(), threading.Event()

    def watch() -> None:
        jobs: set[int] = set()
        with suppress(*SPARK_ERRORS):
            while not finished.wait(_POLL_SECONDS):
                jobs.update(tracker.getActiveJobsIds())
                infos = filter(None, map(tracker.getJobInfo, jobs))
                stages = (tracker.getStageInfo(n) for info in infos for n in info.stageIds)
                done = sum(stage.numCompletedTasks for stage in stages if stage)
                progress(phase, min(done, total), total)

    progress(phase, 0, total)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    progress(phase, total, total)
