"""Running the sides of a comparison in turn, and printing what they measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, NamedTuple

from aggplan import Topology
from aggplan.model.units import parse_bandwidth
from benchmarks.lab import LabError, Traffic

from .cluster import SparkCluster
from .driver import Driver
from .workloads import Side, timed


class Run(NamedTuple):
    seconds: float
    traffic: Traffic
    records: list[Any]

    @property
    def record(self) -> Any:
        return [record for record in self.records if record.kind != "other"][-1]


@dataclass
class Bench:
    cluster: SparkCluster
    driver: Driver
    topology: Topology
    """With the uplinks as they are shaped now."""
    repeats: int

    @property
    def aggplan(self) -> Side:
        return Side("aggplan", topology=self.topology)

    def shape(self, uplinks: str | None) -> None:
        """With None, nothing is shaped, and the topology says that uplinks carry 10 Gbps."""
        if uplinks is None:
            self.cluster.lab.unshape()
        else:
            self.cluster.lab.shape(uplinks)
        speed = parse_bandwidth(uplinks or "10Gbps")
        links = tuple(
            link._replace(bandwidth=speed) if tier == "rack" else link
            for link, tier in zip(self.topology.links, self.topology.tiers, strict=True)
        )
        self.topology = replace(self.topology, links=links)

    def measure(
        self, sides: Sequence[Side], workload: Callable[..., Any], *options: Any, repeats: int = 0
    ) -> dict[Side, list[Run]]:
        """Each side in turn, and another first in each round. All must give the same answer."""
        runs: dict[Side, list[Run]] = {side: [] for side in sides}
        answers = set()
        for turn in range(repeats or self.repeats):
            for side in (*sides[turn % len(sides) :], *sides[: turn % len(sides)]):
                before = self.cluster.lab.traffic()
                seconds, answer, records = self.driver.call(timed, workload, side, *options)
                runs[side].append(Run(seconds, self.cluster.lab.traffic() - before, records))
                answers.add(answer)
        if len(answers) > 1:
            raise LabError(f"{workload.__name__} gave different answers: {answers}")
        return runs


def seconds_of(runs: Sequence[Run]) -> float:
    return median(run.seconds for run in runs)


def show(title: str, results: dict[Side, list[Run]]) -> None:
    """Medians, and how many times as long as aggplan each side took."""
    ours = next(runs for side, runs in results.items() if side.kind == "aggplan")
    print(f"\n{title}")
    print(f"  {'':20}{'runs':>5}{'seconds':>9}{'range':>15}{'MB across':>11}{'time':>8}")
    for side, runs in results.items():
        times = sorted(run.seconds for run in runs)
        spread = f"{times[0]:.2f}-{times[-1]:.2f}"
        crossed = median(run.traffic.cross_rack for run in runs) / 1e6
        ratio = seconds_of(runs) / seconds_of(ours)
        row = f"{len(runs):5}{seconds_of(runs):9.2f}{spread:>15}{crossed:11.2f}{ratio:7.2f}x"
        print(f"  {side!s:20}{row}")
    told = (
        sum(r.cross_rack_bytes or 0 for r in run.records) / max(run.traffic.cross_rack, 1)
        for run in ours
    )
    print("  the records' bytes over the links':", *(f"{share:.2f}" for share in told))
    placed = sum(run.record.placed for run in ours) / len(ours)
    shapes = "; ".join(dict.fromkeys(map(_shape_of, ours[-1].records)))
    print(f"  {placed:.0%} placed as planned; {shapes}", flush=True)


def _shape_of(record: Any) -> str:
    if record.plan is None:
        added = [
            f"{n.tier}: {n.placed} of {n.tasks} placed, {n.seconds:.2f} s" for n in record.levels
        ]
        return f"{record.reason} Added stages took {record.seconds:.2f} s {added}"
    levels = [len(level) for level in record.plan.schedule.levels]
    return f"merges by level {levels}, {record.jobs} job(s) a call"
