"""A plan as stages that each read only the one before, and the merges left for the driver."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ...model.merge import Merge
from ...model.plan import Plan
from ...network.routing import router_for
from ...runtime.spark.partials import Combine, run_merge
from ..backend.trees import Read, Stage
from .placing import PlacedPlan

# In bits a second. Over a slower link, zlib saves more time than it takes.
_SLOW_LINK = 250e6
# A task holds all that it returns in memory.
_RELAY_BYTES = 32e6


class Level(NamedTuple):
    merges: list[Merge]
    relays: list[list[str]]
    """The parts that each further task hands on. Only in the last level does it take several."""

    @property
    def outputs(self) -> list[str]:
        return [*(merge.id for merge in self.merges), *(n for relay in self.relays for n in relay)]


class Layout(NamedTuple):
    levels: list[Level]
    on_driver: list[Merge]


def lay_out(plan: Plan, driver: str, pins: Mapping[str, str]) -> Layout:
    """`pins` has Spark's name for the place of each part that is on an executor.

    No stage reads past the one before it. If one did, Spark could give it some results from before
    an input was computed again, and some from after.
    """
    on_driver = _merges_on_driver(plan, driver, pins)
    set_aside = {merge.id for merge in on_driver}
    waiting, levels = [chunk.id for chunk in plan.chunks], []
    for scheduled in plan.schedule.levels:
        if merges := [merge for merge in scheduled if merge.id not in set_aside]:
            read = {name for merge in merges for name in merge.inputs}
            levels.append(Level(merges, [[name] for name in waiting if name not in read]))
            waiting = levels[-1].outputs
    last = levels.pop().merges if levels else []
    relays = _by_place(waiting[len(last) :], plan, pins)
    return Layout([*levels, Level(last, relays)], on_driver)


def stages_of(
    levels: Sequence[Level], placed: PlacedPlan, combine: Combine, serializer: Any
) -> list[Stage]:
    plan, pins = placed.plan, placed.pins
    deflated = _worth_deflating(plan, pins)

    def stage(level: Level, inputs: Sequence[str]) -> Stage:
        partition_of = {name: number for number, name in enumerate(inputs)}
        merges = [(merge.id, merge.id in deflated) for merge in level.merges]

        def read(names: Sequence[str], beside: str) -> Read:
            largest = max(plan.parts[name].size for name in names)
            return Read([partition_of[name] for name in names], pins.get(beside), largest)

        def run(number: int, partials: Iterable[bytes]) -> Iterator[bytes]:
            name, deflate = merges[number]
            return run_merge(name, partials, combine, serializer, deflate)

        return Stage(
            [read(merge.inputs, merge.id) for merge in level.merges],
            run,
            [read(names, names[0]) for names in level.relays],
        )

    written = [[chunk.id for chunk in plan.chunks], *(level.outputs for level in levels)]
    return [*map(stage, levels, written)]


def _worth_deflating(plan: Plan, pins: Mapping[str, str]) -> set[str]:
    """The parts that cross a slow link, or a dear one. On simulated hosts, none really travels."""
    topology, trips = plan.topology, [trip for trip in plan.transfers if trip.id in pins]
    ends = [(topology.index[trip.source], topology.index[trip.target], 0) for trip in trips]
    rack_of = topology.rack_of
    return {
        trip.id
        for trip, route in zip(trips, router_for(topology).routes(ends), strict=True)
        if any(topology.links[arc // 2].bandwidth < _SLOW_LINK for arc in route)
        or (plan.objective == "cost" and rack_of(trip.source) != rack_of(trip.target))
    }


def _merges_on_driver(plan: Plan, driver: str, pins: Mapping[str, str]) -> list[Merge]:
    """Those at the top of the plan that are on its host, and not pinned to an executor there."""
    assert plan.result is not None
    pinned, wanted, found = pins.keys() - {plan.result.id}, {plan.result.id}, []
    for merge in reversed(plan.merges):
        if merge.id in wanted and merge.host == driver and merge.id not in pinned:
            found.append(merge)
            wanted.update(merge.inputs)
    return found[::-1]


def _by_place(names: Sequence[str], plan: Plan, pins: Mapping[str, str]) -> list[list[str]]:
    def place(name: str) -> str:
        return pins.get(name, "")

    groups: list[list[str]] = []
    for _, together in groupby(sorted(names, key=place), place):
        room = 0.0
        for name in together:
            if room <= plan.parts[name].size:
                groups.append([])
                room = _RELAY_BYTES
            groups[-1].append(name)
            room -= plan.parts[name].size
    return groups
