"""`planned()` in a session: what it leaves alone, and what it leaves behind."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import add
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import functions as F

from aggplan import InputError
from aggplan.spark import last_run, planned
from tests.extension.running import final_plan

from .running import forced, rows

EXPECTED = ["Row(k=0, count=30)", "Row(k=1, count=30)"]


def counts(spark):
    return rows(spark.range(0, 60, 1, 6).groupBy((F.col("id") % 2).alias("k")).count())


def test_blocks_nest_and_a_session_is_stock_again_afterwards(spark, sc):
    own = spark.newSession()
    with pytest.raises(ZeroDivisionError), forced("host"):
        with forced("rack"):
            assert counts(own) == EXPECTED
        assert last_run().levels[0].tier == "rack"
        assert counts(own) == EXPECTED
        assert last_run().levels[0].tier == "host"
        raise ZeroDivisionError
    assert "aggplan" not in final_plan(own.range(0, 60, 1, 6).distinct().groupBy().count())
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


@pytest.mark.parametrize("kind", ["sql", "keyed"])
def test_an_added_stage_has_a_description_and_the_users_line(spark, sc, kind):
    pairs, store = sc.parallelize([(1, 1)] * 4, 4), sc._jsc.sc().statusStore()
    with forced():
        sc.setJobGroup(kind, "mine")
        counts(spark) if kind == "sql" else pairs.reduceByKey(add, 1).collect()
    assert sc.getLocalProperty("spark.job.description") == "mine"
    sc._jsc.clearJobGroup()
    jobs = map(store.job, sc.statusTracker().getJobIdsForGroup(kind))
    names = {job.description().get(): job.name() for job in jobs}
    assert names.keys() == {"mine", "aggplan: sample keys", "aggplan: combine in 2 racks"}
    assert str(Path(__file__).parent) in names["aggplan: combine in 2 racks"]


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
