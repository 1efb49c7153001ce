"""Which splits each map task runs, so that every host combines its own and none stands idle."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# A task's merge has one core, and YARN is slow to find room for a large container.
_MOST_LANES = 4
_IDLE_SLOTS = 0.2
# All of a task's maps run again if it fails.
_MOST_SPLITS_IN_LANE = 16
# A split is read from afar only if its holders have this much more than their share of the input.
_OVERLOAD = 1.2


class StoredSplit(NamedTuple):
    number: int
    length: int
    hosts: Sequence[str]


class Worker(NamedTuple):
    rack: str
    slots: int
    """How many maps it can run at once."""


class FusedTask(NamedTuple):
    host: str
    splits: Sequence[StoredSplit]

    @property
    def length(self) -> int:
        return sum(split.length for split in self.splits)


class FusedJob(NamedTuple):
    tasks: Sequence[FusedTask]
    lanes: int
    """How many maps a task runs at once. Its container is that many times a map's."""
    slots: int
    """How many maps the whole cluster can run at once."""

    @property
    def combines(self) -> bool:
        return any(len(task.splits) > 1 for task in self.tasks)


def fuse(splits: Sequence[StoredSplit], workers: Mapping[str, Worker], widest: int) -> FusedJob:
    """`widest` is how many maps fit in the largest container. Splits come the longest first."""
    lanes = _lanes([worker.slots for worker in workers.values()], min(widest, _MOST_LANES))
    usable = {
        host: worker._replace(slots=worker.slots // lanes * lanes)
        for host, worker in workers.items()
        if worker.slots >= lanes
    }
    tasks = []
    for host, assigned in _by_host(splits, usable).items():
        at_once = min(usable[host].slots // lanes, math.ceil(len(assigned) / lanes))
        waves = math.ceil(len(assigned) / (at_once * lanes * _MOST_SPLITS_IN_LANE))
        count = at_once * waves
        assigned.sort()
        tasks += [FusedTask(host, assigned[first::count]) for first in range(count)]
    lanes = min(lanes, max((len(task.splits) for task in tasks), default=1))
    return FusedJob(tasks, lanes, sum(worker.slots for worker in workers.values()))


def _lanes(slots: Sequence[int], most: int) -> int:
    """The widest task that leaves few slots idle."""
    for lanes in range(most, 1, -1):
        idle = sum(count % lanes for count in slots)
        if idle <= _IDLE_SLOTS * sum(slots):
            return lanes
    return 1


def _by_host(
    splits: Sequence[StoredSplit], workers: Mapping[str, Worker]
) -> dict[str, list[StoredSplit]]:
    """Each split goes to its least busy holder, or else to a host with room in a holder's rack."""
    assigned: dict[str, list[StoredSplit]] = defaultdict(list)
    total = sum(max(split.length, 1) for split in splits)
    slots = sum(worker.slots for worker in workers.values())
    load = dict.fromkeys(workers, 0.0)  # as a share of what the host should get

    def assign(split: StoredSplit, host: str) -> None:
        assigned[host].append(split)
        load[host] += max(split.length, 1) / total * slots / workers[host].slots

    def with_room(hosts: deque[str]) -> str | None:
        while hosts and load[hosts[0]] >= 1:
            hosts.popleft()
        hosts.rotate(-1)
        return hosts[-1] if hosts else None

    left = []
    for split in splits:
        holders = [host for host in split.hosts if host in workers]
        host = min(holders, key=load.__getitem__, default=None)
        if host and (load[host] < _OVERLOAD or len(assigned[host]) < workers[host].slots):
            assign(split, host)
        else:
            left.append((split, host))
    anywhere = deque(workers)
    racks: dict[str, deque[str]] = defaultdict(deque)
    for host, worker in workers.items():
        racks[worker.rack].append(host)
    for split, holder in left:
        nearby = holder and with_room(racks[workers[holder].rack])
        assign(split, nearby or with_room(anywhere) or min(load, key=load.__getitem__))
    return assigned
