"""The shuffles of a Spark application, from its event log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from ....runtime.ids import OBSERVING_JOB
from ..map_outputs import (
    MALFORMED,
    Application,
    MapOutputs,
    NoShuffleError,
    Output,
    count,
    malformed,
    name,
)
from ..operations import is_in_jvm, line_of, rdd_operation
from .environment import Environment
from .files import Event
from .operators import Operator, StageRun
from .reading import Fetches
from .records import RECORD_EVENT, Recorded, read_record
from .sql import LoggedQuery, Query
from .trees import stock_tree

Found = Application | MapOutputs | LoggedQuery | Recorded

_MAX_TASKS = 10_000_000
_ADDED = "aggplan: "
_PYTHONS_RDDS = ("PairwiseRDD", "PythonRDD")
_COMPACTED = "The log is incomplete: Spark compacted it, and dropped the jobs that had finished."
_UNENDED = "The log is incomplete: it stops before the application ends."


@dataclass
class _Stage:
    """A stage of a running job."""

    shuffle: MapOutputs
    tasks: int = 0
    outputs: dict[int, Output] = field(default_factory=dict)
    executors: dict[int, str] = field(default_factory=dict)
    hosts: set[str] = field(default_factory=set)
    retried: dict[int, list[int]] = field(default_factory=dict)
    """For each later attempt, the partitions that its tasks are taken to be."""
    reads: list[MapOutputs] = field(default_factory=list)
    """The shuffles that this stage's tasks reduce."""
    guessed: bool = False
    is_added: bool = False
    """Whether it is aggplan's, and not the program's."""
    fetches: Fetches = field(default_factory=Fetches)
    results: dict[int, tuple[str, float]] = field(default_factory=dict)
    """What the last stage of a tree sent to the driver."""
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return str(self.settings.get("spark.job.description", ""))


def read_spark_log(events: Iterable[Event], log: str, notes: list[str]) -> Iterator[Found]:
    """The application first. Then each shuffle, query and record, as soon as it has ended.

    What later events show, such as a shuffle's reducers, is added to those already given.
    """
    reader, is_empty = _Reader(), True
    yield (application := reader.environment.application)
    for file, line, event in events:
        # `event_at` would add a tenth to the time of a long log.
        try:
            ended = reader.take(name(event["Event"]), event, file, line)
        except MALFORMED as error:
            raise malformed(f"{file}:{line}", error) from None
        if is_empty and file.endswith(".compact"):
            application.gaps.add(_COMPACTED)
        is_empty = False
        yield from ended
    yield from reader.end()
    notes += sorted(application.gaps)
    if not reader.has_shuffles:
        reason = "the log is empty" if is_empty else "no stage wrote a shuffle"
        sentences = [
            f"{log}: {reason}, so there are no map outputs to plan for.",
            *sorted(application.gaps),
            "Give the log of a job with a reduceByKey, groupBy or treeAggregate.",
        ]
        raise NoShuffleError(" ".join(sentences))


