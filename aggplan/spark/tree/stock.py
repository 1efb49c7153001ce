"""Spark's own tree: its shape, and a way to run it."""

from itertools import chain
from typing import Any

from pyspark import RDD

from ...planners.baselines import SPARK_DEFAULT_DEPTH, spark_group_counts
from ...runtime.spark.partials import Combine

# Taken before `planned()` can replace it.
_tree_aggregate: Any = RDD.treeAggregate


def stock_groups(partitions: int, depth: float | None) -> list[list[int]]:
    """The partitions behind each partial that stock Spark sends to the driver, in its order."""
    groups = [[index] for index in range(partitions)]
    for count in spark_group_counts(partitions, depth or SPARK_DEFAULT_DEPTH):
        groups = [list(chain.from_iterable(groups[first::count])) for first in range(count)]
    return groups


def stock_tree(partials: RDD, combine: Combine, depth: float | None) -> list[Any]:
    """Each partition holds one list, with its partial result or with nothing."""

    def merge(left: list[Any], right: list[Any]) -> list[Any]:
        return [combine([*left, *right])] if left and right else left or right

    return _tree_aggregate(partials, [], merge, merge, depth or SPARK_DEFAULT_DEPTH)
