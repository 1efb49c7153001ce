"""Word count on Spark: python spark_word_count.py FILE... [--topology T] [--master URL]"""

from argparse import ArgumentParser
from collections import Counter

from pyspark import SparkContext

from aggplan.aggregations import WordCount, split_files
from aggplan.spark import ship_aggplan, tree_aggregate

parser = ArgumentParser(description="Count words, most frequent first.")
parser.add_argument("files", nargs="+", help="executors must see them under the same paths")
parser.add_argument("--topology")
parser.add_argument("--master")
args = parser.parse_args()


def add(total: Counter[str], counts: Counter[str]) -> Counter[str]:
    total.update(counts)
    return total


with SparkContext(args.master, "word count") as context:
    ship_aggplan(context)
    job = WordCount()
    splits = split_files(args.files, 2 * context.defaultParallelism)
    partials = context.parallelize(splits, len(splits) or 1).map(job.map)
    counts = tree_aggregate(partials, Counter[str](), add, add, topology=args.topology)

for line in job.lines(counts):
    print(line)
