"""python -m benchmarks.kubernetes. It needs root, the lab's programs and 16 GB of memory."""

import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from aggplan.model.units import format_size
from benchmarks.lab import LabError
from benchmarks.spark.queries import write_tpch

from . import cases
from .cluster import why_unavailable


def show_tpch(scale: float) -> None:
    print(f"\n{f'TPC-H at scale {scale:g}':20}{'stock':>10}{'aggplan':>10}{'share':>7}")
    with tempfile.TemporaryDirectory() as folder:
        texts = write_tpch(tables := Path(folder), scale)
        queries = {number: texts[number] for number in cases.TPCH_QUERIES}
        with cases.spark_on_kubernetes(cases.SIX_NODES, [tables]) as spark:
            stock = cases.tpch(spark, tables, queries, planned=False)
            ours = cases.tpch(spark, tables, queries, planned=True)
    for number in queries:
        if ours[number].text != stock[number].text:
            raise LabError(f"query {number} gave other rows")
        sizes = "".join(f"{format_size(side[number].crossed):>10}" for side in (stock, ours))
        print(f"{f'query {number}':20}{sizes}{ours[number].crossed / stock[number].crossed:7.2f}")


def show_sums() -> None:
    ways = ("planned", "planned", "planned", "stock")
    print("\nA sum of vectors: the bytes over the floor, for the calls", ", ".join(ways))
    with cases.spark_on_kubernetes(cases.SIX_NODES) as spark:
        for pods in (12, 24):
            ratios = ", ".join(f"{ratio:.2f}" for ratio in cases.sums(spark, pods, ways))
            print(f"  {pods} pods: {ratios}", flush=True)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.kubernetes")
    parser.add_argument("case", nargs="?", choices=("tpch", "sums"), help="by default, both")
    parser.add_argument("--scale", type=float, default=1, help="of TPC-H")
    arguments = parser.parse_args()
    if reason := why_unavailable():
        sys.exit(reason)
    if arguments.case != "sums":
        show_tpch(arguments.scale)
    if arguments.case != "tpch":
        show_sums()


if __name__ == "__main__":
    main()
