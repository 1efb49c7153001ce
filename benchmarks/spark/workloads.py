"""What the driver runs. Functions for executors are closures, so they travel by value."""

import functools
import hashlib
import sysconfig
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from operator import add
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pyspark import RDD, SparkContext
from pyspark.sql import DataFrame

from aggplan import Topology
from aggplan.spark import planned, runs

PARTITIONS = 48
EXECUTORS = 12

Data = TypeVar("Data", RDD, DataFrame)


class Side(NamedTuple):
    """One way to run a job: "stock", "coalesce" (to a partition each) or "aggplan"."""

    kind: str
    depth: int = 2
    topology: Topology | None = None
    levels: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.kind if self.topology else f"{self.kind}, depth {self.depth}"

    def aggregate(self, rdd: RDD, zero: Any, seq_op: Any, comb_op: Any) -> Any:
        depth = {} if self.topology else {"depth": self.depth}
        with self.planning():
            return self.input(rdd).treeAggregate(zero, seq_op, comb_op, **depth)

    def planning(self) -> AbstractContextManager[None]:
        if self.topology is None:
            return nullcontext()
        return planned(self.topology, levels=self.levels)

    def input(self, data: Data) -> Data:
        return data.coalesce(EXECUTORS) if self.kind == "coalesce" else data


class Timed(NamedTuple):
    seconds: float
    answer: Any
    records: list[Any]
    """aggplan's own, on its side."""


def timed(context: SparkContext, workload: Callable[..., Any], side: Side, *options: Any) -> Timed:
    earlier = {run.number for run in runs()}
    started = time.perf_counter()
    answer = workload(context, side, *options)
    seconds = time.perf_counter() - started
    return Timed(seconds, answer, [run for run in runs() if run.number not in earlier])


def vectors(context: SparkContext, side: Side, size: int, cached: bool = False) -> str:
    """A sum of random vectors, which no codec shrinks. Integers make every order exact."""
    width = size // 8

    def add_vector(total: np.ndarray, seed: int) -> np.ndarray:
        total += np.random.default_rng(seed).bit_generator.random_raw(width)
        return total

    rdd = seeds(context, cached=cached)
    total = side.aggregate(rdd, np.zeros(width, np.uint64), add_vector, np.add)
    return hashlib.sha256(total).hexdigest()


def tiny(context: SparkContext, side: Side, partitions: int) -> int:
    return side.aggregate(context.parallelize(range(1000), partitions), 0, add, add)


def uneven_sleeps(context: SparkContext, side: Side, size: int) -> int:
    """96 maps that sleep, the first 12 for ten times as long. Each makes `size` bytes to merge."""

    def sleep(total: np.ndarray, number: int) -> np.ndarray:
        time.sleep(3 if number < EXECUTORS else 0.3)
        return total + number

    return int(side.aggregate(seeds(context, 96), np.zeros(size // 8), sleep, np.add).sum())


def word_count(context: SparkContext, side: Side) -> tuple[int, int]:
    """The words of Python's own library sources, as one dictionary."""

    def count(total: Counter[bytes], file: str) -> Counter[bytes]:
        total.update(Path(file).read_bytes().split())
        return total

    def merge(total: Counter[bytes], more: Counter[bytes]) -> Counter[bytes]:
        total.update(more)
        return total

    files = context.parallelize(library_files(), PARTITIONS)
    counts = side.aggregate(files, Counter(), count, merge)
    return len(counts), counts.total()


def keyed_sums(context: SparkContext, side: Side, keys: int, shared: bool) -> tuple[int, int]:
    """A 256-byte number per key. Every partition has the same keys, or keys of its own."""

    def pairs(seed: int) -> Iterator[tuple[int, int]]:
        noise = np.random.default_rng(seed).bytes(256 * keys)
        for key in range(keys):
            value = int.from_bytes(noise[256 * key : 256 * key + 256])
            yield key if shared else seed * keys + key, value

    with side.planning():
        sums = side.input(seeds(context).flatMap(pairs)).reduceByKey(add, 24)
    return sums.aggregate(
        (0, 0), lambda a, pair: (a[0] + 1, a[1] ^ pair[1]), lambda a, b: (a[0] + b[0], a[1] ^ b[1])
    )


def descent(context: SparkContext, side: Side, features: int, steps: int) -> float:
    """Least squares on cached batches. Each step broadcasts the weights and sums gradients."""
    batches, weights = cached_batches(context, features), np.zeros(features)
    for _ in range(steps):
        with side.planning():
            shared = context.broadcast(weights)

        def add_gradient(total: np.ndarray, batch: Any, shared: Any = shared) -> np.ndarray:
            inputs, targets = batch
            return total + (inputs @ shared.value - targets) @ inputs

        gradient = side.aggregate(batches, np.zeros(features), add_gradient, np.add)
        weights = weights - gradient / features / 2
        shared.destroy()
    return round(float(weights @ weights), 9)


def descent_step(context: SparkContext, side: Side, size: int) -> str:
    """Stock code that broadcasts random weights, and sums a vector of their size."""
    width = size // 8
    with side.planning():
        shared = context.broadcast(np.random.default_rng(0).bit_generator.random_raw(width))

    def add_vector(total: np.ndarray, seed: int) -> np.ndarray:
        return total + (shared.value ^ np.random.default_rng(seed).bit_generator.random_raw(width))

    rdd = seeds(context, cached=True)
    total = side.aggregate(rdd, np.zeros(width, np.uint64), add_vector, np.add)
    shared.destroy()
    return hashlib.sha256(total.data).hexdigest()


def prepare_caches(context: SparkContext, features: int) -> None:
    seeds(context, cached=True)
    cached_batches(context, features)
    library_files()


def seeds(context: SparkContext, partitions: int = PARTITIONS, cached: bool = False) -> RDD:
    """A number in each partition."""
    if cached:
        return _cached_seeds(context, partitions)
    return context.parallelize(range(partitions), partitions)


@functools.cache
def library_files() -> list[str]:
    """Dealt out like cards, so that partitions are about equal."""
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(str(file) for file in library.rglob("*.py") if "site-packages" not in file.parts)
    return [file for first in range(PARTITIONS) for file in files[first::PARTITIONS]]


@functools.cache
def _cached_seeds(context: SparkContext, partitions: int) -> RDD:
    return _filled(seeds(context, partitions).map(int))


@functools.cache
def cached_batches(context: SparkContext, features: int) -> RDD:
    def batch(seed: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(seed)
        return rng.normal(size=(2, features)), rng.normal(size=2)

    return _filled(seeds(context).map(batch))


def _filled(rdd: RDD) -> RDD:
    rdd.cache().count()
    return rdd
