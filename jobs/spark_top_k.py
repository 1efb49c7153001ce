"""Top-k on Spark: python spark_top_k.py FILE... --column NAME [-k K] [--topology T]"""

import sys
from argparse import ArgumentParser

from pyspark import SparkContext

from aggplan.aggregations import Ranking, TopK, split_tables
from aggplan.spark import ship_aggplan, tree_aggregate

parser = ArgumentParser(description="Print the k records with the highest scores.")
parser.add_argument("files", nargs="+", help="executors must see them under the same paths")
parser.add_argument("--column", required=True)
parser.add_argument("-k", type=int, default=10)
parser.add_argument("--by", action="append", help="a column to group by")
parser.add_argument("--lowest", action="store_true", help="the lowest score is the best")
parser.add_argument("--skip-unscored", action="store_true")
parser.add_argument("--raw-cells", action="store_true", help="write =A1, not '=A1")
parser.add_argument("--topology")
parser.add_argument("--master")
args = parser.parse_args()
job = TopK(
    args.column,
    args.k,
    args.skip_unscored,
    by=args.by,
    lowest=args.lowest,
    raw_cells=args.raw_cells,
)


def notify(notice: str) -> None:
    print(notice, file=sys.stderr)


def merge(left: Ranking, right: Ranking) -> Ranking:
    return job.merge([left, right])


with SparkContext(args.master, "top-k") as context:
    ship_aggplan(context)
    splits = split_tables(args.files, 2 * context.defaultParallelism, args.column, notify)
    partials = context.parallelize(splits, len(splits) or 1).map(job.map)
    best = tree_aggregate(partials, Ranking(), merge, merge, topology=args.topology)

for line in job.lines(best):
    print(line)
for notice in job.notices(best):
    notify(notice)
