"""A cost that no plan can beat."""

from collections import defaultdict
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from ..model.size_models.formulas import Growth, Summary
from ..network.graphs import strip_leaves
from .problem import Problem
from .search.backbone import terminal_bridges

Floor = Callable[[Summary], float]
"""The fewest bytes in which a set of chunks can cross a cut, given their summary."""


_known: WeakKeyDictionary[Problem, float] = WeakKeyDictionary()


def lower_bound(problem: Problem) -> float | None:
    """None for a user's size model, of which nothing is proven."""
    if problem.model.proven and problem not in _known:
        _known[problem] = _bound(problem)
    return _known.get(problem)


def _bound(problem: Problem) -> float:
    if problem.growth is Growth.AT_LEAST_SUM:
        return sum(leaf.size * problem.to_root[leaf.host] for leaf in problem.leaves)
    smallest = problem.size_range[0]
    monotone = problem.growth in (Growth.MAX, Growth.MAX_TO_SUM)
    floor: Floor = problem.model.size if monotone else lambda summary: smallest
    return max(_cuts(problem, floor) + _descents(problem, floor), smallest * _least_length(problem))


def _cuts(problem: Problem, floor: Floor) -> float:
    """What must cross each link of the hanging trees, and each ring round the root in the core."""
    below = defaultdict(list, {part.host: [part.summary] for part in problem.host_parts})
    hanging = strip_leaves(problem.router.graph, keep=problem.root)
    total = 0.0
    for node in hanging.nodes:
        if summaries := below.pop(node, None):
            summary = _merged(problem, summaries)
            total += hanging.weight[node] * floor(summary)
            below[hanging.parent[node]].append(summary)
    inwards = sorted(below, key=problem.to_root.__getitem__, reverse=True)
    radii = [*(problem.to_root[node] for node in inwards), 0.0]
    beyond: list[Summary] = []
    for ring, node in enumerate(inwards):
        beyond = [_merged(problem, beyond + below[node])]
        total += (radii[ring] - radii[ring + 1]) * floor(beyond[0])
    return total


def _descents(problem: Problem, floor: Floor) -> float:
    """Where hosts hang off switches, what leaves one host must also go down into another."""
    graph = problem.router.graph
    hosts = np.flatnonzero(problem.can_merge)
    senders = [part.summary for part in problem.host_parts if part.host != problem.root]
    if not senders or (np.diff(graph.indptr)[hosts] != 1).any():
        return 0.0
    weights = graph.data[graph.indptr[hosts]]
    counted = graph.data[graph.indptr[problem.root]] * floor(_merged(problem, senders))
    return max(0.0, float(weights.min() * sum(map(floor, senders)) - counted))


def _least_length(problem: Problem) -> float:
    """A plan's transfers join all terminals, which takes at least half their spanning tree."""
    count = len(problem.terminals)
    spanning = terminal_bridges(problem, np.array(problem.terminals), [problem.root]).tree_length
    if count == 1 or problem.only_terminals_merge:
        return spanning
    return spanning * count / (2 * count - 2)


def _merged(problem: Problem, summaries: list[Summary]) -> Summary:
    return problem.model.merge(summaries) if len(summaries) > 1 else summaries[0]
