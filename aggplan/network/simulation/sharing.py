"""How activities that run together divide links and processors.

Available share is max-min fairness: fill the tightest resource, fix its users, repeat.
Fair share gives each user the smallest equal split along its path, and wastes what is left.
Each solver takes a path and a head count per group of users, and finds each group's rate per user.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

Path = tuple[int, ...]

SHARING = ("available", "fair")
SAME_TIME = 1e-12

_TIE = 1 - 1e-12
_REPAIRS = 5
_LARGEST_SYSTEM = 99


class Shares(NamedTuple):
    rates: np.ndarray
    limits: np.ndarray
    """The full resource that holds each group back."""


def share_few(
    paths: Sequence[Sequence[int]], counts: Sequence[int], capacities: Sequence[float], fair: bool
) -> list[float]:
    """For a handful of paths, where numpy's overhead would dominate."""
    users: dict[int, int] = {}
    for path, count in zip(paths, counts, strict=True):
        for resource in path:
            users[resource] = users.get(resource, 0) + count
    level = {resource: capacities[resource] / count for resource, count in users.items()}
    if fair:
        return [min(level[resource] for resource in path) for path in paths]
    rates = [0.0] * len(paths)
    waiting = range(len(paths))
    while waiting:
        tightest = min(level, key=level.__getitem__)
        rate, unfixed = level[tightest], []
        for group in waiting:
            if tightest not in paths[group]:
                unfixed.append(group)
                continue
            rates[group] = rate
            for resource in paths[group]:
                if left := users[resource] - counts[group]:
                    level[resource] += (level[resource] - rate) * counts[group] / left
                    users[resource] = left
                else:
                    del level[resource]
        waiting = unfixed  # type: ignore[assignment]
    return rates


def share_many(paths: np.ndarray, counts: np.ndarray, capacities: np.ndarray, fair: bool) -> Shares:
    """`paths` has a column per group, padded with a resource of infinite capacity.

    Each round fills every resource that is the tightest for all of its users.
    """
    size, spare = len(capacities), capacities
    shares = Shares(np.empty(len(counts)), np.zeros(len(counts), dtype=int))
    waiting = np.arange(len(counts))
    while True:
        levels = (spare / np.maximum(totals(paths, counts, size), 1))[paths]
        shares.rates[waiting] = rates = np.minimum.reduce(levels)
        if fair:
            return shares
        filled = np.ones(size, dtype=bool)
        filled[paths[levels * _TIE > rates]] = False
        blocking = filled[paths]
        shares.limits[waiting] = np.maximum.reduce(paths * blocking)
        fixed = np.logical_or.reduce(blocking)
        unfixed = (~fixed).nonzero()[0]
        if not len(unfixed):
            return shares
        spare = spare - totals(paths, rates * counts * fixed, size)
        paths, counts, waiting = paths.take(unfixed, axis=1), counts[unfixed], waiting[unfixed]


def share_as_before(
    paths: np.ndarray, counts: np.ndarray, capacities: np.ndarray, limits: np.ndarray
) -> Shares | None:
    """Available shares from a guess at each group's limit, or None if a few repairs fail.

    Given the limits, the rates solve one small linear system. They are the max-min rates if no
    resource is over capacity and each group is among the fastest on its limit.
    """
    size, weights = len(capacities), np.concatenate([counts] * len(paths))
    for _ in range(_REPAIRS):
        full = np.bincount(limits).nonzero()[0]
        if (n := len(full)) > _LARGEST_SYSTEM:
            break
        place = np.full(size, n)
        place[full] = np.arange(n)
        held_by = place[limits]
        users = np.bincount((place[paths] * n + held_by).ravel(), weights, n * n)[: n * n]
        _, _, solved, singular = dgesv(users.reshape(n, n), capacities[full])
        if singular:
            break
        rates, level = solved[held_by], np.full(size, np.inf)
        level[full] = solved
        over = (totals(paths, rates * counts, size) * _TIE > capacities)[paths]
        if overloaded := over.any():
            # Such a resource takes over its fastest users.
            level[paths[over]] = 0
            np.maximum.at(level, paths[over], rates[over.nonzero()[1]] * (1 - 1e-9))
        levels = level[paths]
        wrong = (np.minimum.reduce(levels) < rates * _TIE).nonzero()[0]
        if not (overloaded or len(wrong)):
            return Shares(rates, limits)
        limits[wrong] = paths[levels[:, wrong].argmin(axis=0), wrong]
    return None


def totals(paths: np.ndarray, amounts: np.ndarray, size: int) -> np.ndarray:
    """For each resource, the sum of its users' amounts."""
    return np.bincount(paths.ravel(), np.concatenate([amounts] * len(paths)), size)
