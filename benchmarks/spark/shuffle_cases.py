"""The comparisons of keyed aggregations: DataFrames, SQL and `reduceByKey`."""

from . import queries, workloads
from .bench import Bench, show
from .workloads import Side

STOCK, COALESCED = Side("stock"), Side("coalesce")
ROWS = 9_600_000


def warm_up(bench: Bench, rounds: int) -> None:
    """Let the JVMs compile the paths that queries take."""
    bench.shape(None)
    sides = [STOCK, COALESCED, bench.aggplan._replace(levels=("rack",))]
    bench.measure(sides, queries.group_by, "even", ROWS // 8, repeats=rounds)


def group_by(bench: Bench, keys: str = "even") -> None:
    bench.shape("25Mbps")
    results = bench.measure([STOCK, COALESCED, bench.aggplan], queries.group_by, keys, ROWS)
    show(f"GROUP BY of {ROWS:,} rows, {keys} keys, 25 Mbps", results)


def zipf(bench: Bench) -> None:
    group_by(bench, "Zipf")


def nothing_shared(bench: Bench) -> None:
    """These fill the uplinks, so their times vary most, and they get more runs."""
    bench.shape("25Mbps")
    sides, repeats = [STOCK, COALESCED, bench.aggplan], 2 * bench.repeats + 1
    results = bench.measure(sides, queries.group_by, "unique", ROWS // 4, repeats=repeats)
    show(f"GROUP BY of {ROWS // 4:,} rows, each with its own key, 25 Mbps", results)
    results = bench.measure(sides, workloads.keyed_sums, 2_000, False, repeats=repeats)
    show("reduceByKey, 2,000 keys a partition, none shared, 25 Mbps", results)


def replicated(bench: Bench) -> None:
    work = queries.group_by, "even", ROWS // 2, True
    bench.shape(None)
    bench.measure([STOCK], *work, repeats=1)
    bench.shape("25Mbps")
    results = bench.measure([STOCK, bench.aggplan], *work)
    show(f"GROUP BY of {ROWS // 2:,} rows that are cached twice, 25 Mbps", results)


def shuffle(bench: Bench) -> None:
    bench.shape(None)
    bench.measure([bench.aggplan._replace(levels=("rack",))], workloads.keyed_sums, 100, True)
    bench.shape("25Mbps")
    for keys in (10_000, 100):
        results = bench.measure([STOCK, COALESCED, bench.aggplan], workloads.keyed_sums, keys, True)
        show(f"reduceByKey, the same {keys:,} keys in each partition, 25 Mbps", results)


CASES = (group_by, zipf, replicated, shuffle, nothing_shared)
