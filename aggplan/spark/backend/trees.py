"""A tree as a chain of shuffles: the maps write the first, and each level reads the one before.

Spark's own recovery then applies. It makes a lost partial result again, and it makes all of them
again if the input may differ the second time.
"""

import base64
import json
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pyspark import RDD

from .deflating import deflated
from .failures import JVM_GONE
from .jvm import Executor, JavaObject, Jvm
from .shipping import carry_in_tasks

Task = Callable[[int, Iterable[Any]], Iterator[bytes]]
"""From a partition's number and its records to two frames: a report, and a partial result."""


class Read(NamedTuple):
    """What one task reads of the stage before it."""

    partitions: list[int]
    place: str | None
    largest: float
    """The expected size of the largest input, which limits how many are fetched at once."""


class Stage(NamedTuple):
    """Its partitions are the merges, then the relays, which hand their inputs on unchanged."""

    merges: list[Read]
    merge: Task
    relays: list[Read]


class TaskReport(NamedTuple):
    """What the driver learns of a partial result without fetching it."""

    id: str
    size: int
    sample: tuple[Any, ...]
    done: float
    """By the executor's clock."""
    executor: Executor | None
    """None for a merge on the driver."""
    sent: int
    """Its size as it left the task, which may have compressed it."""


def python_steps(rdd: RDD) -> object:
    """The function that Python runs for this RDD, if it is not read as it is."""
    return getattr(rdd, "func", None)


class TreeJobs:
    """The Spark jobs of one tree. A cancel that arrives between two of them stops the next."""

    def __init__(self, jvm: Jvm, rdd: RDD, run_map: Task) -> None:
        self._jvm = jvm
        carry_in_tasks()
        self._java = jvm.package.Tree(_frames(rdd, run_map))
        self.count = 0

    def __enter__(self) -> "TreeJobs":
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(*JVM_GONE):
            self._java.close()

    def cached_input(self) -> int | None:
        """The id of the persisted RDD that the maps follow partition for partition."""
        return self._java.cachedInput()

    def pin_maps(self, executors: Sequence[Executor]) -> bool:
        """Run each map at its executor, provided that each of those has its cached input."""
        return self._java.pinMaps(json.dumps([[at.id, at.location] for at in executors]))

    def write_maps(self) -> None:
        self.count += self._java.writeMaps()

    def collect(self, stages: Sequence[Stage]) -> list[bytes]:
        """The last stage's partial results. With no stages, the maps return their own."""
        partials = self._java.maps()
        for stage in stages:
            shuffle = self._java.shuffleOf(partials)
            merges = self._java.read(shuffle, json.dumps(stage.merges))
            partials = self._java.read(shuffle, json.dumps(stage.relays))
            if stage.merges:
                merged = _frames(self._jvm.python_rdd(merges), stage.merge)
                partials = self._java.reporting(merged).union(partials)
        self.count += 1
        with self._watched():
            return self._jvm.python_rdd(partials).collect()

    @contextmanager
    def written_partials(self, count: int) -> Iterator[RDD[bytes]]:
        """A partition for each map, with its partial result, for one more job."""
        reads = [Read([number], None, 0) for number in range(count)]
        shuffle = self._java.shuffleOf(self._java.maps())
        self.count += 1
        with self._watched():
            yield self._jvm.python_rdd(self._java.read(shuffle, json.dumps(reads)))

    def reports(self) -> dict[str, TaskReport]:
        """For each part, the report of the last task that made it."""
        reports = {}
        for encoded, host, executor, sent in json.loads(self._java.reports()):
            name, size, sample, done = pickle.loads(base64.b64decode(encoded))
            reports[name] = TaskReport(name, size, sample, done, Executor(host, executor), sent)
        return reports

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """A cancel may also arrive just before the job is submitted, and so miss it."""
        self._java.checkNotCancelled()
        yield
        self._java.checkNotCancelled()


def serializer_of(rdd: RDD) -> Any:
    """The one that stock's shuffles use."""
    return rdd.context._unbatched_serializer


def _frames(rdd: RDD, task: Task) -> JavaObject:
    mapped: Any = rdd.mapPartitionsWithIndex(deflated(task))
    mapped._bypass_serializer = True
    return mapped._jrdd
