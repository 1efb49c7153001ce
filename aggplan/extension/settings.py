"""Options, as the Spark settings that the extension reads."""

import json
import math
from collections.abc import Sequence

from ..formats import read_topology
from ..formats.topology.price_lists import PriceList
from ..formats.topology.tiers import with_assumed_uplinks
from ..model.plan import Plan
from ..model.topology import Topology
from ..planners.saved import combiner_levels
from .topology import prices_json, topology_json

PREFIX = "spark.aggplan."


def option_values(
    *,
    topology: Topology | None = None,
    objective: str | None = None,
    prices: PriceList | None = None,
    budget: float = math.inf,
    levels: Sequence[str] | None = None,
    plan: Plan | None = None,
    simulate_hosts: bool = False,
    observe: bool = False,
) -> dict[str, str]:
    """The settings for options that have been checked, without `PREFIX` and without defaults."""
    values = {}
    if topology is not None:
        priced = read_topology(topology, prices=prices)
        values["topology"] = topology_json(with_assumed_uplinks(priced))
    elif prices is not None:
        values["prices"] = prices_json(prices)
    if objective is not None:
        values["objective"] = objective
    if budget != math.inf:
        values["budget"] = repr(budget)
    if levels is not None:
        values["levels"] = ",".join(levels)
    if plan is not None:
        values["plan"] = _plan_json(plan)
    if simulate_hosts:
        values["simulateHosts"] = "true"
    if observe:
        values["observe"] = "true"
    return values


def _plan_json(plan: Plan) -> str:
    """Each level's merges, with the hosts whose partial results they hold."""
    hosts_under = {chunk.id: {chunk.host} for chunk in plan.chunks}
    for merge in plan.merges:
        hosts_under[merge.id] = {host for name in merge.inputs for host in hosts_under[name]}
    levels = [
        [{"host": merge.host, "from": sorted(hosts_under[merge.id])} for merge in level]
        for level in combiner_levels(plan)
    ]
    return json.dumps(levels, separators=(",", ":"))
