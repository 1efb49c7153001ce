"""A plan's levels as tasks that read byte ranges of partial results."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...model.shuffle_plan import Level
from ...model.topology import Topology
from ...runtime.hadoop.line_parts import BUCKETS, PartHeader


class ByteRange(NamedTuple):
    path: str
    start: int
    length: int


class PartFile(NamedTuple):
    """The file of a map output, or of one slice of a group."""

    path: str
    header: PartHeader
    holder: str = ""
    """The host that stores it, where that need not be the one that made it."""

    @property
    def host(self) -> str:
        return self.holder or self.header.host

    def has_moved(self, topology: Topology) -> bool:
        stored, made = (topology.find_host(name) or name for name in (self.host, self.header.host))
        return stored != made

    def located(self, topology: Topology) -> "PartFile":
        """HDFS may spell a host in a way of its own, so only a known holder replaces the maker."""
        is_elsewhere = self.has_moved(topology) and topology.find_host(self.holder)
        return self if is_elsewhere else self._replace(holder="")

    def range(self, first: int = 0, end: int = BUCKETS) -> ByteRange:
        """The bytes of a run of buckets."""
        sizes = self.header.buckets
        return ByteRange(
            self.path, len(self.header.line()) + sum(sizes[:first]), sum(sizes[first:end])
        )


class MergeTask(NamedTuple):
    id: str
    """Its group. Empty if it only carries partial results to the reducers."""
    host: str
    inputs: tuple[ByteRange, ...]

    @property
    def size(self) -> int:
        return sum(piece.length for piece in self.inputs)


class PartialResults:
    """Holds each partial result until a task takes it, so that each is read exactly once."""

    def __init__(self, parts: Iterable[PartFile]) -> None:
        self._waiting: dict[str, list[PartFile]] = defaultdict(list)
        self._reported_hosts: set[str] = set()
        self.add(parts)

    @property
    def parts(self) -> list[PartFile]:
        return [part for slices in self._waiting.values() for part in slices]

    def add(self, parts: Iterable[PartFile]) -> None:
        for part in parts:
            self._waiting[part.header.id].append(part)
            self._reported_hosts.add(part.header.host)

    def size_of(self, name: str) -> int:
        return sum(part.header.size for part in self._waiting[name])

    def take_level(self, level: Level, topology: Topology) -> list[MergeTask]:
        """A task for each slice of each group that has anything to merge or to move."""
        # YARN ignores a host that is not spelled its own way.
        spelling = {topology.find_host(name): name for name in sorted(self._reported_hosts)}
        tasks = []
        for group in level.groups:
            inputs = [part for name in group.inputs for part in self._waiting.pop(name)]
            holders = {topology.find_host(part.host) for part in inputs}
            if len(group.inputs) == 1 and holders == {part.host for part in group.slices}:
                self._waiting[group.id] = inputs
                continue
            for host, first, end in group.slices:
                ranges = _filled(part.range(first, end) for part in inputs)
                tasks.append(MergeTask(group.id, spelling.get(host, host), ranges))
        return tasks

    def take_rest(self) -> list[MergeTask]:
        """A task on each host that still holds anything."""
        by_host = defaultdict(list)
        for part in self.parts:
            by_host[part.host].append(part.range())
        self._waiting.clear()
        tasks = (MergeTask("", host, _filled(ranges)) for host, ranges in by_host.items())
        return [task for task in tasks if task.inputs]


def _filled(ranges: Iterable[ByteRange]) -> tuple[ByteRange, ...]:
    return tuple(piece for piece in ranges if piece.length)
