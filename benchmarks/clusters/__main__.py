"""python -m benchmarks.clusters [CASE...]. It needs root, a JDK, Maven and 16 GB of memory."""

import sys
from argparse import ArgumentParser

from aggplan.model.units import format_bandwidth, format_size
from benchmarks.hadoop.cluster import running_cluster
from benchmarks.hadoop.spark import MODES, PROGRAMS, run_on_yarn
from benchmarks.lab import LabError, why_unavailable
from benchmarks.spark.cluster import SparkCluster
from benchmarks.spark.driver import Driver

from . import churn, finding
from .labs import HOSTS, labelled_cluster


def hosts() -> None:
    print("\n3 racks of 4 hosts")
    with labelled_cluster(HOSTS) as cluster:
        cluster.start()
        for way in finding.WAYS:
            show_way(cluster, way)


def even_links() -> None:
    print("\n3 racks of 4 hosts, unshaped")
    with labelled_cluster(HOSTS) as cluster:
        cluster.lab.unshape()
        cluster.start()
        with finding.application(cluster, "measure") as driver:
            show_measurement(cluster, driver)


def coming_and_going() -> None:
    print("\nThe workers that merge in each step of a loop. Every answer is checked.")
    with churn.churning_cluster() as cluster:
        for event, workers, merged_on in churn.loop(cluster):
            merges = "; ".join(f"{kind}: {' '.join(sorted(on))}" for kind, on in merged_on.items())
            print(f"  {event:26}{' '.join(sorted(workers)):17}{merges}", flush=True)
        print("From no executors:", churn.from_no_executors(cluster).reason)
        records, profiles = churn.with_a_profile(cluster)
        print("With resource profile 1, added stages had", profiles, [r.placed for r in records])


def yarn() -> None:
    print(f"\n{'Spark on YARN':20}{'stock':>10}{'aggplan':>10}{'share':>7}{'recorded':>10}")
    with running_cluster() as cluster:
        for program in PROGRAMS:
            for mode in MODES:
                stock, ours = (run_on_yarn(cluster, program, mode, p) for p in (False, True))
                if stock.answer != ours.answer:
                    raise LabError(f"{program} gave another answer in {mode} mode")
                sizes = "".join(f"{format_size(run.cross_rack):>10}" for run in (stock, ours))
                told = format_size(sum(each["cross_rack_bytes"] or 0 for each in ours.records))
                share = ours.cross_rack / stock.cross_rack
                print(f"{f'{program}, {mode}':20}{sizes}{share:7.0%}{told:>10}", flush=True)


def show_measurement(cluster: SparkCluster, driver: Driver) -> None:
    found = finding.measured(cluster, driver)
    speeds = ", ".join(map(format_bandwidth, found.uplinks)) or "none"
    print(f"  measuring took {found.seconds:.1f} s and {format_size(found.crossed)} across")
    print(f"    {found.finding}")
    print(f"    uplinks: {speeds}. The lab's groups: {found.has_groups_of(cluster)}", flush=True)


def show_way(cluster: SparkCluster, way: str) -> None:
    with finding.application(cluster, way) as driver:
        if way == "measure":
            show_measurement(cluster, driver)
        ratios = ", ".join(f"{run.over_floor:.2f}" for run in finding.sums(cluster, driver, way))
        print(f"  {way:12} times the floor, by call: {ratios}", flush=True)


CASES = {case.__name__: case for case in (hosts, even_links, coming_and_going, yarn)}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.clusters")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases
    if unknown := set(names) - CASES.keys():
        parser.error(f"no case {', '.join(unknown)}. Choose from: {', '.join(CASES)}")
    if reason := why_unavailable():
        sys.exit(reason)
    for name in names or CASES:
        CASES[name]()


if __name__ == "__main__":
    main()
