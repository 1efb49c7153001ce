"""Local search for cost: move one subtree at a time to its best place, with all hosts rechosen.

For a fixed binary merge tree the best hosts come from one dynamic programme, so every place for
a subtree is priced exactly, in one pass down the tree.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.size_models.formulas import Summary
from ...network.tree import Tree
from ..problem import Problem
from .sites import Sites

_STEP_OVERHEAD = 8000
_GAIN = 1 - 1e-10
_KICKS_PER_PART = 2


@dataclass(slots=True, eq=False)
class _BinaryTree:
    summary: Summary
    size: float
    hold: np.ndarray
    """The least cost of having the result on each site."""
    halves: tuple["_BinaryTree", ...] = ()
    part: Tree | None = None


class _Place(NamedTuple):
    beside: _BinaryTree
    cost: float
    """Of the whole plan, with the moved subtree there."""


def pass_steps(parts: int, sites: int) -> int:
    """The steps that it takes to try every subtree once."""
    return 4 * parts**2 * (sites**2 + _STEP_OVERHEAD)


def regraft(problem: Problem, sites: Sites, starts: Iterable[Tree], steps: int) -> Tree:
    """Descend from each start in turn, then from shaken copies of the best, while steps last."""
    search = _RegraftSearch(problem, sites, steps)
    found = [search.descend(search.binary(start)) for start in starts if search.steps > 0]
    best = min(found, key=search.cost)
    for _ in range(_KICKS_PER_PART * len(problem.held)):
        if search.steps > 0:
            best = min(search.descend(search.shake(best)), best, key=search.cost)
    return search.place(best)


class _RegraftSearch:
    def __init__(self, problem: Problem, sites: Sites, steps: int) -> None:
        self.problem, self.sites, self.steps = problem, sites, steps
        self._random = random.Random(0)
        self._root = sites.number[problem.root]
        self._whole_hosts = problem.model.merges_on_host_first(problem.sizes)

    def cost(self, node: _BinaryTree) -> float:
        return node.hold[self._root]

    def binary(self, tree: Tree) -> _BinaryTree:
        """The tree in pairs. Where that is safe, a host's chunks are one leaf."""
        parts = self.problem.host_parts if self._whole_hosts else self.problem.leaves
        nodes: dict[Tree, _BinaryTree] = {}
        for part in parts:
            hold = part.size * self.sites.row(part.host)
            stands_for = max(part.inputs, key=lambda leaf: leaf.size, default=part)
            nodes[stands_for] = _BinaryTree(part.summary, part.size, hold, part=part)
        for merge in tree.merges():
            for node in [nodes.pop(part) for part in merge.inputs if part in nodes]:
                nodes[merge] = self._join(nodes[merge], node) if merge in nodes else node
        return nodes[tree]

    def descend(self, top: _BinaryTree) -> _BinaryTree:
        tried: set[_BinaryTree] = set()
        while self.steps > 0:
            parents = _parents(top)
            untried = [node for node in parents if node not in tried]
            self._random.shuffle(untried)
            for node in untried:
                if self.steps <= 0:
                    break
                tried.add(node)
                rest = self._without(parents, node)
                best = min(self._places(rest, node), key=lambda place: place.cost)
                if best.cost < self.cost(top) * _GAIN:
                    top = self._beside(rest, best.beside, node)
                    break
            else:
                break
        return top

    def shake(self, top: _BinaryTree) -> _BinaryTree:
        """Put a few subtrees in places that are good, but not the best."""
        for _ in range(3):
            parents = _parents(top)
            node = self._random.choice(list(parents))
            rest = self._without(parents, node)
            options = sorted(self._places(rest, node), key=lambda place: place.cost)
            place = self._random.choice(options[: 2 + len(options) // 3])
            top = self._beside(rest, place.beside, node)
        return top

    def place(self, top: _BinaryTree) -> Tree:
        site = {top: self._root}
        order = [top]
        for node in order:
            if node.halves:
                left, right = node.halves
                site[node] = self.sites.source(left.hold + right.hold, node.size, site[node])
                site[left] = site[right] = site[node]
                order += node.halves
        trees: dict[_BinaryTree, Tree] = {}
        for node in reversed(order):
            inputs = [trees[half] for half in node.halves]
            trees[node] = node.part or self.problem.merge(self.sites.hosts[site[node]], inputs)
        return trees[top]

    def _places(self, rest: _BinaryTree, moved: _BinaryTree) -> Iterator[_Place]:
        """The cost of the whole plan with `moved` beside each node of `rest`."""
        model = self.problem.model

        def size_with_moved(node: _BinaryTree) -> float:
            return model.size(model.merge([node.summary, moved.summary]))

        pending = [(rest, size_with_moved(rest) * self.sites.distances[self._root])]
        while pending:
            node, onwards = pending.pop()
            yield _Place(node, (node.hold + moved.hold + onwards).min())
            for half, other in zip(node.halves, node.halves[::-1], strict=True):
                pending.append((half, self._carry(other.hold + onwards, size_with_moved(half))))

    def _without(self, parents: dict[_BinaryTree, _BinaryTree], node: _BinaryTree) -> _BinaryTree:
        return self._replace(parents, parents[node], _sibling(parents[node], node))

    def _beside(self, top: _BinaryTree, place: _BinaryTree, node: _BinaryTree) -> _BinaryTree:
        return self._replace(_parents(top), place, self._join(place, node))

    def _replace(
        self, parents: dict[_BinaryTree, _BinaryTree], old: _BinaryTree, new: _BinaryTree
    ) -> _BinaryTree:
        while old in parents:
            old, new = parents[old], self._join(_sibling(parents[old], old), new)
        return new

    def _join(self, left: _BinaryTree, right: _BinaryTree) -> _BinaryTree:
        summary = self.problem.model.merge([left.summary, right.summary])
        size = self.problem.model.size(summary)
        return _BinaryTree(summary, size, self._carry(left.hold + right.hold, size), (left, right))

    def _carry(self, costs: np.ndarray, size: float) -> np.ndarray:
        self.steps -= len(costs) ** 2 + _STEP_OVERHEAD
        return self.sites.carry(costs, size)


def _parents(top: _BinaryTree) -> dict[_BinaryTree, _BinaryTree]:
    parents, order = {}, [top]
    for node in order:
        for half in node.halves:
            parents[half] = node
            order.append(half)
    return parents


def _sibling(parent: _BinaryTree, node: _BinaryTree) -> _BinaryTree:
    left, right = parent.halves
    return right if left is node else left
