"""Shorter Steiner trees for topologies where every node can merge.

A tree is grown by joining the nearest terminal, again and again. Then pieces of it are cut out
and regrown, sometimes through a nearby idle host, and kept if no longer.
"""

import math
import random
from collections.abc import Iterable, Iterator
from heapq import heapify, heappop, heappush
from itertools import pairwise

from ..problem import Problem
from .backbone import Backbone, Edge, orient

Neighbours = dict[int, dict[int, float]]

_MAX_CUT_PATHS = 8
_PATIENCE_PER_TERMINAL = 15


def short_steiner_tree(problem: Problem, steps: int) -> Backbone:
    search = _SteinerSearch(problem, steps)
    best = search.improved(problem.root)
    while search.steps > 0:
        best = min(best, search.improved(search.random.choice(problem.terminals)), key=_length)
    return orient([problem.root], ((a, b) for a in best for b in best[a]))


class _SteinerSearch:
    def __init__(self, problem: Problem, steps: int) -> None:
        self.steps, self.random = steps, random.Random(0)
        self._terminals = set(problem.terminals)
        graph = problem.router.graph
        entries = list(zip(graph.indices.tolist(), graph.data.tolist(), strict=True))
        self._links = [
            dict(sorted(entries[first:last], key=lambda entry: entry[1]))
            for first, last in pairwise(graph.indptr.tolist())
        ]

    def improved(self, start: int) -> Neighbours:
        tree: Neighbours = {terminal: {} for terminal in self._terminals}
        groups = [[start], *([terminal] for terminal in self._terminals - {start})]
        self._add(tree, self._grow(groups, math.inf) or ())
        patience = idle = _PATIENCE_PER_TERMINAL * len(self._terminals)
        while idle and self.steps > 0:
            idle = patience if self._regrow(tree) else idle - 1
        return tree

    def _regrow(self, tree: Neighbours) -> bool:
        """Try one change in place, and say whether it shortened the tree."""
        cut = self._cut(tree)
        length = self._weigh(cut)
        ends = sorted({end for edge in cut for end in edge})
        groups = sorted(_pieces(tree, ends), key=len)
        self.steps -= len(tree) // 2 + 50
        self.random.shuffle(smaller := groups[:-1])
        groups = smaller + groups[-1:]
        through = self.random.choice(list(self._links[self.random.choice(ends)])[:20])
        if through not in tree and self.random.random() < 0.5:
            groups.insert(0, [through])
        grown = self._grow(groups, length * (1 + 1e-12))
        self._add(tree, cut if grown is None else grown)
        if grown is None:
            return False
        return self._weigh(grown) - self._prune(tree, [through, *ends]) < length * (1 - 1e-12)

    def _cut(self, tree: Neighbours) -> list[Edge]:
        """Take out a few adjoining paths, each running between terminals or branchings."""
        frontier = [self.random.choice(list(tree))]
        cut: list[Edge] = []
        for _ in range(self.random.randint(1, _MAX_CUT_PATHS)):
            if not (frontier := [node for node in frontier if tree.get(node)]):
                break
            node = self.random.choice(frontier)
            while True:
                other = self.random.choice(list(tree[node]))
                del tree[node][other], tree[other][node]
                cut.append((node, other))
                node = other
                if node in self._terminals or len(tree[node]) != 1:
                    break
            frontier.append(node)
        self._prune(tree, [end for edge in cut for end in edge], cut)
        return cut

    def _prune(self, tree: Neighbours, nodes: list[int], cut: list[Edge] | None = None) -> float:
        """Remove the dead ends that start at these nodes, and return their length."""
        length = 0.0
        for node in nodes:
            if node in tree and len(tree[node]) < 2 and node not in self._terminals:
                for other, cost in tree.pop(node).items():
                    del tree[other][node]
                    nodes.append(other)
                    length += cost
                    if cut is not None:
                        cut.append((node, other))
        return length

    def _grow(self, groups: list[list[int]], allowance: float) -> list[Edge] | None:
        """Join the nearest group to the first until all are joined, or None if that is too long."""
        group_of = {node: group for group in groups[1:] for node in group}
        away = dict.fromkeys(groups[0], 0.0)
        came_from: dict[int, int] = {}
        queue = [(0.0, node) for node in groups[0]]
        heapify(queue)
        edges: list[Edge] = []
        missing, links = len(groups) - 1, self._links
        while missing:
            if not queue:
                return None
            distance, node = heappop(queue)
            if distance > allowance:
                return None
            if distance > away[node]:
                continue
            if node in group_of:
                missing, allowance = missing - 1, allowance - distance
                joined = list(group_of[node])
                while node in came_from:
                    edges.append((node, node := came_from.pop(node)))
                    joined.append(node)
                for member in joined if missing else ():
                    group_of.pop(member, None)
                    came_from.pop(member, None)
                    away[member] = 0.0
                    heappush(queue, (0.0, member))
                continue
            self.steps -= 5 + len(links[node]) // 2
            for other, cost in links[node].items():
                if (further := distance + cost) > allowance:
                    break
                if further < away.get(other, math.inf):
                    away[other], came_from[other] = further, node
                    heappush(queue, (further, other))
        return edges

    def _add(self, tree: Neighbours, edges: Iterable[Edge]) -> None:
        for a, b in edges:
            tree.setdefault(a, {})[b] = tree.setdefault(b, {})[a] = self._links[a][b]

    def _weigh(self, edges: list[Edge]) -> float:
        return sum([self._links[a][b] for a, b in edges])


def _pieces(tree: Neighbours, starts: list[int]) -> Iterator[list[int]]:
    seen: set[int] = set()
    for start in starts:
        if start in tree and start not in seen:
            seen.add(start)
            piece = [start]
            for node in piece:
                for other in tree[node]:
                    if other not in seen:
                        seen.add(other)
                        piece.append(other)
            yield piece


def _length(tree: Neighbours) -> float:
    return sum(sum(others.values()) for others in tree.values()) / 2
