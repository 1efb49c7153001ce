"""A pool of many groups, kept in arrays."""

import math
from collections.abc import Sequence
from heapq import heappop, heappush

import numpy as np

from .sharing import SAME_TIME, Path, share_as_before, share_many, totals

_SAME_RATE = 1 - 1e-9


class ArrayPool:
    """With a `tolerance`, ends that lie within that share of their durations make one event.

    Under max-min sharing, an end changes no rate below that of the activity that ended, so only
    the faster groups are shared anew. A group's meter is read when its rate is set.
    """

    def __init__(
        self, paths: list[Path], capacities: Sequence[float], fair: bool, tolerance: float
    ) -> None:
        number = {resource: n for n, resource in enumerate({r for path in paths for r in path})}
        width = max(map(len, paths))
        padded = [[number[r] for r in path] + [len(number)] * (width - len(path)) for path in paths]
        self._paths = np.array(padded).T.copy()
        self._capacities = np.array([*(capacities[resource] for resource in number), math.inf])
        self._spare = self._capacities.copy()
        self._fair, self._tolerance = fair, tolerance
        self._marks: list[list[tuple[float, int, float]]] = [[] for _ in paths]
        """For each group, a heap of (mark, activity, the time when it began)."""
        self._counts, self._next_mark, self._next_began = np.zeros((3, len(paths)))
        self._rates, self._usage, self._meters, self._read_at = np.zeros((4, len(paths)))
        self._limits = np.zeros(len(paths), dtype=int)
        self._dues = np.full(len(paths), math.inf)
        self._unchanged_below = 0.0
        self.due = math.inf

    def add(self, now: float, group: int, amount: float, activity: int) -> None:
        heappush(self._marks[group], (self._meter(group, now) + amount, activity, now))
        self._note_members(group)
        self._unchanged_below = 0.0

    def take_finished(self, now: float) -> list[int]:
        until, tolerance = now * (1 + SAME_TIME), self._tolerance
        limit = until + tolerance * (now - self._next_began) if tolerance else until
        finished = []
        for group in (self._dues <= limit).nonzero()[0].tolist():
            marks, rate = self._marks[group], self._rates.item(group)
            reach = self._meter(group, until)
            finished.append(heappop(marks)[1])
            while marks:
                mark, _, began = marks[0]
                if mark > reach + rate * tolerance * (now - began):
                    break
                finished.append(heappop(marks)[1])
            self._unchanged_below = min(self._unchanged_below, rate * _SAME_RATE)
            if marks:
                self._note_members(group)
            else:
                self._counts[group], self._rates[group], self._dues[group] = 0, 0, math.inf
                if not tolerance:
                    self._spare[self._paths[:, group]] += self._usage.item(group)
        return finished

    def share(self, now: float) -> None:
        """Set the rates, and `due`: when the next activity ends."""
        afresh = self._fair or self._tolerance or not self._unchanged_below
        groups = (self._counts if afresh else self._rates > self._unchanged_below).nonzero()[0]
        self._unchanged_below = math.inf
        if len(groups):
            rates = self._new_rates(groups, bool(afresh))
            meters = self._meters[groups] + self._rates[groups] * (now - self._read_at[groups])
            self._meters[groups], self._read_at[groups], self._rates[groups] = meters, now, rates
            self._dues[groups] = now + (self._next_mark[groups] - meters) / rates
        dues = self._dues
        self.due = dues.item(dues.argmin())
        if self._tolerance and len(groups):
            latest = (dues + self._tolerance * (dues - self._next_began)).min()
            self.due = float(dues.max(where=dues <= latest, initial=self.due))

    def _new_rates(self, groups: np.ndarray, afresh: bool) -> np.ndarray:
        paths, counts = self._paths.take(groups, axis=1), self._counts[groups]
        spare, size, found = self._capacities, len(self._capacities), None
        if not afresh:
            spare = self._spare + totals(paths, self._usage[groups], size)
            found = share_as_before(paths, counts, spare, self._limits[groups])
        rates, self._limits[groups] = found or share_many(paths, counts, spare, self._fair)
        self._usage[groups] = usage = rates * counts
        self._spare = spare - totals(paths, usage, size)
        return rates

    def _meter(self, group: int, now: float) -> float:
        elapsed = now - self._read_at.item(group)
        return self._meters.item(group) + self._rates.item(group) * elapsed

    def _note_members(self, group: int) -> None:
        marks = self._marks[group]
        self._next_mark[group], _, self._next_began[group] = marks[0]
        self._counts[group] = len(marks)
