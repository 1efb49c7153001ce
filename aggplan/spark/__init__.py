"""Spark's aggregations, with partial results merged where the network is fast."""

from . import _requirement  # noqa: F401
from .api import disable, enable, planned
from .application import measure_topology
from .backend.shipping import ship_aggplan
from .broadcast import broadcast_settings
from .keyed import aggregate_by_key, combine_by_key, distinct, fold_by_key, reduce_by_key
from .options import PlanOptions
from .record import last_run, runs
from .tree.api import tree_aggregate, tree_reduce

__all__ = [
    "PlanOptions",
    "aggregate_by_key",
    "broadcast_settings",
    "combine_by_key",
    "disable",
    "distinct",
    "enable",
    "fold_by_key",
    "last_run",
    "measure_topology",
    "planned",
    "reduce_by_key",
    "runs",
    "ship_aggplan",
    "tree_aggregate",
    "tree_reduce",
]
