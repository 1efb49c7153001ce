"""The comparisons of trees: `treeAggregate` and `treeReduce`."""

from statistics import median
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from aggplan import estimate
from aggplan.network.profiles import Profile

from . import workloads
from .bench import Bench, Run, show
from .workloads import Side

VECTOR = 4_000_000
FEATURES = 125_000
STEPS = 5
TCP_PAYLOAD = 1448 / 1514
STOCK = Side("stock")
COALESCED = [Side("coalesce", 1), Side("coalesce", 2)]


def warm_up(bench: Bench, rounds: int) -> None:
    """Start every Python worker, and let the JVMs compile the paths that the sides take."""
    bench.shape(None)
    bench.driver.call(workloads.prepare_caches, FEATURES)
    sides = [STOCK, COALESCED[-1], bench.aggplan]
    results = bench.measure(sides, workloads.vectors, VECTOR, repeats=rounds)
    print("\nWarming up on 4 MB vectors, unshaped: seconds by round")
    for side, runs in results.items():
        print(f"  {side!s:20}", *(f"{run.seconds:4.1f}" for run in runs), flush=True)


def vectors(bench: Bench) -> None:
    bench.shape("25Mbps")
    # Depth 1 cannot be the best: its 32 remote partials take 41 s to enter the driver's rack.
    depths = [Side("stock", depth) for depth in (2, 3, 4)]
    stock = bench.measure(depths, workloads.vectors, VECTOR, repeats=1)
    results = bench.measure([*COALESCED, bench.aggplan], workloads.vectors, VECTOR)
    show("4 MB vectors, 25 Mbps, input not cached", stock | results)
    _show_floor(bench, results[bench.aggplan])


def cached(bench: Bench) -> None:
    bench.shape("25Mbps")
    _settle(bench, VECTOR)
    results = bench.measure([*COALESCED, bench.aggplan], workloads.vectors, VECTOR, True)
    show("4 MB vectors, 25 Mbps, repeated calls on a cached input", results)
    _show_floor(bench, results[bench.aggplan])


def tiny(bench: Bench) -> None:
    bench.shape("25Mbps")
    for partitions, rounds in ((2, 25), (5, 10), (48, 3)):
        sides = [STOCK, bench.aggplan]
        results = bench.measure(sides, workloads.tiny, partitions, repeats=rounds * bench.repeats)
        show(f"A sum of 1,000 numbers in {partitions} partitions, 25 Mbps", results)


def words(bench: Bench) -> None:
    bench.shape("25Mbps")
    results = bench.measure([STOCK, *COALESCED, bench.aggplan], workloads.word_count)
    show("Word count of Python's library, 25 Mbps", results)


def uneven(bench: Bench) -> None:
    bench.shape("25Mbps")
    for size in (8, 100_000):
        coalesced = bench.measure([COALESCED[-1]], workloads.uneven_sleeps, size, repeats=1)
        results = bench.measure([STOCK, bench.aggplan], workloads.uneven_sleeps, size)
        title = f"96 maps of {size:,} bytes that sleep for 0.3 s, the first 12 for 3 s, 25 Mbps"
        show(title, coalesced | results)


def descent(bench: Bench) -> None:
    bench.shape("25Mbps")
    stock = bench.measure([STOCK], workloads.descent, FEATURES, STEPS, repeats=1)
    results = bench.measure([*COALESCED, bench.aggplan], workloads.descent, FEATURES, STEPS)
    show(f"{STEPS} steps of gradient descent, 1 MB of weights, 25 Mbps", stock | results)


def descent_step(bench: Bench) -> None:
    bench.shape("25Mbps")
    stock = bench.measure([STOCK, COALESCED[0]], workloads.descent_step, VECTOR, repeats=1)
    results = bench.measure([bench.aggplan], workloads.descent_step, VECTOR)
    show("One step that broadcasts 4 MB and sums 4 MB, 25 Mbps", stock | results)
    _show_floor(bench, results[bench.aggplan], vectors=2)


def unshaped(bench: Bench) -> None:
    bench.shape(None)
    sides = [STOCK, *COALESCED, bench.aggplan]
    show("4 MB vectors, unshaped, not cached", bench.measure(sides, workloads.vectors, VECTOR))
    _settle(bench, VECTOR)
    show("4 MB vectors, unshaped, cached", bench.measure(sides, workloads.vectors, VECTOR, True))


def estimates(bench: Bench) -> None:
    print("\nThe merges of 4 MB vectors: estimated and measured seconds")
    for uplinks in ("25Mbps", "100Mbps"):
        bench.shape(uplinks)
        for is_cached in (False, True):
            records = _settled_records(bench, VECTOR, is_cached)
            expected = median(record.estimated_seconds for record in records)
            measured = median(record.seconds for record in records)
            label = f"{uplinks}, {'cached' if is_cached else 'not cached'}"
            print(f"  {label:22}{expected:6.2f}{measured:6.2f}{expected / measured - 1:+7.0%}")


def calibrate(bench: Bench) -> None:
    """Fit the Spark profile, on other sizes and speeds than `estimates` is judged on."""
    records = []
    for uplinks, size in (("15Mbps", 1e6), ("50Mbps", 2e6), ("50Mbps", 6e6), ("200Mbps", 3e6)):
        bench.shape(uplinks)
        for is_cached in (False, True):
            records += _settled_records(bench, int(size), is_cached)
    profile, error = _fitted(records)
    print(f"\nFitted to {len(records)} runs, with a median error of {error:.0%}\n  {profile}")


def _fitted(records: list[Any]) -> tuple[Profile, float]:
    def profile(logs: np.ndarray) -> Profile:
        startup, speed = np.exp(logs).tolist()
        return Profile("spark", True, startup, merge_speed=speed, link_efficiency=TCP_PAYLOAD)

    def errors(logs: np.ndarray) -> np.ndarray:
        expected = [estimate(record.plan, profile(logs)).finish_time for record in records]
        return np.log(expected) - np.log([record.seconds for record in records])

    fit = least_squares(errors, np.log([0.3, 1e8]), loss="soft_l1", f_scale=0.1)
    return profile(fit.x), np.expm1(np.median(abs(fit.fun)))


def _show_floor(bench: Bench, runs: list[Run], vectors: int = 1) -> None:
    """The floor is what crosses if `vectors` enter or leave each remote rack."""
    floor = (len(bench.topology.racks) - 1) * vectors * VECTOR
    sent = ", ".join(f"{run.traffic.cross_rack / floor:.2f}" for run in runs)
    delivered = ", ".join(f"{run.traffic.cross_rack_delivered / floor:.2f}" for run in runs)
    print(f"  times the floor of {floor / 1e6:g} MB: sent {sent}; delivered {delivered}")


def _settled_records(bench: Bench, size: int, is_cached: bool) -> list[Any]:
    if is_cached:
        _settle(bench, size)
    [runs] = bench.measure([bench.aggplan], workloads.vectors, size, is_cached).values()
    return [run.record for run in runs]


def _settle(bench: Bench, size: int) -> None:
    """The first calls of a loop, in which the plan is made and checked."""
    bench.measure([bench.aggplan], workloads.vectors, size, True, repeats=2)


CASES = (
    vectors,
    cached,
    tiny,
    words,
    uneven,
    descent,
    descent_step,
    unshaped,
    estimates,
    calibrate,
)
