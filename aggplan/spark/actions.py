"""The actions that stock merges on the driver, in partition order, as `planned()` runs them."""

# Evaluated, a closure's annotations would make executors import this module for its type variables.
from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pyspark import RDD
from pyspark.util import fail_on_stopiteration

from .application import Application
from .backend.call_sites import attributed_to, call_site, pyspark_caller
from .options import SparkOptions
from .record import JOURNAL
from .tree.api import folding, pairwise, reducing, run_tree
from .tree.forecast import key_sampler
from .tree.placing import TreeOptions

T = TypeVar("T")
U = TypeVar("U")

Counts = dict[int, dict[Any, int]]
"""By partition, the counts of the values that it is the first to hold, in their order there."""

# Taken before `planned()` can replace them.
_stock_reduce: Any = RDD.reduce
_stock_fold: Any = RDD.fold
_stock_aggregate: Any = RDD.aggregate

# `count`, `max`, `stats` and the like also rest on `reduce` or `fold`, with little to merge.
_PLANNED_CALLERS = (None, "top", "takeOrdered")
_NO_RECORDS = "Can not reduce() empty RDD"
_IN_ORDER = (
    "Stock merges this in partition order, and programs may rely on that. "
    "If the order does not matter, set commutative=True."
)


def planned_count_by_value(options: SparkOptions, rdd: RDD[T]) -> dict[T, int]:
    """Stock lists each value where it first occurs. So does this, whatever the tree."""

    def count(partition: int, records: Iterable[T]) -> list[Counts]:
        counts: dict[T, int] = defaultdict(int)
        for record in records:
            counts[record] += 1
        return [{partition: counts}]

    def combine(partials: Iterable[Counts]) -> Counts:
        inputs = {number: counts for partial in partials for number, counts in partial.items()}
        merged: Counts = {}
        first_holder: dict[T, dict[T, int]] = {}
        for partition in sorted(inputs):
            first_seen_here = merged[partition] = {}
            for value, number in inputs.pop(partition).items():
                counts = first_holder.setdefault(value, first_seen_here)
                counts[value] = counts.get(value, 0) + number
        return merged

    def sample(partial: Counts) -> tuple[Any, ...]:
        return sample_keys(*partial.values())

    sample_keys, tree = key_sampler(), TreeOptions(options, stock_is_flat=True)
    for merged in run_tree(rdd.mapPartitionsWithIndex(count), list, combine, tree, sample=sample):
        return defaultdict(int, (item for counts in merged.values() for item in counts.items()))
    raise ValueError(_NO_RECORDS)


def planned_reduce(options: SparkOptions, rdd: RDD[T], f: Callable[[T, T], T]) -> T:
    def in_a_tree(tree: TreeOptions) -> T:
        for result in run_tree(rdd, reducing(f), pairwise(f), tree):
            return result
        raise ValueError(_NO_RECORDS)

    return _run(options, in_a_tree, _stock_reduce, rdd, f)


def planned_fold(options: SparkOptions, rdd: RDD[T], zero: T, op: Callable[[T, T], T]) -> T:
    return _run(options, _aggregating(rdd, zero, op, op), _stock_fold, rdd, zero, op)


def planned_aggregate(
    options: SparkOptions,
    rdd: RDD[T],
    zero: U,
    seq_op: Callable[[U, T], U],
    comb_op: Callable[[U, U], U],
) -> U:
    arguments = rdd, zero, seq_op, comb_op
    return _run(options, _aggregating(*arguments), _stock_aggregate, *arguments)


def _aggregating(
    rdd: RDD[T], zero: U, seq_op: Callable[[U, T], U], comb_op: Callable[[U, U], U]
) -> Callable[[TreeOptions], U]:
    def in_a_tree(tree: TreeOptions) -> U:
        for result in run_tree(rdd, folding(zero, seq_op), pairwise(comb_op), tree):
            # Unlike `treeAggregate`, stock starts from the zero on the driver too.
            return fail_on_stopiteration(comb_op)(zero, result)
        return zero

    return in_a_tree


def _run(
    options: SparkOptions,
    in_a_tree: Callable[[TreeOptions], U],
    stock: Callable[..., U],
    rdd: RDD,
    *arguments: Any,
) -> U:
    caller = pyspark_caller()
    if caller not in _PLANNED_CALLERS:
        return stock(rdd, *arguments)
    if options.commutative:
        return in_a_tree(TreeOptions(options, stock_is_flat=True))
    JOURNAL.begin_call()
    site = call_site()._replace(function=caller or stock.__name__)
    with attributed_to(rdd.context, site):
        result = stock(rdd, *arguments)
    Application.of(rdd.context).record_as_stock("tree", site, _IN_ORDER)
    return result
