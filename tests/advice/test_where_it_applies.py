"""No saving is promised that a run would not make, and no remedy that cannot be followed."""

import json
from pathlib import Path

import pytest

from benchmarks.made_up_logs import json_lines, spark_event, spark_log

from .samples import MB, ZONES, application, keyed, query, said, tree

LOG_START = '{"Event":"SparkListenerLogStart"}'
CELEBORN = {"spark.shuffle.manager": "org.apache.spark.shuffle.celeborn.SparkShuffleManager"}
PLUGIN = "spark.shuffle.sort.io.plugin.class"


def group_by():
    return query("HashAggregate", "HashAggregate", 1000)


def with_last_rdd(job, name):
    for event in job:
        if info := event.get("Stage Info"):
            info["RDD Info"][0]["Name"] = name
        yield event


@pytest.mark.parametrize("event", ["SparkListenerLogStart", "DBCEventLoggingListenerMetadata"])
@pytest.mark.parametrize(
    ("version", "applies"),
    [("3.2.1", False), ("3.5.0-amzn-1", True), ("4.3.2", True), ("4.4.0", False), ("5.0.0", False)],
)
def test_only_the_versions_that_aggplan_works_with(advice, event, version, applies):
    first = json.dumps({"Event": event, "Spark Version": version})
    [stage] = advice(application(group_by()).replace(LOG_START, first))["stages"]
    assert stage["applies"] == applies == bool(stage["saved_bytes"][1])
    assert applies or f"Spark {version[:3]}" in stage["reason"]


@pytest.mark.parametrize("job", [group_by, lambda: keyed("reduceByKey"), lambda: tree(0)])
@pytest.mark.parametrize(
    ("settings", "applies"),
    [
        (CELEBORN, False),
        ({"spark.shuffle.push.enabled": "TRUE"}, False),
        ({PLUGIN: "com.amazonaws.spark.shuffle.io.cloud.ChopperPlugin"}, False),
        ({PLUGIN: "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO"}, True),
        ({"spark.shuffle.manager": "sort", "spark.shuffle.service.enabled": "true"}, True),
    ],
)
def test_map_outputs_must_stay_on_their_hosts(advice, job, settings, applies):
    [stage] = advice(application(job(), **settings))["stages"]
    assert stage["applies"] == applies == bool(stage["saved_bytes"][1])
    assert applies or stage["blocked_zone_bytes"][1] >= 300 * MB


@pytest.mark.parametrize(
    ("line", "last_rdd", "applies"),
    [("<stdin>:1", "PairwiseRDD", True), ("command-17:3", "MapPartitionsRDD", False)],
    ids=["PySpark through Livy", "a notebook in Scala"],
)
def test_an_rdds_language_is_told_from_the_rdd(advice, line, last_rdd, applies):
    livy = "SparkSubmit --class org.apache.livy.rsc.driver.RSCDriverBootstrapper"
    launch = spark_event("EnvironmentUpdate", System_Properties={"sun.java.command": livy})
    job = with_last_rdd(keyed("reduceByKey", line=line), last_rdd)
    assert [stage["applies"] for stage in advice(application([launch], job))["stages"]] == [applies]


@pytest.mark.parametrize("call", ["collect at KMeans.scala:481", "distinct at Job.java:9"])
def test_sql_in_any_language_is_planned_by_settings(advice, call):
    log = application(group_by()).replace("collect at /srv/job.py:7", call)
    [site] = advice(log, "--prices aws --bandwidth zone=1Gbps")["call_sites"]
    assert site["remedy"] == (
        "aggplan settings --topology zones.yaml --bandwidth zone=1Gbps --prices aws "
        "--objective cost"
    )


def test_spark_connect_counts(advice):
    events = list(group_by())
    events[2]["Properties"] = {"spark.job.tags": "SparkConnect_OperationTag_User_a"}
    assert advice(application(events))["total"]["saved_bytes"] == [300 * MB] * 2


def test_pythons_rdds_get_a_block_that_carries_every_option(advice):
    [site] = advice(application(keyed("distinct")), "--bandwidth zone=1Gbps")["call_sites"]
    assert site["remedy"].startswith(
        'with planned(aggplan.read_topology("zones.yaml", bandwidth={"zone": "1Gbps"}), '
        'objective="cost"):'
    )


def test_bytes_that_the_log_does_not_explain_are_no_verdict(on_log):
    unexplained = keyed("javaToPython", line="NativeMethodAccessorImpl.java:0")
    assert said(on_log(application(unexplained))).startswith("aggplan cannot tell whether")
    mixed = said(on_log(application(group_by(), keyed("foreach", 1))))
    assert "It cannot tell for 400 MB of those bytes." in mixed


@pytest.mark.parametrize("writer", ["PhotonShuffleExchangeSink", "GpuColumnarExchange"])
def test_another_engines_shuffle_is_called_so(advice, writer):
    log = application(group_by()).replace('"nodeName":"Exchange"', f'"nodeName":"{writer}"')
    if "Photon" in writer:
        log = log.replace("shuffle records written", "num rows written")
    assert [stage["kind"] for stage in advice(log)["stages"]] == ["foreign"]


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("events_3_app.compact", spark_log([])),
        ("events_1_app", LOG_START + "\n"),
        (
            "eventlog",
            json_lines([{"Event": "DBCEventLoggingListenerMetadata", "Rollover Number": 2}])
            + spark_log([]),
        ),
    ],
    ids=["compacted", "never ended", "first parts missing"],
)
def test_an_incomplete_log_is_not_taken_for_a_job_with_no_shuffle(aggplan, name, log):
    Path("log").mkdir()
    Path("log", name).write_text(log)
    text = said(aggplan("advise log"))
    assert text.startswith("aggplan cannot tell") and "The log is incomplete:" in text
    assert "The log is incomplete:" in " ".join(aggplan("sizes log").err.split())


def test_a_compacted_log_with_shuffles_says_that_there_were_more(aggplan):
    Path("zones.yaml").write_text(ZONES)
    Path("events_2_app.compact").write_text(application(group_by()))
    text = said(aggplan("advise events_2_app.compact --topology zones.yaml"))
    assert "would save 300 MB" in text and "the job may have sent more" in text
