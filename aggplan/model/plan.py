"""A plan: who merges what, where."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .chunk import Chunk
from .merge import Merge
from .schedule import Schedule
from .topology import Topology
from .views import Viewable

PLAN_FORMAT = "aggplan.plan/1"


class Transfer(NamedTuple):
    """A chunk or a merge's result, on its way from one host to another."""

    id: str
    source: str
    target: str
    size: float


class Move(NamedTuple):
    """The paper's move(x, v)."""

    chunk: str
    to: str


class Aggr(NamedTuple):
    """The paper's aggr(x, y), and the name of what it makes."""

    left: str
    right: str
    result: str


@dataclass(frozen=True, repr=False)
class Plan(Viewable):
    """A tree of merges. Each input travels to its merge's host, and the last result to the root.

    Get one from `plan` or `read_plan`, which check and price it.

    Example:
        >>> import aggplan
        >>> topology = aggplan.read_topology("topologies/three-racks.yaml")
        >>> plan = aggplan.plan(topology, [("h05", 30), ("h06", 20)], "h01", "max", "cost")
        >>> [(transfer.source, transfer.target) for transfer in plan.transfers]
        [('h06', 'h05'), ('h05', 'h01')]
    """

    topology: Topology
    root: str
    chunks: tuple[Chunk, ...]
    merges: tuple[Merge, ...]
    """In dependency order."""
    cost: float
    size_model: str | None = None
    algorithm: str | None = None
    objective: str | None = None
    engine: str | None = None
    """The engine whose stages the planner counted."""
    problem_class: str | None = None
    """The instance and its size model in the paper's taxonomy."""
    guarantee: str | None = None
    """What is proven of this plan's cost, for this input."""
    lower_bound: float | None = None
    """No plan for this input costs less."""
    unplanned_cost: float = field(default=0.0, compare=False)
    """The cost of sending every chunk straight to the root."""
    notes: tuple[str, ...] = ()
    """What the planner assumed or decided, a sentence each."""

    @cached_property
    def parts(self) -> Mapping[str, Chunk | Merge]:
        """Every chunk and merge, by id."""
        return {part.id: part for group in (self.chunks, self.merges) for part in group}

    @property
    def result(self) -> Chunk | Merge | None:
        """What travels to the root at the end. None if there are no chunks."""
        parts = self.merges or self.chunks
        return parts[-1] if parts else None

    @property
    def gap(self) -> float | None:
        """How far the cost lies above the lower bound, as a share of the cost."""
        if self.lower_bound is None:
            return None
        return max(0.0, 1 - self.lower_bound / self.cost) if self.cost else 0.0

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule.of(self.root, self.chunks, self.merges)

    @cached_property
    def transfers(self) -> tuple[Transfer, ...]:
        """Everything that crosses the network, in dependency order."""
        return tuple(Transfer(part.id, part.host, to, part.size) for part, to in self._trips())

    @cached_property
    def cross_rack_bytes(self) -> float:
        """The size of all transfers between racks, each counted once."""
        rack_of = self.topology.rack_of
        return sum(part.size for part, to in self._trips() if rack_of(part.host) != rack_of(to))

    def _trips(self) -> Iterator[tuple[Chunk | Merge, str]]:
        for merge in self.merges:
            for part in map(self.parts.__getitem__, merge.inputs):
                if part.host != merge.host:
                    yield part, merge.host
        if self.result is not None and self.result.host != self.root:
            yield self.result, self.root

    def operations(self) -> Iterator[Move | Aggr]:
        """The plan as the paper writes it: moves, and merges of two chunks at a time."""
        for merge in self.merges:
            away = (name for name in merge.inputs if self.parts[name].host != merge.host)
            yield from (Move(name, merge.host) for name in away)
            held, *others = merge.inputs
            for step, name in enumerate(others, start=1):
                made = merge.id if step == len(others) else f"{merge.id}.{step}"
                yield Aggr(held, name, made)
                held = made
        if self.result is not None and self.result.host != self.root:
            yield Move(self.result.id, self.root)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which `read_plan` reads back."""
        head = {
            "format": PLAN_FORMAT,
            "root": self.root,
            "size_model": self.size_model,
            "algorithm": self.algorithm,
            "objective": self.objective,
            "engine": self.engine,
            "cost": self.cost,
            "problem_class": self.problem_class,
            "guarantee": self.guarantee,
            "lower_bound": self.lower_bound,
            "notes": list(self.notes) or None,
            "added_hosts": [host._asdict() for host in self.topology.added] or None,
        }
        return {
            **{key: value for key, value in head.items() if value is not None},
            "chunks": [chunk._asdict() for chunk in self.chunks],
            "merges": [merge.to_dict() for merge in self.merges],
        }

    def __repr__(self) -> str:
        counts = f"{len(self.chunks)} chunks, {len(self.merges)} merges"
        return f"<Plan by {self.algorithm or 'hand'}: {counts}, cost {self.cost:g}>"
