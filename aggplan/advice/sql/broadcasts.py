"""The size of a SQL broadcast on the wire. A log has only its size in memory, in whole pages."""

from typing import NamedTuple

from ...formats.sizes.spark.operators import Operator, StageRun
from .plans import descend, rows_of

_METRICS_OF_A_TASK = 2000
# What the table adds to each compressed row. docs/benchmarks/advice.md has the measurements.
_AS_ARRAY, _AS_HASH_TABLE = 4.5, 12.5
_PAGE = 4096


class Broadcast(NamedTuple):
    collecting: StageRun
    """The stage that took its rows to the driver."""
    size: float


def logged_broadcast(exchange: Operator) -> Broadcast | None:
    """It is its rows, compressed as they came to the driver, and a table that finds them by key."""
    runs = (run for below in descend(exchange) for run in below.runs if not run.wrote.written)
    if not (collecting := next(runs, None)):
        return None
    compressed = max(collecting.result_bytes - _METRICS_OF_A_TASK * collecting.tasks, 0)
    # Whole numbers that lie close together index an array, which is no whole number of pages.
    of_a_row = _AS_ARRAY if exchange.counts.get("size", 0) % _PAGE else _AS_HASH_TABLE
    return Broadcast(collecting, compressed + rows_of(exchange) * of_a_row)
