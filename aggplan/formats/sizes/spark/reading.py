"""What the tasks of a stage fetched, and from which shuffles."""

from collections import Counter
from typing import Any

from ..map_outputs import MapOutputs, count


class Fetches:
    def __init__(self) -> None:
        self.sources: list[MapOutputs] = []
        """The shuffles that the stage may read. Its lineage also names those behind a cache."""
        self._by_host: Counter[str] = Counter()
        self._remote: int | None = None

    def add_source(self, shuffle: MapOutputs) -> None:
        if not any(shuffle is other for other in self.sources):
            self.sources.append(shuffle)

    def add_task(self, host: str, executor: object, metrics: dict[str, Any]) -> int:
        """Gives the bytes that the task read."""
        if not (read := metrics.get("Shuffle Read Metrics")):
            return 0
        local = count(read.get("Local Bytes Read", 0))
        remote = count(read.get("Remote Bytes Read", 0))
        self._by_host[host] += local + remote
        if executor != "driver":  # In local mode, nothing counts as remote.
            self._remote = (self._remote or 0) + remote
        return local + remote

    def share_out(self) -> None:
        """A task has one count for all its shuffles. Those that nobody has read yet come first."""
        if not (total := self._by_host.total()):
            return
        unread = [0 if shuffle.fetched.total() else shuffle.written for shuffle in self.sources]
        read_before = [s.written - new for s, new in zip(self.sources, unread, strict=True)]
        first = min(total, sum(unread)) if any(read_before) else total
        for shuffle, new, old in zip(self.sources, unread, read_before, strict=True):
            if not shuffle.written:
                continue
            size = first * new / sum(unread) if new else (total - first) * old / sum(read_before)
            share = size / total
            shuffle.fetched.update({h: round(n * share) for h, n in self._by_host.items()})
            if self._remote is not None:
                shuffle.fetched_remotely = (shuffle.fetched_remotely or 0) + self._remote * share
