"""Random programs give stock's results, on several executors whose tasks fail now and then."""

import random
from operator import add

import pytest
from pyspark.sql import functions as F

from aggplan.spark import planned
from tests.loopback import TOPOLOGY, flaky_tasks

from .running import ALL_MOVES, as_stock, moves_in, recorded, rows

pytestmark = [pytest.mark.cluster, pytest.mark.filterwarnings("ignore:aggplan met no")]

BATCH = 20
SEEDED = ["floor(rand(7) * 1000)", "monotonically_increasing_id() % 9973", "spark_partition_id()"]


class Program:
    """Each step takes a DataFrame of the whole numbers k and v, and gives another."""

    def __init__(self, spark, seed, folder):
        self._spark, self._rng, self._folder = spark, random.Random(seed), folder
        self._cached, self.steps = [], []

    def run(self):
        """Gives the result, and how many files were written."""
        frame = self._table(3000, 6, 700)
        shuffling = [self._aggregate, self._aggregate, self._join, self._join, self._reduce_by_key]
        others = [self._sample, self._seeded, self._seeded, self._cache, self._by_partition]
        steps = self._rng.choices(shuffling, k=self._rng.randint(1, 2))
        steps.insert(self._rng.choice([0, 1, 2, 2]), self._rng.choice([*others, lambda same: same]))
        end = self._rng.choice(
            [*[self._collect] * 3, self._write, self._split, self._glom, self._tree]
        )
        self.steps = [step.__name__ for step in (*steps, end)]
        try:
            for step in steps:
                frame = step(frame)
            return end(frame)
        finally:
            for cached in self._cached:
                cached.unpersist(blocking=True)

    def _table(self, count, partitions, keys):
        ids = self._spark.range(0, count, 1, partitions)
        return ids.selectExpr(f"pmod(xxhash64(id), {keys}) k", "id % 97 v")

    def _aggregate(self, frame):
        function = self._rng.choice([F.sum, F.max, F.count, F.count_distinct])
        key = self._rng.choice([F.col("k"), F.col("k") % 300])
        return frame.groupBy(key.alias("k")).agg(function("v").alias("v"))

    def _join(self, frame):
        other = self._table(300, 3, 400).withColumnRenamed("v", "w")
        kind = self._rng.choice(["inner", "inner", "left", "right", "left_semi", "left_anti"])
        joined = frame.join(other.hint(self._rng.choice(["merge", "shuffle_hash"])), "k", kind)
        return joined if "_" in kind else joined.selectExpr("k", "nvl(v, 1) + nvl(w, 2) v")

    def _reduce_by_key(self, frame):
        return frame.rdd.map(tuple).reduceByKey(add, 3).toDF("k long, v long")

    def _sample(self, frame):
        return _in_order(frame).sample(fraction=0.7, seed=5)

    def _seeded(self, frame):
        value = self._rng.choice(SEEDED)
        return _in_order(frame).selectExpr("k", f"v + {value} v")

    def _cache(self, frame):
        if self._rng.random() < 0.3:
            return frame.localCheckpoint()
        self._cached.append(frame.cache())
        return frame

    def _by_partition(self, frame):
        numbered = frame.rdd.mapPartitionsWithIndex(lambda n, part: ((k, v + n) for k, v in part))
        return numbered.toDF("k long, v long")

    def _collect(self, frame):
        return rows(frame), 0

    def _write(self, frame):
        frame.write.mode("overwrite").csv(str(self._folder))
        files = list(self._folder.glob("part-*"))
        return sorted(line for file in files for line in file.read_text().split()), len(files)

    def _split(self, frame):
        return [rows(half) for half in frame.randomSplit([0.8, 0.2], seed=42)], 0

    def _glom(self, frame):
        return [sorted(part) for part in frame.rdd.glom().collect()], 0

    def _tree(self, frame):
        return frame.rdd.treeAggregate(0, lambda total, row: total + row.k * row.v, add), 0


def _in_order(frame):
    """Spark leaves the order of a partition's rows open, but not which rows it has."""
    return frame.sortWithinPartitions("k", "v")


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(BATCH, 500, BATCH))]
)
def test_random_programs_give_stocks_results(spark, tmp_path, first):
    acted = 0
    for seed in range(first, first + BATCH):
        with as_stock(spark), flaky_tasks(spark, seed):
            expected, stocks_files = Program(spark, seed, tmp_path / "out").run()
        program = Program(spark, seed, tmp_path / "out")
        settings = {"force": ALL_MOVES} if seed % 2 else {"minSaving": "0"}
        with (
            recorded(spark, **settings) as records,
            planned(TOPOLOGY, objective="cost"),
            flaky_tasks(spark, seed),
        ):
            result, files = program.run()
        assert result == expected, (seed, program.steps)
        assert stocks_files / 2 <= files <= stocks_files * 2, (seed, program.steps)
        acted += bool(moves_in(records))
    print(f"{acted} of {BATCH} programs were planned")
    assert acted > BATCH / 2
