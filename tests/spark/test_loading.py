"""Where the extension comes from, and what happens without one."""

import os
import subprocess
import sys
import warnings
from operator import add

import pytest

from aggplan import RunError
from aggplan.extension.build import BuildError, extension_jar
from aggplan.spark import last_run, measure_topology, planned, reduce_by_key, tree_aggregate
from aggplan.spark.application import Application
from aggplan.spark.backend import jvm

WHY = "The extension does not compile against Spark 3.5.1-vendor."


@pytest.fixture
def vendors_spark(monkeypatch):
    def fail(context, notify):
        raise BuildError(WHY)

    monkeypatch.setattr(jvm, "load_extension", fail)
    monkeypatch.setattr(Application, "_latest", None)


def test_on_a_spark_that_the_jar_does_not_fit_all_runs_as_stock_and_says_why(
    spark, sc, vendors_spark
):
    rdd = sc.parallelize(range(6), 6)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        assert tree_aggregate(rdd, 1, add, add) == 21
        records = [last_run()]
        assert reduce_by_key(rdd.keyBy(bool), add, 1).collectAsMap() == {False: 0, True: 15}
        records.append(last_run())
        with planned():
            assert spark.range(6).groupBy().sum().first()[0] == 15
            records.append(last_run())
            assert len(sc.broadcast(os.urandom(300_000)).value) == 300_000
            records.append(last_run())
    assert [record.kind for record in records] == ["tree", "keyed", "sql", "broadcast"]
    assert {(record.planned, record.reason) for record in records} == {(False, WHY)}
    [message] = [str(each.message) for each in caught if each.category is RuntimeWarning]
    assert message.startswith(WHY)
    with pytest.raises(RunError, match="does not compile"):
        measure_topology(sc)


TWO_CONTEXTS = """
import sys
from pyspark import SparkContext
from pyspark.sql import SparkSession
from aggplan.spark import last_run, planned, runs

SparkContext("local").stop()
with planned(levels=["rack"], simulate_hosts=True):
    for _ in range(2):
        spark = SparkSession.builder.master("local").config("spark.jars", sys.argv[1]).getOrCreate()
        spark.range(0, 9, 1, 3).groupBy().sum().collect()
        spark.stop()
print(last_run().planned, last_run().call_site, len({run.application for run in runs()}))
"""


@pytest.mark.slow
def test_a_shipped_jar_is_not_built_again_and_records_outlive_their_contexts(tmp_path):
    environment = os.environ | {"AGGPLAN_CACHE": str(tmp_path), "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [sys.executable, "-c", TWO_CONTEXTS, extension_jar()]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert done.stdout == "True <string>:11 2\n", done.stderr[-2000:]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("spark.shuffle.push.enabled", "true", "Push-based shuffle takes map outputs away"),
        ("spark.aggplan.enabled", "false", "spark.aggplan.enabled is false"),
    ],
)
def test_a_setting_can_leave_trees_and_keyed_rdds_to_stock(sc, key, value, reason):
    rdd = sc.parallelize("abab", 4)
    sc._conf.set(key, value)
    try:
        with planned(levels=["rack"], simulate_hosts=True, algorithm="rech-mst"):
            assert rdd.treeReduce(add) == "abab"
            records = [last_run()]
            assert rdd.distinct(1).count() == 2
    finally:
        sc._conf._jconf.remove(key)
    for record in (*records, last_run()):
        assert not record.planned and record.reason.startswith(reason)
