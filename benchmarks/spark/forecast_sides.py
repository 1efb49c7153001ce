"""Takes apart a run of `benchmarks.spark.applications`, whose sides share one event log."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from aggplan import Topology, read_topology
from aggplan.formats.sizes.spark.files import directory_events
from aggplan.formats.sizes.spark.records import RECORD_EVENT
from benchmarks.lab import Lab
from benchmarks.made_up_logs import json_lines

_TOPOLOGY = Path(__file__).parents[2] / "topologies" / "lab-3x4.yaml"
_JOB_GROUPS = {"stock": "stock", "planned": "cost"}


def write_topology(topology: Topology, file: Path) -> None:
    """A standalone cluster's log knows the lab's hosts by their addresses."""
    addresses = Lab(topology).addresses
    nodes = (
        node._replace(aliases=(addresses[node.name],)) if node.kind == "host" else node
        for node in topology.nodes
    )
    file.write_text(json.dumps(replace(topology, nodes=tuple(nodes)).to_dict()))


def write_sides(run: Path, folder: Path) -> None:
    """Each side gets a log of its own. The stock side's has no records, as without aggplan."""
    write_topology(read_topology(_TOPOLOGY), folder / "topology.json")
    figures = json.loads((run / "figures.json").read_text())
    [log] = run.glob("eventlog_v2_*")
    for side, group in _JOB_GROUPS.items():
        events = _of_group((event for _, _, event in directory_events(str(log), [])), group)
        if side == "stock":
            events = (event for event in events if event["Event"] != RECORD_EVENT)
        counters = {query: figure["crossed"] for query, figure in figures[group].items()}
        (folder / side).mkdir()
        (folder / side / "app-1").write_text(json_lines(events))
        (folder / side / "counters.json").write_text(json.dumps(counters))


def _of_group(events: Iterable[dict[str, Any]], group: str) -> Iterator[dict[str, Any]]:
    """Those of the job group's queries, and those of the whole application."""
    queries, jobs, stages = set(), set(), set()
    for event in events:
        if event.get("jobGroupId") == group and event["description"] != "warm-up":
            queries.add(event["executionId"])
        query = (event.get("Properties") or {}).get("spark.sql.execution.id", -1)
        if "Stage IDs" in event and int(query) in queries:
            jobs.add(event["Job ID"])
            stages.update(event["Stage IDs"])
        owner = json.loads(event["line"]) if "line" in event else event.get("Stage Info", event)
        kept = {"query": queries, "executionId": queries, "Job ID": jobs, "Stage ID": stages}
        if all(owner[key] in numbers for key, numbers in kept.items() if key in owner):
            yield event
