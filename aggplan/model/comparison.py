"""Several plans for one job, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .keyed_plan import KeyedPlan
from .plan import Plan
from .units import rounded
from .views import Viewable


class Row(NamedTuple):
    name: str
    kind: str
    """One of "planned", "baseline" (a tree that engines or people make) and "published"."""
    plan: Plan | KeyedPlan
    finish_time: float
    """Modelled seconds."""

    @property
    def cost(self) -> float:
        return self.plan.cost

    @property
    def cross_rack_bytes(self) -> float:
        return self.plan.cross_rack_bytes


@dataclass(frozen=True, repr=False)
class Comparison(Viewable):
    """Get one from `compare`. Every figure in it is modelled."""

    rows: tuple[Row, ...]
    planned: Row
    """The plan for the objective."""
    baseline: Row
    """What the engine does without planning."""
    engine: str | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why each missing algorithm does not apply."""
    notes: tuple[str, ...] = ()
    without_overlap: "Comparison | None" = None
    """Set if the size model is unknown. The rows are then the best case, and this is the worst."""
    sharing: str = "available"
    """How flows shared a link when the rows were timed."""
    caveat: str | None = None
    """What to know before any figure, such as that aggplan does not apply to the stage."""

    @property
    def frontier(self) -> tuple[Row, ...]:
        """The rows that no other beats in both cost and time, the cheapest first."""
        points = [(rounded(row.cost), rounded(row.finish_time)) for row in self.rows]

        def is_beaten(cost: float, time: float) -> bool:
            others = (point for point in points if point != (cost, time))
            return any(
                other_cost <= cost and other_time <= time for other_cost, other_time in others
            )

        unbeaten = [
            row for row, point in zip(self.rows, points, strict=True) if not is_beaten(*point)
        ]
        return tuple(sorted(unbeaten, key=lambda row: rounded(row.cost)))

    def to_dict(self) -> dict[str, Any]:
        frontier = {row.name for row in self.frontier}
        return {
            "caveat": self.caveat,
            "planned": self.planned.name,
            "baseline": self.baseline.name,
            "engine": self.engine,
            "size_model": self.planned.plan.size_model,
            "rows": [
                {
                    "name": row.name,
                    "kind": row.kind,
                    "cost": row.cost,
                    "finish_time": row.finish_time,
                    "cross_rack_bytes": row.cross_rack_bytes,
                    "on_frontier": row.name in frontier,
                }
                for row in self.rows
            ],
            "skipped": dict(self.skipped),
            "notes": list(self.notes),
            "without_overlap": self.without_overlap and self.without_overlap.to_dict(),
        }

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.rows)} plans>"
