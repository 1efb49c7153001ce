"""When a plan finishes and what it loads, by the flow-level network model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import InputError
from ..model.plan import Plan
from ..model.topology import Topology
from ..model.topology.hierarchy import TIERS
from .profiles import Profile, as_profile
from .simulation.peaks import peak_fan_in, peak_memory
from .simulation.simulator import COARSE_TOLERANCE, Activity, resource_loads
from .simulation.timing import EXACT_ACTIVITIES, NetworkModel
from .tree import Tree, rooted_trees


class Event(NamedTuple):
    """A "transfer" from `source` to `target`, or a "merge" or "map" on a host that is both."""

    kind: str
    id: str
    source: str
    target: str
    size: float
    start: float
    end: float
    crosses_bottleneck: bool = False


class LinkLoad(NamedTuple):
    """One direction of one link."""

    source: str
    target: str
    tier: str
    bytes: float
    busy: float
    """The seconds that these bytes take at the link's full speed."""


@dataclass(frozen=True)
class Estimate:
    """A model's figures, in seconds and bytes. Nothing here was measured."""

    finish_time: float
    engine: str
    timeline: tuple[Event, ...] = field(repr=False)
    links: tuple[LinkLoad, ...] = field(repr=False)
    """The directions that carry anything, the busiest first."""
    peak_fan_in: Mapping[str, int] = field(repr=False)
    peak_memory: Mapping[str, float] = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def bottleneck(self) -> LinkLoad | None:
        """The link that is busy for longest."""
        return self.links[0] if self.links else None

    @property
    def bytes_per_link(self) -> dict[tuple[str, str], float]:
        """By (source, target)."""
        totals: dict[tuple[str, str], float] = defaultdict(float)
        for load in self.links:
            totals[load.source, load.target] += load.bytes
        return dict(totals)

    @property
    def bytes_per_tier(self) -> dict[str, float]:
        """Summed over each tier's links: a transfer between racks counts on both uplinks."""
        totals = dict.fromkeys(TIERS, 0.0)
        for load in self.links:
            totals[load.tier] += load.bytes
        return {tier: total for tier, total in totals.items() if total}

    def to_dict(self) -> dict[str, Any]:
        return {
            "finish_time": self.finish_time,
            "engine": self.engine,
            "bottleneck": self.bottleneck and self.bottleneck._asdict(),
            "bytes_per_tier": self.bytes_per_tier,
            "links": [load._asdict() for load in self.links],
            "peak_fan_in": dict(self.peak_fan_in),
            "peak_memory": dict(self.peak_memory),
            "timeline": [event._asdict() for event in self.timeline],
            "notes": list(self.notes),
        }


def estimate(
    plan: Plan | Iterable[Plan], engine: Profile | str | None = None, *, sharing: str = "available"
) -> Estimate:
    """Model when a plan finishes, and how many bytes it puts on each link.

    Args:
        plan: A plan, or several that run together on one topology, such as a `KeyedPlan`.
        engine: "spark" or "hadoop", to count that engine's stages and its merge speed. Without
            one, only transfers take time, and merges on hosts that have a `speed`.
        sharing: How transfers share a link: "available" (max-min fairness) or "fair".

    Raises:
        InputError: There is no plan, the plans are on different topologies, or `engine` or
            `sharing` is unknown.

    Example:
        >>> import aggplan
        >>> topology = aggplan.read_topology("fat-tree:k=4,bandwidth=1Gbps")
        >>> plan = aggplan.plan(topology, [("h9", "1 GB")], root="h0")
        >>> aggplan.estimate(plan).finish_time
        8.0
    """
    plans = [plan] if isinstance(plan, Plan) else list(plan)
    if not plans or any(other.topology != plans[0].topology for other in plans[1:]):
        raise InputError("give a plan, or several plans on one topology.")
    topology = plans[0].topology
    network = NetworkModel(topology, as_profile(engine), sharing)
    return estimate_trees(topology, network, rooted_trees(plans))


def estimate_trees(
    topology: Topology,
    network: NetworkModel,
    trees: Sequence[tuple[Tree, int]],
    maps: Sequence[Tree] = (),
) -> Estimate:
    graph = network.activity_graph(trees, maps)
    times = network.run(graph.activities)
    names = [node.name for node in topology.nodes]
    links, busiest = link_loads(topology, network, graph.activities)

    def event(kind: str, part: Tree, activity: int, target: int) -> Event:
        return Event(
            kind=kind,
            id=part.id,
            source=names[part.host],
            target=names[target],
            size=part.size,
            start=times.starts[activity],
            end=times.ends[activity],
            crosses_bottleneck=busiest in graph.activities[activity].resources,
        )

    kinds = dict.fromkeys(maps, "map")
    timeline = [event("transfer", part, *trip) for part, trip in graph.transfers.items()]
    for work, activity in graph.merges.items():
        timeline.append(event(kinds.get(work, "merge"), work, activity, work.host))
    memory = peak_memory((tree for tree, _ in trees), graph, times)
    return Estimate(
        finish_time=times.finish,
        engine=network.profile.name,
        timeline=tuple(sorted(timeline, key=lambda event: (event.start, event.end))),
        links=links,
        peak_fan_in={names[host]: peak for host, peak in peak_fan_in(graph, times).items()},
        peak_memory={names[host]: peak for host, peak in memory.items()},
        notes=rounding_notes(len(graph.activities)),
    )


def link_loads(
    topology: Topology, network: NetworkModel, activities: Sequence[Activity]
) -> tuple[tuple[LinkLoad, ...], int | None]:
    """The loaded arcs, the busiest first, and the number of that one."""
    loads = {}
    for arc, size in resource_loads(activities).items():
        if size and arc < network.first_processor:
            link = topology.links[arc // 2]
            ends = (link.b, link.a) if arc % 2 else (link.a, link.b)
            loads[arc] = LinkLoad(
                *ends, topology.tiers[arc // 2], size, size / network.capacities[arc]
            )
    order = sorted(loads, key=lambda arc: (-loads[arc].busy, arc))
    return tuple(loads[arc] for arc in order), next(iter(order), None)


def rounding_notes(activities: int) -> tuple[str, ...]:
    if activities <= EXACT_ACTIVITIES:
        return ()
    return (
        f"Above {EXACT_ACTIVITIES:,} transfers and merges, times are rounded: one on a crowded "
        f"link may end {COARSE_TOLERANCE:.0%} of its duration early or late.",
    )