class _Reader:
    def __init__(self) -> None:
        self.environment = Environment()
        self.has_shuffles = False
        self._application = self.environment.application
        self._has_ended = False
        self._stages: dict[int, _Stage] = {}
        self._queries: dict[int, Query] = {}
        self._jobs: dict[int, list[int]] = {}
        self._finished: set[int] = set()
        self._lost_executors: set[str] = set()
        # Weak, so that a finished stage is kept only while the caller wants it.
        self._by_rdd: WeakValueDictionary[int, MapOutputs] = WeakValueDictionary()

    def take(self, kind: str, event: dict[str, Any], file: str, line: int) -> Sequence[Found]:
        """Take in one event, and return what it completes."""
        match kind := kind.rpartition(".")[2].removeprefix("SparkListener"):
            case "TaskEnd":
                self._end_task(event, file, line)
            case "StageSubmitted":
                self._submit(event["Stage Info"], event.get("Properties") or {})
            case "StageCompleted":
                self._complete(event["Stage Info"])
            case "JobStart":
                self._jobs[event["Job ID"]] = list(map(count, event.get("Stage IDs", ())))
            case "JobEnd":
                ended = self._jobs.pop(event["Job ID"], [])
                shared = {stage for stages in self._jobs.values() for stage in stages}
                return self._finish([stage for stage in ended if stage not in shared])
            case "SQLExecutionStart" | "SQLAdaptiveExecutionUpdate" if "sparkPlanInfo" in event:
                number = count(event["executionId"])
                new = Query(number, str(event.get("description") or ""))
                query = self._queries.setdefault(number, new)
                query.take_plan(Operator.parse(event["sparkPlanInfo"]))
            case "DriverAccumUpdates" if event["executionId"] in self._queries:
                values = {number: int(value) for number, value in event["accumUpdates"]}
                self._queries[event["executionId"]].take_values(values)
            case "SQLExecutionEnd" if event["executionId"] in self._queries:
                return self._end_query(event["executionId"])
            case "Recorded" if event["Event"] == RECORD_EVENT:
                return [read_record(self._application, event["line"])]
            case "ApplicationEnd":
                self._has_ended = True
            case _:
                if kind == "ExecutorRemoved":
                    self._lost_executors.add(event["Executor ID"])
                self.environment.take(kind, event)
        return []

    def end(self) -> Iterator[Found]:
        queries = [ended for number in list(self._queries) for ended in self._end_query(number)]
        yield from self._finish(list(self._stages))
        yield from queries
        if not self._has_ended:
            self._application.gaps.add(_UNENDED)

    def _end_query(self, number: int) -> list[LoggedQuery]:
        return self._queries.pop(number).end(self._application, self.environment.cores())

    def _finish(self, numbers: list[int]) -> list[MapOutputs]:
        self._finished.update(numbers)
        stages = [self._stages.pop(number) for number in numbers if number in self._stages]
        stages.sort(key=lambda stage: int(stage.shuffle.id))
        stages = [stage for stage in stages if stage.description != OBSERVING_JOB]
        for stage in stages:
            stage.fetches.share_out()
        _join_trees(stages)
        shuffles = [self._shuffle(stage) for stage in stages if stage.shuffle.written]
        self.has_shuffles |= bool(shuffles)
        return shuffles

    def _shuffle(self, stage: _Stage) -> MapOutputs:
        shuffle = stage.shuffle
        self._application.was_planned |= stage.is_added
        shuffle.outputs = [stage.outputs[partition] for partition in sorted(stage.outputs)]
        obstacle = shuffle.operation.obstacle or self.environment.obstacle(stage.settings)
        shuffle.operation = shuffle.operation._replace(obstacle=obstacle)
        if (done := len(stage.outputs)) < stage.tasks:
            shuffle.notes.append(f"The log shows only {done} of its {stage.tasks} maps.")
        if stage.guessed:
            shuffle.notes.append(
                "The stage was retried, and the log does not say for which partitions. "
                "Each counts once, but some may be on an earlier attempt's host."
            )
        return shuffle

    def _stage(self, number: int) -> _Stage:
        if number not in self._stages:
            shuffle = MapOutputs(str(number), engine="spark", application=self._application)
            self._stages[number] = _Stage(shuffle)
        return self._stages[number]

    def _submit(self, info: dict[str, Any], settings: dict[str, Any]) -> None:
        self._finished.discard(info["Stage ID"])
        stage, tasks = self._stage(count(info["Stage ID"])), count(info["Number of Tasks"])
        if stage.tasks:
            stage.retried[info.get("Stage Attempt ID", 0)] = self._missing(stage, tasks)
            return
        stage.tasks, stage.settings = tasks, dict(settings)
        rdds, written = info.get("RDD Info") or [], stage.shuffle
        written.name = str(info.get("Stage Name", ""))
        written.call_site = line_of(written.name) or ""
        written.operation = rdd_operation(written.name, _runs_in_jvm(written.name, rdds))
        names = (stage.description, *(str(rdd.get("Scope")) for rdd in rdds))
        stage.is_added = any(_ADDED in name for name in names)
        # Stage ids do not link a shuffle to its reader when a later job reads it. RDD ids do.
        for rdd in rdds:
            for shuffle in filter(None, map(self._by_rdd.get, rdd.get("Parent IDs", ()))):
                stage.fetches.add_source(shuffle)
                if shuffle.reducers is None and stage.description != OBSERVING_JOB:
                    shuffle.reducers = count(rdd["Number of Partitions"]) or None
                    if shuffle.reducers == tasks:
                        stage.reads.append(shuffle)
                    _name_after_reader(shuffle, rdd)
        if rdds:
            self._by_rdd[rdds[0]["RDD ID"]] = written

    def _missing(self, stage: _Stage, tasks: int) -> list[int]:
        """Before Spark 3.3, a retried stage numbers its tasks afresh, in order of partition."""
        never = (p for p in range(min(stage.tasks, _MAX_TASKS)) if p not in stage.outputs)
        lost = (p for p, executor in stage.executors.items() if executor in self._lost_executors)
        missing = [*never, *lost]
        stage.guessed |= len(missing) != tasks
        return sorted(missing[:tasks])

    def _end_task(self, event: dict[str, Any], file: str, line: int) -> None:
        ending, task, number = event["Task End Reason"], event["Task Info"], event["Stage ID"]
        if ending["Reason"] == "FetchFailed" and ending.get("Block Manager Address"):
            self._lost_executors.add(ending["Block Manager Address"]["Executor ID"])
        if ending["Reason"] != "Success" or count(number) in self._finished:
            return
        stage, host = self._stage(number), name(task["Host"])
        if (partition := _partition(stage, task, event.get("Stage Attempt ID", 0))) is None:
            return
        stage.hosts.add(host)
        for shuffle in stage.reads:
            shuffle.reducer_hosts[partition] = host
        metrics = event.get("Task Metrics") or {}
        read = stage.fetches.add_task(host, task.get("Executor ID"), metrics)
        if event.get("Task Type") != "ShuffleMapTask":
            if stage.shuffle.operation.kind == "tree":
                stage.results[partition] = host, count(metrics.get("Result Size", 0))
        elif written := metrics.get("Shuffle Write Metrics"):
            size = count(written["Shuffle Bytes Written"])
            if stage.description == OBSERVING_JOB and stage.fetches.sources:
                stage.fetches.sources[0].samples.append((read, size))
            # As in Spark, the last attempt to succeed is the one that reducers fetch.
            earlier = stage.outputs.get(partition)
            stage.shuffle.written += size - int(earlier.size if earlier else 0)
            stage.outputs[partition] = Output(f"p{partition}", host, size, file, line)
            stage.executors[partition] = str(task.get("Executor ID"))

    def _complete(self, info: dict[str, Any]) -> None:
        stage = self._stages.get(info["Stage ID"])
        if stage and not stage.tasks:  # The log starts in the middle of this stage.
            stage.tasks = count(info["Number of Tasks"])
        if not stage:
            return
        counted = [c for c in info.get("Accumulables", ()) if str(c.get("Value")).isdecimal()]
        values = {counter.get("ID"): int(counter["Value"]) for counter in counted}
        by_name = {counter.get("Name"): int(counter["Value"]) for counter in counted}
        input_rows = by_name.get("internal.metrics.input.recordsRead", 0)
        is_whole = not (stage.retried or info.get("Failure Reason"))
        run = StageRun(
            values,
            wrote=stage.shuffle,
            read=stage.reads if is_whole else None,
            tasks=stage.tasks,
            hosts=frozenset(stage.hosts),
            result_bytes=by_name.get("internal.metrics.resultSize", 0),
            obstacle=self.environment.obstacle(stage.settings),
        )
        named = str(stage.settings.get("spark.sql.execution.id", ""))
        for query in self._queries.values():
            if named in ("", str(query.id)):
                query.take_stage(run)
            if named == str(query.id):
                query.input_rows += input_rows
        if not named:
            self._application.input_rows += input_rows


