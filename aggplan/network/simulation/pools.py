"""Activities that compete for the same resources, kept so that one event costs little.

Activities with the same path get the same rate, so they form a group with one meter: the
amount served to each member so far. A member ends when the meter reaches its mark.
"""

import math
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from .array_pool import ArrayPool
from .sharing import SAME_TIME, Path, share_few

_FEW_GROUPS = 24


class ListPool:
    """A pool in plain Python."""

    def __init__(self, paths: list[Path], capacities: Sequence[float], fair: bool) -> None:
        self._paths, self._capacities, self._fair = paths, capacities, fair
        self._alone = [min([capacities[resource] for resource in path]) for path in paths]
        self._marks: dict[int, list[tuple[float, int]]] = {}
        """For each running group, a heap of (mark, activity)."""
        self._meters = [0.0] * len(paths)
        self._rates: list[tuple[int, float, float]] = []
        """Each running group, its rate, and when its next member ends."""
        self._read_at = 0.0
        self.due = math.inf

    def add(self, now: float, group: int, amount: float, activity: int) -> None:
        if now > self._read_at:
            self._advance(now)
        heappush(self._marks.setdefault(group, []), (self._meters[group] + amount, activity))

    def take_finished(self, now: float) -> list[int]:
        self._advance(now)
        finished = []
        for group, rate, due in self._rates:
            if due <= now * (1 + SAME_TIME):
                marks = self._marks[group]
                reach = marks[0][0] + rate * now * SAME_TIME
                while marks and marks[0][0] <= reach:
                    finished.append(heappop(marks)[1])
                if not marks:
                    del self._marks[group]
        return finished

    def share(self, now: float) -> None:
        """Set the rates, and `due`: when the next activity ends."""
        marks = self._marks
        self._rates, self.due = [], math.inf
        if len(marks) < 2:
            for group, members in marks.items():
                rate = self._alone[group] / len(members)
                self.due = now + (members[0][0] - self._meters[group]) / rate
                self._rates.append((group, rate, self.due))
            return
        counts = [len(members) for members in marks.values()]
        paths = [self._paths[group] for group in marks]
        rates = share_few(paths, counts, self._capacities, self._fair)
        for group, rate in zip(marks, rates):  # noqa: B905
            due = now + (marks[group][0][0] - self._meters[group]) / rate
            self._rates.append((group, rate, due))
            if due < self.due:
                self.due = due

    def _advance(self, now: float) -> None:
        for group, rate, _ in self._rates:
            self._meters[group] += rate * (now - self._read_at)
        self._read_at = now


Pool = ListPool | ArrayPool


def make_pools(
    paths: Iterable[Path], capacities: Sequence[float], fair: bool, tolerance: float
) -> dict[Path, tuple[Pool, int]]:
    """The pool and group of each path. Paths in different pools never slow each other."""
    binding = _binding_parts(set(paths), capacities)
    places: dict[Path, tuple[Pool, int]] = {}
    for members in _connected(set(binding.values())):
        pool: Pool
        if len(members) <= _FEW_GROUPS:
            pool = ListPool(members, capacities, fair)
        else:
            pool = ArrayPool(members, capacities, fair, tolerance)
        for group, path in enumerate(members):
            places[path] = pool, group
    return {path: places[part] for path, part in binding.items()}


def _binding_parts(paths: set[Path], capacities: Sequence[float]) -> dict[Path, Path]:
    """Drop each resource whose users all go on through one that is no wider."""
    always_with: dict[int, frozenset[int]] = {}
    uses: dict[int, int] = {}
    for path in paths:
        members = frozenset(path)
        for resource in path:
            if resource in uses:
                always_with[resource] &= members
                uses[resource] += 1
            else:
                always_with[resource], uses[resource] = members, 1
    rank = {resource: (capacities[resource], -count, resource) for resource, count in uses.items()}
    tightness = rank.__getitem__
    binding = {r for r, others in always_with.items() if min(others, key=tightness) == r}
    return {path: tuple([r for r in path if r in binding]) for path in paths}


def _connected(paths: set[Path]) -> Iterable[list[Path]]:
    through: dict[int, list[Path]] = {}
    for path in paths:
        for resource in path:
            through.setdefault(resource, []).append(path)
    while paths:
        members = [paths.pop()]
        for path in members:
            for resource in path:
                for other in through.pop(resource, ()):
                    if other in paths:
                        paths.remove(other)
                        members.append(other)
        yield members
