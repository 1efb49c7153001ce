"""Trees of regular shapes: by host, rack and zone, with a chosen fan-in."""

import math
from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from ...network.simulation.timing import NetworkModel
from ...network.tree import Tree
from ..problem import Problem
from .tidy import fuse

Merger = Callable[[list[Tree], bool], Tree]
"""Makes one part of a group's parts. It is told whether the root belongs to the group."""

Leader = Callable[[Sequence[Tree]], int]


class _Holder(NamedTuple):
    """A host that is gathering parts, and when it will have them all."""

    ready: float
    size: float
    host: int
    parts: list[Tree]


class _Block(NamedTuple):
    """A run of parts that merge on the host of the first, which sends the result on."""

    first: int
    end: int
    sends_to: int


def first_host(parts: Sequence[Tree]) -> int:
    return parts[0].host


def largest_host(parts: Sequence[Tree]) -> int:
    return max(parts, key=lambda part: part.size).host


def tiers_of(problem: Problem) -> int:
    """How many tiers of switches divide the hosts: 1 with racks, 2 with zones above them."""
    locations = {
        problem.topology.locations[problem.topology.nodes[h].name] for h in problem.terminals
    }
    depth = max(map(len, locations))
    return sum(len({chain[tier : tier + 1] for chain in locations}) > 1 for tier in range(depth))


def tier_by_tier(
    problem: Problem, tiers: int, merge_group: Merger, hosts_first: bool = True
) -> Tree:
    """Merge on each host, then in each rack, and so on for `tiers` tiers, and then all the rest."""
    nodes, locations = problem.topology.nodes, problem.topology.locations
    parts = sorted(problem.host_parts if hosts_first else problem.leaves, key=lambda p: p.host)
    for tier in range(tiers):
        groups: dict[object, list[Tree]] = {}
        for part in parts:
            chain = locations[nodes[part.host].name]
            groups.setdefault(chain[tier] if tier < len(chain) else part.host, []).append(part)
        home = locations[nodes[problem.root].name][tier : tier + 1]
        parts = [merge_group(members, (switch,) == home) for switch, members in groups.items()]
    return merge_group(parts, True)


def by_tiers(problem: Problem, tiers: int, leader: Leader) -> Tree:
    """One merge for each host, each rack, and so on for `tiers` tiers, and one on the root."""
    return fuse(problem, tier_by_tier(problem, tiers, in_batches(problem, math.inf, leader)))


def in_batches(problem: Problem, fan_in: float, leader: Leader, root_leads: bool = True) -> Merger:
    """The tree that a person would draw: neighbours merge `fan_in` at a time, round after round."""

    def merge_group(parts: list[Tree], has_root: bool) -> Tree:
        width = int(min(fan_in, len(parts)))
        while len(parts) > 1:
            batches = [parts[first : first + width] for first in range(0, len(parts), width)]
            parts = []
            for batch in batches:
                on_root = len(batches) == 1 or any(part.host == problem.root for part in batch)
                host = problem.root if root_leads and has_root and on_root else leader(batch)
                parts.append(problem.merge(host, batch))
        return parts[0]

    return merge_group


def earliest_first(
    problem: Problem, network: NetworkModel, fan_in: int, root_joins: bool
) -> Merger:
    """The parts that are ready first merge first, on the host of the largest.

    With `root_joins`, the root takes in its group's parts one by one, as they come. Otherwise it
    is only the target of the last transfer.
    """
    ready: dict[Tree, float] = {}

    def weight(holder: _Holder) -> float:
        return math.inf if holder.host == problem.root and root_joins else holder.size

    def merge_group(parts: list[Tree], has_root: bool) -> Tree:
        queue = [_Holder(ready.get(part, 0.0), part.size, part.host, [part]) for part in parts]
        if has_root and root_joins and all(part.host != problem.root for part in parts):
            queue.append(_Holder(0.0, 0.0, problem.root, []))
        heapify(queue)
        while len(queue) > 1:
            batch = [heappop(queue) for _ in range(min(fan_in, len(queue)))]
            done, size, host, held = keeper = max(batch, key=weight)
            for sender in batch:
                if sender is not keeper:
                    held.append(sent := problem.merge(sender.host, sender.parts))
                    seconds = sent.size / network.speed_between(sent.host, host)
                    done, size = max(done, sender.ready) + seconds, max(size, sent.size)
            heappush(queue, _Holder(done, size, host, held))
        merged = problem.merge(queue[0].host, queue[0].parts)
        ready[merged] = queue[0].ready
        return merged

    return merge_group


def relay(problem: Problem, senders: int) -> Tree:
    """No host hears from more than `senders` others, whatever the timing. 1 makes a chain."""
    nodes, locations = problem.topology.nodes, problem.topology.locations
    home = locations[nodes[problem.root].name]

    def place(part: Tree) -> tuple[object, ...]:
        location = locations[nodes[part.host].name]
        return part.host != problem.root, location != home, location[::-1], -part.size

    parts = sorted(problem.host_parts, key=place)
    blocks = [_Block(0, len(parts), sends_to=-1)]
    for first, last, _ in blocks:
        step = max(math.ceil((last - first - 1) / senders), 1)
        blocks += [
            _Block(start, min(start + step, last), first) for start in range(first + 1, last, step)
        ]
    received: dict[int, list[Tree]] = {}
    for first, _, above in reversed(blocks):
        merged = problem.merge(parts[first].host, [parts[first], *received.pop(first, ())])
        received.setdefault(above, []).append(merged)
    [result] = received[-1]
    return result
