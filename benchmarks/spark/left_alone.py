"""python -m benchmarks.spark.left_alone: what the extension adds to a query that it leaves alone.

The sides take turns in one session on a local master, so all of the difference is the driver's.
"""

import time
from statistics import median

from pyspark.sql import SparkSession

from aggplan.extension.build import extension_jar
from aggplan.extension.settings import spark_settings

ROUNDS = 40
QUERY = """
    select a.id % 5, count(*) from range(0, 1000, 1, 2) a
    join range(0, 100, 1, 2) b on a.id % 100 = b.id + 1
    group by 1"""


def main() -> None:
    settings = spark_settings(str(extension_jar()), {}, {}, None)
    settings |= {"spark.sql.shuffle.partitions": "4", "spark.sql.autoBroadcastJoinThreshold": "-1"}
    spark = SparkSession.builder.master("local[2]").config(map=dict(settings)).getOrCreate()
    tracker = spark.sparkContext.statusTracker()
    seconds: dict[str, list[float]] = {"true": [], "false": []}
    for turn in range(ROUNDS):
        for enabled in sorted(seconds, reverse=turn % 2 == 1):
            spark.conf.set("spark.aggplan.enabled", enabled)
            spark.sparkContext.setJobGroup(enabled, enabled)
            started = time.perf_counter()
            spark.sql(QUERY).collect()
            seconds[enabled].append(time.perf_counter() - started)
    for enabled, runs in seconds.items():
        jobs = len(tracker.getJobIdsForGroup(enabled)) / ROUNDS
        warm = median(runs[ROUNDS // 4 :])
        print(f"enabled={enabled}: {warm * 1000:.0f} ms, {jobs:g} jobs a query")
    spark.stop()


if __name__ == "__main__":
    main()
