"""python -m benchmarks.spark.many_maps: the driver's added time for a large shuffle.

The query is real, on a local master. Its maps are dealt out to 1,024 simulated hosts in 32 racks.
"""

import time
from typing import Any

from pyspark.sql import SparkSession

from aggplan import read_topology
from aggplan.spark import last_run, planned
from aggplan.spark.backend.session import spark_context

MAPS, REDUCERS = 5000, 2000


def main() -> None:
    topology = read_topology("hierarchical:fan-out=32,tiers=2")
    with spark_context("local[2]") as context:
        spark = SparkSession(context, options={"spark.sql.shuffle.partitions": str(REDUCERS)})
        keys = spark.range(0, MAPS * 200, 1, MAPS).selectExpr("id % 4000 k")
        with planned(topology, objective="cost", simulate_hosts=True):
            started = time.perf_counter()
            assert len(keys.distinct().collect()) == 4000
            whole = time.perf_counter() - started
        print(last_run())
        print(
            f"\n{MAPS:,} maps, {REDUCERS:,} reducers: the query took {whole:.1f} s. "
            f"The driver spent {_seconds_between_stages(context):.2f} s between stages."
        )


def _seconds_between_stages(context: Any) -> float:
    store, tracker = context._jsc.sc().statusStore(), context.statusTracker()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup())
    stages = map(store.lastStageAttempt, {stage for job in jobs for stage in job.stageIds})
    spans = [
        (stage.submissionTime().get().getTime(), stage.completionTime().get().getTime())
        for stage in stages
        if stage.numCompleteTasks()
    ]
    starts, ends = zip(*spans, strict=True)
    return (max(ends) - min(starts) - (sum(ends) - sum(starts))) / 1000


if __name__ == "__main__":
    main()
