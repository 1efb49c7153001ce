"""`planned()` in a session: what it leaves alone, and what it leaves behind."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from operator import add
from pathlib import Path

import pyspark
import pytest
from aggplan.spark.shuffle import combining
from pyspark.sql import functions as F

from aggplan import InputError
from aggplan.spark import last_run, planned
from aggplan.spark.backend.jvm import Jvm
from aggplan.spark.backend.shuffles import compiling, extension

from .running import forced, rows

EXPECTED = ["Row(k=0, count=30)", "Row(k=1, count=30)"]


def counts(spark):
    return rows(spark.range(0, 60, 1, 6).groupBy((F.col("id") % 2).alias("k")).count())


def strategies(spark):
    return spark._jsparkSession.experimental().extraStrategies().mkString(",")


def test_blocks_nest_keep_other_strategies_and_leave_nothing(spark, sc):
    own = spark.newSession()
    theirs = own._jsparkSession.sessionState().planner().SpecialLimits()
    experimental = own._jsparkSession.experimental()
    getattr(experimental, "extraStrategies_$eq")(sc._jvm.PythonUtils.toSeq([theirs]))
    before = strategies(own)
    with pytest.raises(ZeroDivisionError), forced("host"):
        with forced("rack"):
            assert counts(own) == EXPECTED
            assert strategies(own).startswith(f"{before},")
        assert last_run().levels[0].tier == "rack"
        assert counts(own) == EXPECTED
        assert last_run().levels[0].tier == "host"
        raise ZeroDivisionError
    assert (strategies(own), strategies(spark)) == (before, "")
    assert sc.getLocalProperty("aggplan.block") is sc.getLocalProperty("callSite.short") is None


def test_other_threads_are_not_affected(spark):
    def in_a_block():
        with planned(levels=["host"]):
            return counts(spark), last_run().levels[0].tier

    with forced() as records, ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: (counts(spark), last_run())).result() == (EXPECTED, None)
        assert pool.submit(in_a_block).result() == (EXPECTED, "host")
        assert counts(spark) == EXPECTED
    assert [each.levels[0].tier for each in records] == ["host", "rack"]


def test_without_adaptive_execution_a_query_runs_as_stock(spark):
    spark.conf.set("spark.sql.adaptive.enabled", False)
    with forced() as records:
        assert counts(spark) == EXPECTED
    [record] = records
    assert not record.planned and "spark.sql.adaptive.enabled" in record.reason


def test_an_aggregate_that_aggplan_does_not_know_runs_as_stock(spark):
    times = spark.range(0, 6, 1, 3).selectExpr("0 k", "timestamp_seconds(id * id) at")
    with forced() as records:
        sessions = times.groupBy("k", F.session_window("at", "4 seconds")).count().collect()
    assert sorted(row["count"] for row in sessions) == [1, 1, 1, 3]
    [record] = records
    assert not record.planned and "MergingSessions" in record.reason


def test_a_stream_runs_as_stock(spark, tmp_path):
    (tmp_path / "words").write_text("a\nb\na\n")
    spark.conf.set("spark.sql.shuffle.partitions", 1)
    with forced() as records:
        words = spark.readStream.text(str(tmp_path)).groupBy("value").count()
        writer = words.writeStream.format("memory").queryName("streamed").outputMode("complete")
        writer.trigger(availableNow=True).start().awaitTermination()
    assert dict(spark.table("streamed").collect()) == {"a": 2, "b": 1}
    [record] = records
    assert not record.planned and "streaming" in record.reason


def test_spark_connect_runs_as_stock(monkeypatch):
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    with planned():
        assert "Spark Connect" in last_run().reason


@pytest.mark.parametrize("cause", ["does not know Spark", "lacks a private API"])
def test_a_spark_that_differs_runs_as_stock(spark, sc, monkeypatch, cause):
    def renamed(bridge, folder):
        paths = sources(bridge, folder)
        for path in paths:
            path.write_text(path.read_text().replace("submitMapStage", "noSuchMethod"))
        return paths

    sources = compiling._sources
    monkeypatch.setitem(vars(sc), "_aggplan_jvm", Jvm(sc))
    monkeypatch.delitem(vars(sc._gateway), "_aggplan_classes", raising=False)
    monkeypatch.setattr(compiling, "_sources", renamed)
    if "know" in cause:
        monkeypatch.setattr(extension, "KNOWN_VERSIONS", ((1, 0), (2, 0)))
    with pytest.warns(RuntimeWarning, match=cause), forced() as records:
        assert counts(spark) == EXPECTED
        assert sc.parallelize([(1, 2)] * 2, 1).reduceByKey(add).collect() == [(1, 4)]
    assert [(each.planned, cause in each.reason) for each in records] == [(False, True)] * 2


def test_a_fault_in_aggplan_fails_no_query(spark, monkeypatch):
    monkeypatch.setattr(combining, "_sampled_range", lambda sizes: 1 / 0)
    with forced() as records:
        assert counts(spark) == EXPECTED
    assert not records[0].planned and "division by zero" in records[0].reason


@pytest.mark.parametrize("kind", ["sql", "keyed"])
def test_an_added_stage_has_a_description_and_the_users_line_and_can_be_cancelled(
    spark, sc, monkeypatch, kind
):
    def descriptions():
        jobs = map(store.job, sc.statusTracker().getJobIdsForGroup(kind))
        return {job.description().get(): job for job in jobs}

    def hold_both_cores_then_check(*arguments):
        check(*arguments)
        pool.submit(sc.parallelize(range(2), 2).foreach, lambda _: time.sleep(2))
        while not sc.statusTracker().getActiveStageIds():
            time.sleep(0.01)
        pool.submit(cancel)

    def cancel():
        deadline = time.monotonic() + 30
        while "aggplan: combine in 2 racks" not in descriptions() and time.monotonic() < deadline:
            time.sleep(0.01)
        sc.cancelJobGroup(kind)

    store, check = sc._jsc.sc().statusStore(), combining.check_each_block_is_read_once
    monkeypatch.setattr(combining, "check_each_block_is_read_once", hold_both_cores_then_check)
    pairs = sc.parallelize([(1, 1)] * 4, 4)
    with ThreadPoolExecutor(2) as pool, forced(), pytest.raises(Exception, match="cancelled"):
        sc.setJobGroup(kind, "mine")
        counts(spark) if kind == "sql" else pairs.reduceByKey(add, 1).collect()
    assert sc.getLocalProperty("spark.job.description") == "mine"
    sc._jsc.clearJobGroup()
    assert descriptions().keys() == {"mine", "aggplan: sample keys", "aggplan: combine in 2 racks"}
    assert all(str(Path(__file__).parent) in job.name() for job in descriptions().values())


def test_an_unknown_level_is_refused():
    with pytest.raises(InputError, match='Did you mean "rack"'), planned(levels=["racks"]):
        pass


PROGRAM = """
from pyspark.sql import SparkSession
from aggplan.spark import last_run, planned
with planned(levels=["host"]):
    spark = SparkSession.builder.config("spark.ui.enabled", False).getOrCreate()
    spark.sql(f"add jar {__file__}.jar")
    print(spark.sql("select sum(id) from range(0, 9, 1, 3)").first()[0], last_run().planned)
"""


@pytest.mark.slow
def test_a_session_made_in_the_block_is_planned_and_the_program_exits_without_stopping_it(tmp_path):
    (program := tmp_path / "job.py").write_text(PROGRAM)
    (tmp_path / "job.py.jar").write_bytes(b"PK\5\6" + bytes(18))
    home = Path(pyspark.__file__).parent
    command = ["env", f"PYSPARK_PYTHON={sys.executable}", f"SPARK_HOME={home}"]
    command += [home / "bin/spark-submit", "--master", "local[2]", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=tmp_path)
    assert (done.returncode, "36 True" in done.stdout) == (0, True), done.stderr[-2000:]
