"""The way down: who fetches a broadcast first, so that it enters each zone and rack once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.shuffle_plan import Traffic
from ..model.topology import Topology
from ..model.units import format_duration, format_size, rounded
from ..network.profiles import Profile
from ..network.uplinks import Uplinks

_TIERS = ("host", "rack", "zone", "region")


class Wave(NamedTuple):
    """Fetches that run together."""

    tier: str
    groups: list[list[str]]
    """The hosts of each place that has no copy yet. Any one of them fetches it."""


class BroadcastPlan(NamedTuple):
    waves: list[Wave]
    """Empty if the broadcast is best left alone."""
    traffic: Traffic
    stock: Traffic
    """With every host fetching from the source."""
    reason: str


def plan_broadcast(
    topology: Topology,
    source: str,
    hosts: Sequence[str],
    objective: str,
    profile: Profile,
    size: float,
    finds_own_rack: bool,
) -> BroadcastPlan:
    """`finds_own_rack`: left to itself, a host fetches from its rack if that has a copy."""
    uplinks = Uplinks(topology, profile.link_efficiency)

    def traffic(trips: Iterable[tuple[str, str]]) -> Traffic:
        return uplinks.traffic(({sender: size}, {taker: 1}) for sender, taker in trips)

    def places(host: str) -> list[str]:
        """One for each tier, and last one that holds every host."""
        chain = (host, *topology.locations[host])
        return [*(chain[min(height, len(chain) - 1)] for height in range(len(_TIERS))), ""]

    holders = dict.fromkeys(places(source), source)
    waves, stages = [], []
    for height, tier in reversed(list(enumerate(_TIERS))):
        lacking = defaultdict(list)
        for host in hosts:
            if (place := places(host)[height]) not in holders:
                lacking[place].append(host)
        takers = [group[0] for group in lacking.values()]
        stages.append(traffic((holders[places(host)[height + 1]], host) for host in takers))
        holders |= {place: host for host in takers for place in places(host)[: height + 1]}
        if lacking and not (tier == "host" and finds_own_rack):
            waves.append(Wave(tier, list(lacking.values())))
    seconds, *others = map(sum, zip(*stages, strict=True))
    planned = Traffic(seconds + profile.stage_startup * len(waves), *others)
    stock = traffic((source, host) for host in hosts)
    if (
        rounded(planned.cost) >= rounded(stock.cost)
        and planned.cross_rack_bytes >= stock.cross_rack_bytes
    ):
        return BroadcastPlan([], stock, stock, "No uplink would carry the broadcast twice.")
    rack = topology.rack_noun
    reason = (
        f"By the model, one copy for each {rack} sends {format_size(planned.cross_rack_bytes)} "
        f"across {rack}s in {format_duration(planned.seconds)}. "
        f"Stock sends {format_size(stock.cross_rack_bytes)} in {format_duration(stock.seconds)}."
    )
    if objective == "time" and planned.seconds >= stock.seconds:
        return BroadcastPlan([], stock, stock, reason)
    return BroadcastPlan(waves, planned, stock, reason)
