"""A plan as levels of tasks, which any engine can follow."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .chunk import Chunk
from .merge import Merge


@dataclass(frozen=True)
class Schedule:
    """The merges of a level need only chunks and earlier levels, so they can run together.

    An input may come from any earlier level. The last level holds the one last merge.
    Get a schedule from `Plan.schedule`.

    Example:
        >>> import aggplan
        >>> topology = aggplan.read_topology("topologies/three-racks.yaml")
        >>> chunks = [("h05", 30), ("h06", 20), ("h01", 40)]
        >>> schedule = aggplan.plan(topology, chunks, "h01", "max", "cost").schedule
        >>> [[merge.host for merge in level] for level in schedule.levels]
        [['h05'], ['h01']]
    """

    root: str
    chunks: tuple[Chunk, ...]
    levels: tuple[tuple[Merge, ...], ...]

    @classmethod
    def of(cls, root: str, chunks: Sequence[Chunk], merges: Sequence[Merge]) -> "Schedule":
        """Put each merge in the earliest level that has its inputs ready."""
        ready_after: dict[str, int] = {}
        levels: list[list[Merge]] = []
        for merge in merges:
            level = max(ready_after.get(name, 0) for name in merge.inputs)
            if level == len(levels):
                levels.append([])
            levels[level].append(merge)
            ready_after[merge.id] = level + 1
        return cls(root, tuple(chunks), tuple(map(tuple, levels)))

    @property
    def result(self) -> str | None:
        """The id of what goes to the root at the end. None if there are no chunks."""
        last = self.levels[-1] if self.levels else self.chunks
        return last[0].id if last else None

    def bands(self, most: int) -> Iterator[tuple[int, int, list[Merge]]]:
        """The levels in at most so many runs: each run's first and last number, and its merges."""
        per_band = max(math.ceil(len(self.levels) / most), 1)
        for first in range(0, len(self.levels), per_band):
            band = self.levels[first : first + per_band]
            yield first + 1, first + len(band), [merge for level in band for merge in level]

    def to_dict(self) -> dict[str, Any]:
        return {
            "root": self.root,
            "chunks": [chunk._asdict() for chunk in self.chunks],
            "levels": [[merge.to_dict() for merge in level] for level in self.levels],
        }
