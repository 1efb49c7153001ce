"""The records that aggplan's extension left in the log of a planned run."""

import json
from typing import Any, NamedTuple

from ..map_outputs import Application, count, name

RECORD_EVENT = "org.apache.spark.sql.aggplan.Recorded"


class Sent(NamedTuple):
    """Bytes across each kind of boundary, and their price."""

    racks: float
    zones: float
    dollars: float | None


class Recorded(NamedTuple):
    """One exchange."""

    application: Application
    query: int | None
    kind: str
    call_site: str
    planned: bool
    measured: Sent | None
    """None for a broadcast that was left alone, and where the hosts' places were unknown."""
    stock: Sent
    """Modelled."""
    rack_noun: str


def read_record(application: Application, line: str) -> Recorded:
    record = json.loads(line)
    query = record.get("query")
    return Recorded(
        application,
        None if query is None else count(query),
        name(record["kind"]),
        str(record.get("call_site") or ""),
        bool(record["planned"]),
        None if record.get("cross_rack_bytes") is None else _sent(record, ""),
        _sent(record, "stock_"),
        str(record.get("rack_noun", "rack")),
    )


def _sent(record: dict[str, Any], prefix: str) -> Sent:
    racks, zones, cost = (prefix + key for key in ("cross_rack_bytes", "cross_zone_bytes", "cost"))
    return Sent(
        _amount(record, racks),
        _amount(record, racks if record.get(zones) is None else zones),
        None if record.get(cost) is None else _amount(record, cost),
    )


def _amount(record: dict[str, Any], key: str) -> float:
    if not 0 <= (amount := record.get(key) or 0) < 2**63:
        raise ValueError(f"{key} is {amount!r:.40}")
    return float(amount)
