"""Advice on the log of a real Spark program that ran with `submit --observe`."""

import json
from pathlib import Path

import pytest

from tests.spark.submit.running import submit

from .samples import HOSTS

__all__ = ["submit"]

PROGRAM = """\
import numpy as np
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate()
spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
spark.conf.set("spark.sql.adaptive.coalescePartitions.enabled", False)
sc, noise = spark.sparkContext, lambda seed, n: np.random.default_rng(seed).random(n)
of = lambda n: spark.range(0, 80_000, 1, 8).selectExpr(f"xxhash64(id % {n}) k", "xxhash64(id, 1) v")
print(len(of(8000).groupBy("k").max("v").collect()))
print(len((rows := of(2000)).groupBy("k").agg({"v": "collect_list"}).collect()))
print(len(rows.join(rows.selectExpr("v w").where("w < 0"), F.expr("v = w")).collect()) > 0)
pairs = sc.range(8, numSlices=8).flatMap(lambda n: enumerate(noise(n, 8000).tolist()))
print(pairs.reduceByKey(max, 4).count())
print(pairs.map(lambda pair: pair[::-1]).reduceByKey(max, 4).count())
print(pairs.groupByKey(4).count())
for _ in range(2):
    print(len(sc.range(8, numSlices=8).map(lambda n: noise(n, 20_000)).treeReduce(np.add)))
spark.stop()
"""
SHARES = {
    "job.py:8": ("aggregation", "observed", 0.75),
    "job.py:9": ("aggregation", "observed", 0),
    "job.py:10": ("join", "rows", 0),
    "job.py:12": ("aggregation", "observed", 0.75),
    "job.py:13": ("aggregation", "observed", 0),
    "job.py:14": ("grouping", None, 0),
    "job.py:16": ("tree", "merges", 0.75),
}
"""Four maps in a zone with the same keys merge to a quarter. Lists hardly shrink."""


def on_four_hosts(log):
    """As if each task had run on the host of its number."""
    events = list(map(json.loads, log.splitlines()))
    for event in events:
        if task := event.get("Task Info"):
            task["Host"] = HOSTS[task["Index"] % 4]
        if manager := event.get("Block Manager ID"):
            manager["Host"] = HOSTS[0]
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.mark.slow
def test_an_observed_run_is_stock_and_turns_ranges_into_figures(submit, advice):
    one_file = [f"--conf=spark.eventLog.{key}=false" for key in ("compress", "rolling.enabled")]
    status, out, said = submit.run([*one_file, *submit.program(PROGRAM)], ["--observe"])
    assert status == 0
    assert " ".join(out.split()).endswith("8000 2000 True 8000 64000 8000 20000 20000")
    assert "in aggplan-logs" in said and not any(record["planned"] for record in submit.records())
    [log] = Path("aggplan-logs").glob("local-*")
    stages = advice(on_four_hosts(log.read_text()))["stages"]
    assert [stage["call_site"] for stage in stages].count("job.py:16") == 2
    assert {stage["call_site"] for stage in stages} == SHARES.keys()
    for stage in stages:
        kind, evidence, share = SHARES[stage["call_site"]]
        low, high = (size / stage["cross_rack_bytes"] for size in stage["saved_bytes"])
        assert (stage["kind"], stage["evidence"]) == (kind, evidence)
        assert low == high == pytest.approx(share, abs=0.05), stage


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("-- --conf spark.eventLog.enabled=false job.py", "event log, which is off"),
        ("-- --deploy-mode cluster job.py", "event log, which is off"),
        ("--levels rack -- job.py", "as stock"),
    ],
)
def test_a_run_that_would_observe_nothing_is_refused_before_it_starts(aggplan, line, reason):
    status, _, err = aggplan(f"submit --observe {line}")
    assert status == 2 and reason in err
