"""Branch and bound over the hosts of a job's tasks, one task to a host."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from ..model.topology import Topology
from ..network.simulation.timing import NetworkModel
from .bounds import Bound
from .symmetry import Symmetry
from .workload import TaskPlacement, Workload

Hosts = tuple[int, ...]
"""The hosts of the first tasks: the reducers by share, then the mappers."""

_SAME_TIME = 1 - 1e-9
_TRIES_PER_TASK = 15


class PlacementSearch:
    """A step bounds one placement, whole or partial, and simulates it if it may be the best.

    Tasks of one size are interchangeable, so their hosts are kept in the topology's order.
    """

    def __init__(
        self,
        topology: Topology,
        network: NetworkModel,
        job: Workload,
        source: int,
        hosts: Sequence[int],
    ) -> None:
        self._topology, self._network, self._job = topology, network, job
        self._source, self._hosts = source, hosts
        self._bound = Bound(topology, network, job, source, hosts)
        self._symmetry = Symmetry(topology, network.router)
        self._kinds = [*job.shares, *[None] * job.mappers]
        self._finishes: dict[Hosts, float] = {}
        self._best: Hosts = ()
        self._finish = math.inf
        self.floor = self._bound((), ())
        """No placement finishes sooner."""
        self.steps = 0

    def run(self, limit: int) -> tuple[TaskPlacement, bool]:
        """The best placement found in `limit` steps, and whether none is better."""
        for guess in dict.fromkeys(map(self._in_order, self._guesses())):
            if self.steps < limit and self._may_improve(self.floor):
                self._try(guess)
        self._move_tasks(limit // 2)
        proven = self._branch(limit)
        return self._placement(self._best), proven

    def _placement(self, hosts: Hosts) -> TaskPlacement:
        return TaskPlacement(self._source, hosts[: self._job.reducers], hosts[self._job.reducers :])

    def _may_improve(self, bound: float) -> bool:
        return bound < self._finish * _SAME_TIME

    def _try(self, hosts: Hosts) -> float:
        """Its finish time, or infinity if it is seen to be later than the best."""
        self.steps += 1
        if hosts not in self._finishes:
            placement = self._placement(hosts)
            if not self._may_improve(self._bound(placement.reducers, placement.mappers)):
                return math.inf
            graph = self._network.activity_graph(
                self._job.shuffle(placement), self._job.maps(placement)
            )
            self._finishes[hosts] = finish = self._network.run(graph.activities).finish
            if self._may_improve(finish):
                self._best, self._finish = hosts, finish
        return self._finishes[hosts]

    def _in_order(self, hosts: Sequence[int]) -> Hosts:
        runs = groupby(range(len(hosts)), key=self._kinds.__getitem__)
        return tuple(host for _, tasks in runs for host in sorted(hosts[task] for task in tasks))

    def _guesses(self) -> Iterator[Sequence[int]]:
        """Near the source or dealt round the racks, with reducers on the widest hosts or not."""
        job, topology = self._job, self._topology
        near = sorted(self._hosts, key=self._network.router.distances_from(self._source).item)
        racks = defaultdict(list)
        for host in near:
            racks[topology.rack_of(topology.nodes[host].name)].append(host)
        dealt = [host for row in zip_longest(*racks.values()) for host in row if host is not None]
        for order in (near, dealt):
            widest = sorted(order, key=self._bound.cuts.ports, reverse=True)[: len(self._kinds)]
            apart = widest[:: len(widest) // job.reducers][: job.reducers]
            yield widest
            yield [*apart, *(host for host in widest if host not in apart)]
            yield order[: len(self._kinds)][::-1]

    def _move_tasks(self, limit: int) -> None:
        """Local search, which finds in a few steps what branching would reach late."""
        rng, current = random.Random(0), self._best
        patience = left = _TRIES_PER_TASK * len(current)
        while left and self.steps < limit and self._may_improve(self.floor):
            reducers_only = len(current) == len(self._hosts) or rng.random() < 0.5
            task = rng.randrange(self._job.reducers if reducers_only else len(current))
            moved, host = list(current), rng.choice(self._hosts)
            if host in current:
                moved[current.index(host)] = current[task]
            moved[task] = host
            before, candidate = self._finish, self._in_order(moved)
            if self._try(candidate) * _SAME_TIME <= before:
                current = candidate
            left = patience if self._finish < before else left - 1

    def _branch(self, limit: int) -> bool:
        """Depth first. Whether the whole tree was searched."""
        stack = [self._extensions(())]
        while stack and self._may_improve(self.floor):
            if (hosts := next(stack[-1], None)) is None:
                stack.pop()
            elif self.steps >= limit:
                return False
            elif len(hosts) == len(self._kinds):
                self._try(hosts)
            else:
                self.steps += 1
                placement = self._placement(hosts)
                if self._may_improve(self._bound(placement.reducers, placement.mappers)):
                    stack.append(self._extensions(hosts))
        return True

    def _extensions(self, placed: Hosts) -> Iterator[Hosts]:
        task, used = len(placed), set(placed)
        kind = self._kinds[task]
        after = placed[-1] if task and self._kinds[task - 1] == kind else -1
        free = [host for host in self._hosts if host > after and host not in used]
        alike = self._kinds[task:].count(kind)
        if len(free) == alike:
            yield (*placed, *free)
            return
        last = free[-alike]
        for host in self._symmetry.distinct(self._hosts, [self._source, *placed]):
            if host > last:
                return
            if host > after:
                yield (*placed, host)
