"""The choice among equally short paths: each transfer takes one that is still lightly loaded."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

Route = tuple[int, ...]

_SAME_LENGTH = 1 + 1e-13


class Exit(NamedTuple):
    """An arc that leaves a node."""

    arc: int
    head: int
    length: float


class Core(NamedTuple):
    """The part of a network where paths have to be searched."""

    graph: csr_array
    exits: list[list[Exit]]
    """By node."""
    heads: list[int]
    """The node that each arc leads to."""


class PathsTo(dict[int, list[int]]):
    """The shortest paths to one node, as the arcs that they take from each other node."""

    def __init__(self, end: int, core: Core) -> None:
        super().__init__()
        self._end, self._core = end, core
        left, self._towards = dijkstra(core.graph, indices=end, return_predecessors=True)
        self._left = left.tolist()

    def __missing__(self, node: int) -> list[int]:
        left, exits = self._left, self._core.exits[node]
        here, most = left[node], left[node] * _SAME_LENGTH
        arcs = [
            arc for arc, hop, length in exits if left[hop] < here and left[hop] + length <= most
        ]
        if not arcs:
            # A link can be too short to show in a long sum.
            onwards = (way for way in exits if way.head == self._towards[node])
            arcs = [min(onwards, key=lambda way: way.length).arc]
        turn = self._end % len(arcs)
        self[node] = arcs[turn:] + arcs[:turn]
        return self[node]

    def lightest(self, start: int, load: Sequence[float], width: int) -> tuple[Route, bool]:
        """The path with the least load that a beam search finds, and whether it is the only one."""
        heads, load_of = self._core.heads, load.__getitem__
        beam: list[tuple[float, int, Route]] = [(0.0, start, ())]
        arrived = []
        only = True
        while beam:
            reached: dict[int, tuple[float, int, Route]] = {}
            # Each path in the beam keeps its turn, since the load may lie further on.
            quota = -(-width // len(beam))
            for burden, node, path in beam:
                if len(arcs := self[node]) > 1:
                    only, arcs = False, sorted(arcs, key=load_of)[:quota]
                for arc in arcs:
                    total, hop = burden + load[arc], heads[arc]
                    if hop not in reached or total < reached[hop][0]:
                        reached[hop] = total, hop, (*path, arc)
            if self._end in reached:
                arrived.append(reached.pop(self._end))
            beam = sorted(reached.values(), key=itemgetter(0))[:width]
        _, _, lightest = min(arrived)
        return lightest, only