def _runs_in_jvm(call: str, rdds: list[dict[str, Any]]) -> bool:
    """Notebooks and Livy name lines in their own ways, but the stage's last RDD tells."""
    if rdds and rdds[0].get("Name"):
        return rdds[0]["Name"] not in _PYTHONS_RDDS
    return is_in_jvm(call)


def _partition(stage: _Stage, task: dict[str, Any], attempt: int) -> int | None:
    if task.get("Partition ID", -1) >= 0:
        stage.guessed = False
        return count(task["Partition ID"])
    index = count(task["Index"])
    if attempt not in stage.retried:
        return index
    partitions = stage.retried[attempt]
    return partitions[index] if index < len(partitions) else None


def _name_after_reader(shuffle: MapOutputs, rdd: dict[str, Any]) -> None:
    """In the JVM, a stage is named after the call before the one that shuffles."""
    call = str(rdd.get("Callsite", ""))
    if rdd.get("Name") != "ShuffledRowRDD" and is_in_jvm(shuffle.name) and is_in_jvm(call):
        shuffle.operation = rdd_operation(call, in_jvm=True)
        shuffle.call_site = line_of(call) or ""


def _join_trees(stages: list[_Stage]) -> None:
    """The stages are those of one job, in order. A tree's levels all have the name of its call."""
    for first in stages:
        shuffle = first.shuffle
        if shuffle.operation.kind != "tree" or shuffle.is_upper_level or not shuffle.written:
            continue
        levels = [first]
        for stage in stages:
            reads_last = any(source is levels[-1].shuffle for source in stage.reads)
            if reads_last and stage.shuffle.name == shuffle.name:
                levels.append(stage)
                stage.shuffle.is_upper_level = True
        shuffles = [
            ({p: (out.host, out.size) for p, out in level.outputs.items()}, level.shuffle)
            for level in levels
            if level.outputs
        ]
        shuffle.tree = stock_tree(shuffles, levels[-1].results)
