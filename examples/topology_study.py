"""The 108 scenarios of Kouba et al., each also with planned combiners. All times are modelled.

    python examples/topology_study.py [--out FOLDER] [--quick]

Prints the tables of docs/studies/topologies.md, and writes a plot and every scenario's figures.
"""

import argparse
import csv
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from matplotlib.figure import Figure

import aggplan
from aggplan import Workload, simulate_job

BASELINE = "MapReduce"
SPECS = {
    BASELINE: "mapreduce:mappers={mappers},reducers={reducers},bandwidth=1Gbps",
    "CamCube": "camcube:side=3,hosts={hosts}",
    "Hierarchical": "hierarchical:fan-out=4,tiers=3,hosts={hosts}",
    "FatTree": "fat-tree:k=8,hosts={hosts}",
    "DCell": "dcell:k=1,hosts={hosts}",
    "BCube": "bcube:k=1,hosts={hosts}",
}
DIVISIONS = ["uniform", "linear", "step", "normal", "exponential", "pareto"]
SIZE_MODEL = "heaps:0.7"
EXPANSION = 5
EVEN_CHUNK = 1e9
"""What a mapper has for a reducer under the uniform division, at every job size."""


class Size(NamedTuple):
    mappers: int
    reducers: int
    steps: int

    @property
    def hosts(self) -> int:
        return self.mappers + self.reducers + 1

    def job(self, division: str) -> Workload:
        input_size = EVEN_CHUNK * self.mappers * self.reducers / EXPANSION
        return Workload(self.mappers, self.reducers, input_size, EXPANSION, division)


class Result(NamedTuple):
    hosts: int
    division: str
    topology: str
    seconds: float
    combined_seconds: float
    proven: bool
    combiners_dropped: bool
    """Whether the planned ones would have slowed the job."""


def provisioned(shape: aggplan.Topology, fast_hosts: Sequence[str]) -> aggplan.Topology:
    """10 Gbps between switches and at the given hosts, and 1 Gbps elsewhere."""
    hosts, links = set(shape.hosts), []
    for ends in ([link.a, link.b] for link in shape.links):
        fast = hosts.isdisjoint(ends) or any(end in fast_hosts for end in ends)
        links.append({"between": ends, "bandwidth": 10e9 if fast else 1e9})
    return aggplan.read_topology({"nodes": shape.to_dict()["nodes"], "links": links})


def build(name: str, size: Size) -> aggplan.Topology:
    """The network, with its reducers' fast links where local search finds that they help most."""
    shape = aggplan.read_topology(SPECS[name].format(hosts=size.hosts, **size._asdict()))
    if name == BASELINE:
        return shape
    source, *others = shape.hosts

    def finish(reducers: list[str]) -> float:
        network = provisioned(shape, [source, *reducers])
        return simulate_job(network, size.job("linear"), steps=1).estimate.finish_time

    rng = random.Random(0)
    best = others[:: len(others) // size.reducers][: size.reducers]
    soonest = finish(best)
    for _ in range(min(size.steps, 120)):
        moved = list(best)
        moved[rng.randrange(len(best))] = rng.choice([h for h in others if h not in best])
        if (time := finish(moved)) <= soonest:
            best, soonest = moved, time
    return provisioned(shape, [source, *best])


def scenarios(sizes: Sequence[Size], divisions: Sequence[str], effort: float) -> Iterator[Result]:
    for size in sizes:
        for name in SPECS:
            network = build(name, size)
            for division in divisions:
                run = simulate_job(network, size.job(division), steps=size.steps)
                plans = aggplan.plan_reducers(
                    network,
                    run.map_outputs,
                    run.reducers,
                    SIZE_MODEL,
                    shares=run.job.shares,
                    merge_on="data-hosts",
                    effort=effort,
                )
                combined = run.with_combiners(plans)
                times = run.estimate.finish_time, combined.finish_time
                yield Result(size.hosts, division, name, *times, run.proven, bool(combined.notes))


def table(results: list[Result], title: str, figure: Callable[[Result], float]) -> str:
    """Geometric means over the job sizes."""
    divisions = list(dict.fromkeys(result.division for result in results))
    lines = [
        f"| Topology | {' | '.join(divisions)} | all |",
        "|---|" + "--:|" * (len(divisions) + 1),
    ]
    for name in SPECS:
        own = [result for result in results if result.topology == name]
        groups = [*([r for r in own if r.division == division] for division in divisions), own]
        cells = (f"{geometric_mean(map(figure, group)):.2f}" for group in groups)
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join([title, "", *lines, ""])


def tables(results: list[Result]) -> Iterator[str]:
    seconds = {result[:3]: result.seconds for result in results}
    yield table(
        results,
        "Finish time over the MapReduce topology's:",
        lambda r: r.seconds / seconds[r.hosts, r.division, BASELINE],
    )
    yield table(
        results,
        "Finish time over the uniform division's:",
        lambda r: r.seconds / seconds[r.hosts, "uniform", r.topology],
    )
    yield table(
        results,
        f"Finish time with planned combiners ({SIZE_MODEL}) over that without:",
        lambda r: r.combined_seconds / r.seconds,
    )
    yield f"{sum(r.proven for r in results)} of {len(results)} placements are proven the best."
    yield f"In {sum(r.combiners_dropped for r in results)}, combiners would slow the job."


def plot(results: list[Result], target: Path) -> None:
    divisions = list(dict.fromkeys(result.division for result in results))
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    grid = figure.subplots(2, len(divisions), sharex=True, sharey=True, squeeze=False)
    rows = {"seconds": "no combiners", "combined_seconds": f"planned combiners, {SIZE_MODEL}"}
    for panels, (column, label) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(f"finish time, s (modelled)\n{label}")
        for panel, division in zip(panels, divisions, strict=True):
            for name, marker in zip(SPECS, ".os+^v", strict=True):
                own = [r for r in results if (r.division, r.topology) == (division, name)]
                hosts, times = [r.hosts for r in own], [getattr(r, column) for r in own]
                style = "k--" if name == BASELINE else f"{marker}-"
                panel.plot(hosts, times, style, label=name, fillstyle="none")
            panel.set(title=division, xticks=hosts)
            panel.grid(alpha=0.3)
    grid[0][0].set_ylim(bottom=0)
    figure.supxlabel("hosts", size="medium")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(target, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description="Six topologies under six workload divisions.")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder to write to")
    parser.add_argument("--quick", action="store_true", help="12 scenarios, with little search")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.quick:
        results = list(scenarios([Size(10, 3, 10)], ["uniform", "pareto"], effort=0))
    else:
        sizes = [Size(10, 3, 2500), Size(15, 4, 400), Size(20, 5, 400)]
        results = list(scenarios(sizes, DIVISIONS, effort=0.2))
    with (args.out / "topologies.csv").open("w", newline="") as file:
        rows = ([*r[:3], f"{r.seconds:.2f}", f"{r.combined_seconds:.2f}", *r[5:]] for r in results)
        csv.writer(file, lineterminator="\n").writerows([Result._fields, *rows])
    plot(results, args.out / "topologies.png")
    print(*tables(results), sep="\n")


if __name__ == "__main__":
    main()
