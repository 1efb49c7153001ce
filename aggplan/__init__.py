"""Plan where a job merges its partial results, so that fewer bytes cross slow links."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use: workers import this package without numpy installed.
_HOMES = {
    "AggplanError": "runtime.errors",
    "InputError": "runtime.errors",
    "RunError": "runtime.errors",
    "BestOf": "model.content_models",
    "Chunk": "model.chunk",
    "KeyOverlap": "model.content_models",
    "KeyedPlan": "model.keyed_plan",
    "Plan": "model.plan",
    "Schedule": "model.schedule",
    "Topology": "model.topology",
    "estimate": "network.estimate",
    "Workload": "network.mapreduce",
    "simulate_job": "network.mapreduce",
    "compare": "planners.comparison",
    "plan": "planners.planning",
    "plan_reducers": "planners.keyed",
    "read_chunks": "formats",
    "read_keyed_plan": "formats",
    "read_plan": "formats",
    "read_topology": "formats",
}

__all__ = [
    "AggplanError",
    "BestOf",
    "Chunk",
    "InputError",
    "KeyOverlap",
    "KeyedPlan",
    "Plan",
    "RunError",
    "Schedule",
    "Topology",
    "Workload",
    "compare",
    "estimate",
    "plan",
    "plan_reducers",
    "read_chunks",
    "read_keyed_plan",
    "read_plan",
    "read_topology",
    "simulate_job",
]

if TYPE_CHECKING:
    from .formats import read_chunks, read_keyed_plan, read_plan, read_topology
    from .model.chunk import Chunk
    from .model.content_models import BestOf, KeyOverlap
    from .model.keyed_plan import KeyedPlan
    from .model.plan import Plan
    from .model.schedule import Schedule
    from .model.topology import Topology
    from .network.estimate import estimate
    from .network.mapreduce import Workload, simulate_job
    from .planners.comparison import compare
    from .planners.keyed import plan_reducers
    from .planners.planning import plan
    from .runtime.errors import AggplanError, InputError, RunError


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
