"""A step's splits and settings and the cluster's workers, as Survey.java finds them."""

import socket
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from ...runtime.hadoop.streaming import same_host
from ..step.eligibility import COMMITTER, EXIT_IS_FAILURE
from ..step.fusing import FusedJob, StoredSplit, Worker, fuse
from ..step.sample import Piece
from .java_tools import JavaTools
from .streaming_command import StreamingCommand

# Hadoop Streaming knows these by their short names.
_USUAL_FORMATS = (
    *("TextInputFormat", "KeyValueTextInputFormat"),
    *("SequenceFileInputFormat", "SequenceFileAsTextInputFormat"),
)


class Container(NamedTuple):
    megabytes: int
    cores: int


class YarnNode(NamedTuple):
    rack: str
    megabytes: int
    cores: int


@dataclass(frozen=True)
class Survey:
    splits: Sequence[StoredSplit]
    pieces: Sequence[Piece]
    nodes: Mapping[str, YarnNode]
    map: Container
    master: Container
    largest: Container
    settings: Mapping[str, str]
    """Of MapReduce, from the job, the cluster's files and Hadoop's defaults."""
    changed_settings: Mapping[str, str]
    """Those that differ from Hadoop's defaults, and that a planned job does not override."""
    final_settings: frozenset[str]
    """Those that no job can override."""

    @classmethod
    def take(cls, stock: StreamingCommand, java: JavaTools, folder: Path, pieces: int) -> "Survey":
        """`folder` gets the first records of that many splits."""
        folder.mkdir()
        inputs = [value for name, value in stock.options if name == "-input"]
        jars = tuple((name, value) for name, value in stock.options if name == "-libjars")
        generic = StreamingCommand((), {**stock.settings, **_input_format(stock)}, jars)
        java.run("Survey", *generic.arguments(), folder, str(pieces), *inputs)
        return cls.read(folder)

    @classmethod
    def read(cls, folder: Path) -> "Survey":
        rows: dict[str, list[Any]] = defaultdict(list)
        for line in (folder / "survey").read_text("utf-8").splitlines():
            kind, *cells = map(unquote_plus, line.split("\t"))
            rows[kind].append(cells)
        containers = {
            name: Container(int(megabytes), int(cores))
            for name, megabytes, cores in rows["container"]
        }
        nodes = {
            host: YarnNode(rack, int(megabytes), int(cores))
            for host, rack, megabytes, cores in rows["worker"]
        }
        if not nodes:
            # Without YARN, Hadoop runs one map at a time in the launcher's own process.
            nodes = {socket.gethostname(): YarnNode("", *containers["map"])}
        splits = _splits(rows["split"], nodes)
        pieces = [
            Piece(folder / f"sample-{number}", splits[int(number)].length * float(share), source)
            for number, share, source in rows["sample"]
        ]
        settings = dict(rows["setting"])
        changed = {name for [name] in rows["changed"]} - {COMMITTER, EXIT_IS_FAILURE}
        return cls(
            splits=splits,
            pieces=pieces,
            nodes=nodes,
            map=containers["map"],
            master=containers["master"],
            largest=containers["largest"],
            settings=settings,
            changed_settings={name: settings[name] for name in changed},
            final_settings=frozenset(name for [name] in rows["final"]),
        )

    @cached_property
    def workers(self) -> dict[str, Worker]:
        """Any host may get the job's application master, so each leaves room for it."""
        workers = {}
        for host, node in self.nodes.items():
            room = Container(node.megabytes - self.master.megabytes, node.cores)
            workers[host] = Worker(node.rack, self._maps_in(room))
        return workers

    @cached_property
    def fusion(self) -> FusedJob:
        return fuse(self.splits, self.workers, self._maps_in(self.largest))

    def fusion_settings(self, stock: StreamingCommand) -> dict[str, object]:
        """What FusedMaps.java needs, and containers that hold all of a task's lanes."""
        lanes = self.fusion.lanes
        settings = {"aggplan.splits": len(self.splits), "aggplan.lanes": lanes}
        if lanes > 1:
            # Where YARN counts cores, a task must still fit beside the application master.
            fewest = min(self.nodes[task.host].cores for task in self.fusion.tasks)
            cores = min(self.map.cores * lanes, fewest - self.master.cores)
            settings["mapreduce.map.cpu.vcores"] = max(cores, self.map.cores)
            settings["mapreduce.map.memory.mb"] = self.map.megabytes * lanes
        return {**settings, **_input_format(stock)}

    def _maps_in(self, room: Container) -> int:
        by_memory = room.megabytes // max(self.map.megabytes, 1)
        by_cores = room.cores // max(self.map.cores, 1)
        return max(min(by_memory, by_cores), 1)


def _splits(rows: Sequence[Sequence[str]], nodes: Mapping[str, YarnNode]) -> list[StoredSplit]:
    # HDFS and YARN need not spell a host alike.
    holders = {name for _, names in rows for name in names.split()}
    spelling = {
        name: next((host for host in nodes if same_host(name, host)), name)
        for name in holders - nodes.keys()
    }
    return [
        StoredSplit(number, int(length), [spelling.get(name, name) for name in names.split()])
        for number, (length, names) in enumerate(rows)
    ]


def _input_format(stock: StreamingCommand) -> dict[str, str]:
    name = stock.value("-inputformat") or "TextInputFormat"
    if name in _USUAL_FORMATS:
        name = f"org.apache.hadoop.mapred.{name}"
    return {"aggplan.input.format": name}
