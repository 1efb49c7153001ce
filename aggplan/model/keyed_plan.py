"""The plans of a job with many reducers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .notebook import NotebookView
from .plan import Plan, Transfer
from .plan_text import cost_facts
from .topology import Topology
from .units import format_size
from .wording import count_of, fact_lines, plain, wrap_notes

KEYED_FORMAT = "aggplan.keyed/1"
_LISTED_REDUCERS = 12


class Reducer(NamedTuple):
    number: int
    host: str
    intake: float
    """The bytes that its last merge reads."""


@dataclass(frozen=True, repr=False)
class KeyedPlan(NotebookView):
    """One plan for each reducer, over that reducer's share of every chunk. They run together."""

    plans: tuple[Plan, ...]
    size_model: str | None = None
    """Of whole chunks. Each plan holds its reducer's share of those sizes."""
    notes: tuple[str, ...] = ()

    @property
    def topology(self) -> Topology:
        return self.plans[0].topology

    @property
    def engine(self) -> str | None:
        return self.plans[0].engine

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self.plans)

    @property
    def unplanned_cost(self) -> float:
        return sum(plan.unplanned_cost for plan in self.plans)

    @property
    def cross_rack_bytes(self) -> float:
        return sum(plan.cross_rack_bytes for plan in self.plans)

    @property
    def transfers(self) -> tuple[Transfer, ...]:
        return tuple(transfer for plan in self.plans for transfer in plan.transfers)

    @property
    def hottest(self) -> Reducer:
        """The reducer that takes in the most bytes."""
        return self._by_intake[0]

    def describe_hottest(self) -> str:
        number, host, intake = self.hottest
        return f"reducer {number} on {host}, which takes in {format_size(intake)}"

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which `read_keyed_plan` reads back."""
        head = {"format": KEYED_FORMAT, "size_model": self.size_model, "notes": list(self.notes)}
        given = {key: value for key, value in head.items() if value}
        return {**given, "plans": [plan.to_dict() for plan in self.plans]}

    def __iter__(self) -> Iterator[Plan]:
        return iter(self.plans)

    def __len__(self) -> int:
        return len(self.plans)

    def __str__(self) -> str:
        topology, chunks = self.topology, self.plans[0].chunks
        facts = {
            "Input": f"{count_of(len(chunks), 'chunk')}, to {count_of(len(self), 'reducer')}",
            **cost_facts(self.cost, self.unplanned_cost, topology.priced),
            "Across racks": format_size(self.cross_rack_bytes) if topology.racks else None,
            "Hottest": self.describe_hottest(),
            "Size model": self.size_model,
        }
        notes = wrap_notes((*self.notes, *topology.notes))
        return "\n".join([*fact_lines(facts), "", *self._reducer_rows(), "", *notes]).rstrip()

    def __repr__(self) -> str:
        return f"<KeyedPlan: {len(self)} reducers, cost {self.cost:g}>"

    @cached_property
    def _by_intake(self) -> list[Reducer]:
        reducers = (Reducer(n, plan.root, _intake(plan)) for n, plan in enumerate(self.plans))
        return sorted(reducers, key=lambda reducer: -reducer.intake)

    def _reducer_rows(self) -> Iterator[str]:
        yield f"reducer  {'host':<28}   takes in   merges   levels  across racks"
        for number, host, intake in self._by_intake[:_LISTED_REDUCERS]:
            plan = self.plans[number]
            yield (
                f"{number:>7}  {plain(host, 28):<28}{format_size(intake):>11}{len(plan.merges):>9,}"
                f"{len(plan.schedule.levels):>9}{format_size(plan.cross_rack_bytes):>14}"
            )
        if len(self) > _LISTED_REDUCERS:
            yield f"and {len(self) - _LISTED_REDUCERS:,} more that take in no more"


def plans_of(plan: Plan | KeyedPlan) -> tuple[Plan, ...]:
    return (plan,) if isinstance(plan, Plan) else plan.plans


def _intake(plan: Plan) -> float:
    if plan.merges and plan.merges[-1].host == plan.root:
        return sum(plan.parts[name].size for name in plan.merges[-1].inputs)
    return plan.result.size if plan.result else 0.0
