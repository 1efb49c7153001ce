"""The trees from which `auto` starts its search."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ...network.simulation.timing import NetworkModel
from ...network.tree import Tree
from ..baselines import spark_depths, spark_tree
from ..problem import Problem
from ..published.move_to_root import move_to_root
from ..scoring import has_limits
from .shapes import (
    Merger,
    earliest_first,
    first_host,
    in_batches,
    largest_host,
    relay,
    tier_by_tier,
    tiers_of,
)
from .tidy import narrow

_FAN_INS = (2, math.inf, 3, 4)
_FEWEST_SHAPES = 6
# Trees are tried until they hold this many parts in all, so a large cluster gets only the first.
_HOST_PARTS = 80_000
_CHUNK_PARTS = 60_000


def candidates(problem: Problem, network: NetworkModel, cheapest: Tree) -> Iterator[Tree]:
    """The likeliest winners first, since they let the scorer drop the others unsimulated."""
    fan_in = problem.goal.max_fan_in
    is_direct = problem.is_direct(cheapest)
    leads = is_direct or problem.goal.objective == "cost"

    def shapes() -> Iterator[Tree]:
        if leads:
            yield cheapest
        from_hosts = max(_HOST_PARTS // len(problem.held), _FEWEST_SHAPES)
        yield from islice(_from_hosts(problem, network), from_hosts)
        if not leads:
            yield cheapest
        if not is_direct:
            yield move_to_root(problem).tree
        yield from islice(_from_chunks(problem), _CHUNK_PARTS // len(problem.leaves))

    for tree in shapes():
        yield narrow(problem, tree, fan_in)
    if has_limits(problem):
        yield narrow(problem, cheapest, 2)
        for senders in sorted({1, 2, int(min(fan_in, 8))}):
            yield narrow(problem, relay(problem, senders), min(fan_in, senders + 1))


def _from_hosts(problem: Problem, network: NetworkModel) -> Iterator[Tree]:
    """Trees that start by merging each host's chunks."""
    tier_counts = range(tiers_of(problem), -1, -1)
    for make in _mergers(problem, network):
        yield from (tier_by_tier(problem, tiers, make()) for tiers in tier_counts)


def _mergers(problem: Problem, network: NetworkModel) -> Iterator[Callable[[], Merger]]:
    """The ways to merge a group of parts, those that win most often first."""
    earliest, batches = partial(earliest_first, problem, network), partial(in_batches, problem)
    wide = [partial(batches, width, largest_host) for width in _wide_fan_ins(len(problem.held))]
    has_stages = bool(network.profile.stage_startup)
    if has_stages:
        yield from wide
    yield partial(earliest, 2, root_joins=True)
    for leader in (largest_host, first_host):
        yield from (partial(batches, width, leader) for width in _FAN_INS)
    yield from (partial(earliest, width, root_joins=True) for width in (3, 4))
    yield partial(earliest, 2, root_joins=False)
    for leader in (largest_host, first_host):
        yield from (partial(batches, width, leader, root_leads=False) for width in _FAN_INS)
    if not has_stages:
        yield from wide


def _from_chunks(problem: Problem) -> Iterator[Tree]:
    """Trees that save the stage of merging on each host, among them Spark's own."""
    tier_counts = range(tiers_of(problem), -1, -1)
    for width in (*_wide_fan_ins(len(problem.leaves)), *_FAN_INS):
        for tiers in tier_counts if len(problem.leaves) > len(problem.held) else ():
            merge_group = in_batches(problem, width, largest_host)
            yield tier_by_tier(problem, tiers, merge_group, hosts_first=False)
    yield from (spark_tree(problem, depth) for depth in spark_depths(len(problem.leaves))[1:])


def _wide_fan_ins(parts: int) -> list[int]:
    """Those that make an even tree of two, three or four levels."""
    widths = {math.ceil(parts ** (1 / levels)) for levels in (2, 3, 4)}
    return sorted(widths - {1, *_FAN_INS}, reverse=True)
