"""The input that every planner takes, and the answer that it gives."""

import math
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..errors import unknown_choice
from ..model.chunk import Chunk
from ..model.merge import Merge
from ..model.size_models.formulas import Growth, SizeModel
from ..model.topology import Topology
from ..network.evaluator import check_reach
from ..network.routing import router_for
from ..network.tree import Tree
from .goal import Goal

MERGE_ON = ("hosts", "data-hosts")


class Guarantee(NamedTuple):
    """What is proven of a tree's cost, for this input."""

    text: str
    optimal: bool = False

    @classmethod
    def of_optimum(cls, proof: str) -> "Guarantee":
        return cls(f"optimal ({proof})", optimal=True)

    @classmethod
    def within(cls, ratio: float, theorem: int) -> "Guarantee | None":
        if ratio == math.inf:
            return None
        if ratio <= 1:
            return cls.of_optimum(f"Theorem {theorem}")
        # Rounded up, so that the figure shown still holds.
        shown = f"{math.ceil(ratio * 100) / 100:.2f}".rstrip("0").rstrip(".")
        return cls(f"at most {shown} times the optimum (Theorem {theorem})")


class Solution(NamedTuple):
    tree: Tree
    guarantee: Guarantee | None = None
    notes: tuple[str, ...] = ()

    @property
    def optimal(self) -> bool:
        return self.guarantee is not None and self.guarantee.optimal


class PathsToRoot(NamedTuple):
    """By node."""

    distances: np.ndarray
    next_nodes: np.ndarray


class Problem:
    """Chunks to bring to a root, with nodes numbered as in the topology."""

    def __init__(
        self,
        topology: Topology,
        chunks: Sequence[Chunk],
        root: str,
        model: SizeModel,
        merge_on: str | Collection[str] = "hosts",
        goal: Goal | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        index = topology.index
        self.topology, self.model, self.goal = topology, model, goal or Goal()
        self.chunks, self.notes = chunks, notes
        self.router = router_for(topology)
        self.root = index[root]
        self.sizes = [chunk.size for chunk in chunks]
        self.leaves = [Tree(index[c.host], c.size, c.id, model.summary(c)) for c in chunks]
        self.held: dict[int, list[Tree]] = {}
        for leaf in self.leaves:
            self.held.setdefault(leaf.host, []).append(leaf)
        self.terminals = sorted({self.root, *self.held})
        self.can_merge = np.zeros(self.router.size, dtype=bool)
        self.can_merge[self.terminals + [index[h] for h in _spare_hosts(topology, merge_on)]] = True
        self.can_merge &= self.reachable
        self._host_parts: dict[int, Tree] = {}
        if not self.reachable[self.terminals].all():
            check_reach(topology, root, chunks)

    def with_goal(self, goal: Goal) -> "Problem":
        """The same input under another goal, with all that is already worked out."""
        other = copy(self)
        other.goal = goal
        return other

    @cached_property
    def shortest_paths(self) -> PathsToRoot:
        return PathsToRoot(
            *dijkstra(self.router.graph, indices=self.root, return_predecessors=True)
        )

    @cached_property
    def to_root(self) -> list[float]:
        return self.shortest_paths.distances.tolist()

    @cached_property
    def reachable(self) -> np.ndarray:
        return np.isfinite(self.shortest_paths.distances)

    @property
    def all_merge(self) -> bool:
        """Whether every node can merge, as the paper assumes."""
        return bool((self.can_merge == self.reachable).all())

    @property
    def only_terminals_merge(self) -> bool:
        return int(self.can_merge.sum()) == len(self.terminals)

    @cached_property
    def growth(self) -> Growth:
        return self.model.growth(self.sizes)

    @cached_property
    def host_parts(self) -> list[Tree]:
        """Each host's chunks, merged there."""
        return [self.host_part(host) for host in self.held]

    @cached_property
    def size_range(self) -> tuple[float, float]:
        """The smallest and largest part that any plan can hold, under a built-in size model."""
        summaries = [leaf.summary for leaf in self.leaves]
        whole = self.model.size(self.model.merge(summaries)) if summaries[1:] else self.sizes[0]
        return min(min(self.sizes), whole), max(max(self.sizes), whole)

    def host_part(self, host: int) -> Tree:
        if host not in self._host_parts:
            leaves = self.held[host]
            part = leaves[0]
            if len(leaves) > 1:
                summary = self.model.merge([leaf.summary for leaf in leaves])
                size, own_bytes = self.model.size(summary), sum([leaf.size for leaf in leaves])
                part = Tree(
                    host, size, summary=summary, inputs=tuple(leaves), level=1, own_bytes=own_bytes
                )
            self._host_parts[host] = part
        return self._host_parts[host]

    def distance(self, source: int, target: int) -> float:
        return self.to_root[source] if target == self.root else self.router.distance(source, target)

    def merge(self, host: int, inputs: Sequence[Tree]) -> Tree:
        """The merge of `inputs` on `host`. A lone input stays where it is."""
        if len(inputs) == 1:
            return inputs[0]
        if inputs is self.held.get(host):
            return self.host_part(host)
        cost, level = 0.0, 0
        for part in inputs:
            cost += part.cost
            if part.host != host:
                cost += part.size * self.distance(part.host, host)
            if part.level > level:
                level = part.level
        summary = self.model.merge([part.summary for part in inputs])
        return Tree(host, self.model.size(summary), "", summary, tuple(inputs), level + 1, cost)

    def cost(self, tree: Tree) -> float:
        """Including the last trip, to the root."""
        return tree.cost + tree.size * self.to_root[tree.host]

    def is_direct(self, tree: Tree) -> bool:
        """Whether every chunk goes straight to the root."""
        return not tree.inputs or (tree.level == 1 and tree.host == self.root)

    def merges_of(self, tree: Tree) -> list[Merge]:
        """The tree's merges, level by level, under ids that no chunk has."""
        prefix = "m"
        taken = [chunk.id for chunk in self.chunks if chunk.id[:1] == prefix]
        while any(name.startswith(prefix) and name[len(prefix) :].isdigit() for name in taken):
            prefix += "m"
        ordered = sorted(tree.merges(), key=lambda merge: (merge.level, merge.host))
        ids = {merge: f"{prefix}{number}" for number, merge in enumerate(ordered)}
        nodes = self.topology.nodes
        return [
            Merge(
                name,
                nodes[m.host].name,
                tuple([ids[p] if p.inputs else p.id for p in m.inputs]),
                m.size,
            )
            for m, name in ids.items()
        ]


def _spare_hosts(topology: Topology, merge_on: str | Collection[str]) -> Iterable[str]:
    """Where merges may run, besides the root and the hosts that hold chunks."""
    if not isinstance(merge_on, str):
        return map(topology.host, merge_on)
    if merge_on not in MERGE_ON:
        raise unknown_choice("merge_on", merge_on, MERGE_ON)
    return topology.machines if merge_on == "hosts" else ()
