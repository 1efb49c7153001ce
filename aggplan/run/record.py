"""What really happened in one aggregation, on any engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..errors import InputError
from ..model.chunk import Chunk
from ..model.merge import Merge
from ..model.plan import Plan
from ..model.topology import Topology
from ..model.views import Viewable
from ..network.estimate import estimate
from ..network.evaluator import price

RUN_FORMAT = "aggplan.run/1"
_PLAIN_FIELDS = (
    *("engine", "kind", "call_site", "planned", "reason", "simulated_hosts", "placed", "seconds"),
    *("jobs", "fused", "map_bytes", "cross_rack_bytes", "cross_host_bytes"),
    *("stock_cross_rack_bytes", "planned_cross_rack_bytes", "estimated_seconds"),
    *("rack_noun", "cost_would_save", "cost", "stock_cost"),
    *("cross_zone_bytes", "stock_cross_zone_bytes"),
    *("number", "application", "query", "shuffle", "description", "thread"),
)


class LevelRecord(NamedTuple):
    """One level of a keyed aggregation, as its tasks reported it."""

    tier: str
    tasks: int
    placed: int | None
    """How many tasks ran where they were planned. None where no host was observed."""
    read: int
    written: int
    planned_size: float | None = None
    """What the model expected the tasks to write."""
    seconds: float | None = None
    hosts: Mapping[str, int] = {}
    """How many tasks ran on each host, where the engine tells."""


@dataclass(frozen=True, repr=False)
class RunRecord(Viewable):
    """Every figure is measured, except those that are said to be modelled."""

    engine: str
    plan: Plan | None = None
    """The tree that was followed, if the aggregation has one."""
    merges: tuple[Merge, ...] = ()
    """The plan's merges in its order, each with the host, inputs and size it really had."""
    simulated_hosts: bool = False
    """Whether the hosts were only names, and everything ran on one machine."""
    seconds: float = 0.0
    """The length of the merges, without the map and the planning."""
    kind: str = "tree"
    """One of "tree", "keyed" (a shuffle by key), "sql", "join", "broadcast" and "other"."""
    call_site: str | None = None
    """The line of the program, or the step of the job."""
    planned: bool = True
    """Whether aggplan changed how it ran."""
    reason: str = ""
    levels: tuple[LevelRecord, ...] = ()
    map_bytes: int = 0
    cross_rack_bytes: float | None = None
    cross_host_bytes: float | None = None
    """Both are None where the engine does not tell."""
    stock_cross_rack_bytes: float = 0.0
    planned_cross_rack_bytes: float = 0.0
    estimated_seconds: float = 0.0
    """These three are modelled."""
    jobs: int = 1
    reused: bool = False
    """Whether the plan came from an earlier call."""
    fused: bool = False
    """Whether the maps ran in one job with the merges, by what an earlier call showed."""
    notes: tuple[str, ...] = ()
    chunks: tuple[Chunk, ...] = ()
    """The plan's chunks with the hosts and sizes they really had, where those can differ."""
    rack_noun: str = "rack"
    """It is "zone" where each rack is a whole zone."""
    cost_would_save: float = 0.0
    """Modelled: the most dollars that the objective "cost" would have saved, if none was given."""
    found_topology: Topology | None = None
    """What aggplan measured, or the racks that it found, where it was given no topology."""
    moves: tuple[str, ...] = ()
    """What aggplan did: any of "combine", "filter", "place" and "copy"."""
    cross_zone_bytes: float | None = None
    stock_cross_zone_bytes: float | None = None
    """Where there are no zones, these are the figures for racks."""
    cost: float | None = None
    stock_cost: float | None = None
    """In dollars. Both are None without prices."""
    number: int | None = None
    """Its place among the records of its Spark application."""
    application: str | None = None
    query: int | None = None
    shuffle: int | None = None
    """Spark's ids for the application, the SQL execution and stock's shuffle."""
    description: str | None = None
    """That of the job, as the program set it."""
    thread: str | None = None
    """The Python thread, and which of its calls it was."""
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """For a tree that was read from JSON, "placed" and "plan" as they stood there."""

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "RunRecord":
        """The reverse of `to_dict`. Unknown fields are ignored, and a tree gets no `Plan`."""
        if fields.get("format") != RUN_FORMAT:
            raise InputError(f'the format is {fields.get("format")!r}, and not "{RUN_FORMAT}".')
        plain = {name: fields[name] for name in _PLAIN_FIELDS if name in fields}
        plain.pop("placed", None)
        plain.setdefault("engine", "spark")
        return cls(
            stored={name: fields[name] for name in ("placed", "plan") if name in fields},
            merges=tuple(
                Merge(merge["id"], merge["host"], tuple(merge["inputs"]), merge["size"])
                for merge in fields.get("merges", ())
            ),
            levels=tuple(
                LevelRecord(**{name: level[name] for name in LevelRecord._fields if name in level})
                for level in fields.get("levels", ())
            ),
            moves=tuple(fields.get("moves", ())),
            notes=tuple(fields.get("notes", ())),
            **plain,
        )

    @property
    def tree(self) -> Plan:
        """`plan`, for code that has the record of a tree."""
        assert self.plan is not None
        return self.plan

    @property
    def placed(self) -> float | None:
        """The share of merges that ran where they were planned. None if no host was observed."""
        if self.simulated_hosts or any(level.placed is None for level in self.levels):
            return None
        if self.merges and self.plan is None:
            return self.stored.get("placed")
        parts = self.plan.parts if self.plan else {}
        hits = sum(merge.host == parts[merge.id].host for merge in self.merges)
        hits += sum(level.placed or 0 for level in self.levels)
        total = len(self.merges) + sum(level.tasks for level in self.levels)
        return hits / total if total else 1.0

    @cached_property
    def as_run(self) -> Plan:
        """The tree with the hosts, sizes and cost of the run, and without its guarantees.

        A merge that ran on a host outside the topology is counted on its planned host.
        """
        plan, find_host = self.tree, self.tree.topology.find_host
        merges = tuple(
            merge._replace(host=find_host(merge.host) or plan.parts[merge.id].host)
            for merge in self.merges
        )
        chunks = self.chunks or plan.chunks
        cost = price(plan.topology, plan.root, chunks, merges).cost
        return replace(
            plan, chunks=chunks, merges=merges, cost=cost, guarantee=None, lower_bound=None
        )

    @cached_property
    def bytes_per_tier(self) -> dict[str, float]:
        """A tree's own sizes between its own hosts, over the topology's routes."""
        return estimate(self.as_run).bytes_per_tier

    def to_dict(self) -> dict[str, Any]:
        """The record as plain JSON. A planned tree's has its plan, as it ran."""
        has_tree = self.kind == "tree" and self.planned and self.plan
        plan = self.as_run.to_dict() if has_tree else self.stored.get("plan")
        fields = {
            "format": RUN_FORMAT,
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "merges": [merge.to_dict() for merge in self.merges],
            "levels": [level._asdict() | {"hosts": dict(level.hosts)} for level in self.levels],
            "moves": list(self.moves),
            "notes": list(self.notes),
        }
        return fields if plan is None else fields | {"plan": plan}

    def __repr__(self) -> str:
        outcome = "planned" if self.planned else "stock"
        return f"<RunRecord: {self.kind} on {self.engine}, {outcome}>"
