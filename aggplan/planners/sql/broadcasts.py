"""Who fetches a broadcast first, so that it enters each zone and rack once."""

from collections.abc import Iterable
from typing import NamedTuple

from ...model.shuffle_plan import Traffic
from .workers import TIERS, Workers, in_sequence


class BroadcastPlan(NamedTuple):
    waves: list[str]
    """The tier of each round of fetches, from the top down. Empty if it is best left alone."""
    traffic: Traffic
    stock: Traffic
    """With every host fetching from the driver."""


def plan_broadcast(workers: Workers, size: float, finds_own_rack: bool = False) -> BroadcastPlan:
    """`finds_own_rack`: left to itself, a host fetches from its rack if that has a copy."""

    def traffic(trips: Iterable[tuple[str, str]]) -> Traffic:
        return workers.traffic(({sender: size}, {taker: 1.0}) for sender, taker in trips)

    holder_in = dict.fromkeys(workers.places_above(workers.driver), workers.driver)

    def nearest_holder(host: str) -> str:
        holders = (holder_in[place] for place in workers.places_above(host) if place in holder_in)
        return next(holders, workers.driver)

    waves, stages = [], []
    for tier in reversed(TIERS):
        places = workers.by_place(tier)
        takers = [hosts[0] for place, hosts in places.items() if place not in holder_in]
        if not takers:
            continue
        stages.append(traffic((nearest_holder(taker), taker) for taker in takers))
        for taker in takers:
            for place in workers.places_above(taker):
                holder_in.setdefault(place, taker)
        if not (tier == "host" and finds_own_rack):
            waves.append(tier)
            stages.append(workers.added_stage())
    copied = in_sequence(*stages)
    stock = traffic((workers.driver, host) for host in workers.cores)
    if workers.is_worth(stock, copied):
        return BroadcastPlan(waves, copied, stock)
    return BroadcastPlan([], stock, stock)
