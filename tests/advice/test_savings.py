"""What `advise` makes of one log."""

import json
from pathlib import Path

import pytest

from benchmarks.made_up_logs import history_attempt, job_history, spark_job
from tests.conftest import PROJECT

from .samples import HOSTS, MAPS, MB, application, keyed, query, tree


def figures(stage):
    return stage["cross_rack_bytes"] / MB, [size / MB for size in stage["saved_bytes"]]


@pytest.mark.parametrize(
    ("job", "kind"),
    [
        (keyed("join"), "join"),
        (keyed("sortByKey"), "sort"),
        (keyed("repartition"), "repartition"),
        (keyed("groupByKey"), "grouping"),
        (keyed("somethingNew"), "unknown"),
        (keyed("reduceByKey", line="Job.scala:3"), "aggregation"),
        (query("Window", "Project", 10), "window"),
    ],
)
def test_a_shuffle_that_aggplan_leaves_alone_saves_nothing(advice, job, kind):
    [stage] = advice(application(job))["stages"]
    assert (stage["kind"], stage["applies"], figures(stage)) == (kind, False, (400, [0, 0]))


@pytest.mark.parametrize(
    ("job", "saved"),
    [
        (keyed("reduceByKey"), [0, 300]),
        # Every map has every key.
        (query("HashAggregate", "HashAggregate", 1000), [300, 300]),
        # Each zone has half of the keys, or all.
        (query("HashAggregate", "HashAggregate", 2000), [200, 300]),
        (query("HashAggregate", "HashAggregate", 8000), [0, 0]),
        (query("ObjectHashAggregate", "ObjectHashAggregate", 1000, "collect_list"), [0, 300]),
    ],
)
def test_the_range_is_as_narrow_as_the_evidence(advice, job, saved):
    [stage] = advice(application(job))["stages"]
    assert (stage["applies"], figures(stage)) == (True, (400, saved))
    assert (stage["application"], stage["stage"], stage["call_site"]) == ("app-1", 0, "job.py:7")


@pytest.mark.parametrize(("adaptive", "saved"), [("true", [300, 300]), ("false", [0, 0])])
def test_a_subquery_is_named_by_a_plan_that_comes_after_it(advice, adaptive, saved):
    start, *events = query("HashAggregate", "HashAggregate", 1000)
    bare = start | {"sparkPlanInfo": {"nodeName": "AdaptiveSparkPlan", "children": []}}
    late = start | {"Event": "SparkListenerSQLAdaptiveExecutionUpdate"}
    events[1]["Properties"] = {
        "spark.sql.execution.id": "0",
        "spark.sql.adaptive.enabled": adaptive,
    }
    [stage] = advice(application([bare, *events, late]))["stages"]
    assert (stage["kind"], figures(stage)) == ("aggregation", (400, saved))


def test_a_loop_counts_every_iteration_against_stocks_tree(advice):
    found = advice(application(*map(tree, range(3))))
    assert list(map(figures, found["stages"])) == [(500, [400, 400])] * 3
    [site] = found["call_sites"]
    assert (site["call_site"], site["shuffles"], figures(site)[0]) == ("fit.py:20", 3, 1500)


def test_a_tree_whose_results_grow_may_save_nothing_more_than_its_detours(advice):
    [stage] = advice(application(tree(0, result=400 * MB)))["stages"]
    assert figures(stage) == (800, [400, 700])


def test_the_total_in_money_for_a_month_beside_one_zone(advice):
    log = application(query("HashAggregate", "HashAggregate", 1000), keyed("join", 1))
    found = advice(log, "--prices aws --runs-per-month 30")
    a_megabyte = 0.02 * MB / 2**30
    assert found["total"]["saved_share"] == [0.375, 0.375]
    assert found["total"]["month"]["cost"] == pytest.approx(30 * 800 * a_megabyte)
    assert found["total"]["month"]["saved_cost"] == pytest.approx([30 * 300 * a_megabyte] * 2)
    assert (found["one_zone"]["saved_bytes"], found["one_zone"]["hosts_needed"]) == (800 * MB, 4)


def test_the_text_ranks_call_sites_and_says_how_to_plan_them(on_log):
    log = application(keyed("reduceByKey"), keyed("join", 1), tree(2))
    _, out, _ = on_log(log, "advise log --prices aws --runs-per-month 3000")
    said = " ".join(out.split())
    assert said.startswith("aggplan would save 400 MB to 700 MB of the 1.3 GB that crossed zones")
    assert said.index("1. fit.py:20") < said.index("2. job.py:7")
    assert 'with planned("zones.yaml", prices="aws", objective="cost"):' in said
    assert "$72.64 $22.35 to $39.12" in said


def test_a_stage_with_missing_maps_is_pointed_out(on_log):
    _, out, _ = on_log(application(keyed("distinct")).replace("Success", "TaskKilled", 1))
    assert "app-1 0: The log shows only 7 of its 8 maps." in " ".join(out.split())


def test_no_help_is_an_answer(on_log):
    status, out, _ = on_log(application(keyed("join")))
    assert status == 0 and out.startswith("aggplan would not help this job")


def test_without_a_topology_the_bytes_are_between_hosts_and_have_no_price(aggplan):
    Path("log").write_text(application(keyed("reduceByKey")))
    total = json.loads(aggplan("advise log --json --prices aws").out)["total"]
    assert (total["between"], total["cost"], figures(total)) == ("hosts", None, (600, [0, 300]))


def test_zones_are_read_from_the_hosts_names(aggplan):
    names = {host: f"{host}.us-central1-{'aabb'[n]}.c.p.internal" for n, host in enumerate(HOSTS)}
    maps = [(names[host], size) for host, size in MAPS]
    Path("log").write_text(application(spark_job(0, maps, [*names.values()], "distinct at a.py:1")))
    total = json.loads(aggplan("advise log --json --prices gcp").out)["total"]
    assert (total["between"], figures(total)) == ("zones", (400, [0, 300]))
    assert total["cost"] == pytest.approx(400 * MB * 0.01 / 2**30)


@pytest.mark.parametrize(("combined", "saved"), [(5000, [300, 300]), (0, [0, 0])])
def test_a_hadoop_job_needs_a_combiner(advice, combined, saved):
    counters = {"COMBINE_INPUT_RECORDS": combined, "COMBINE_OUTPUT_RECORDS": combined // 5}
    counters["MAP_OUTPUT_RECORDS"] = 5000
    maps = [
        history_attempt("MAP", n, host, MAP_OUTPUT_MATERIALIZED_BYTES=size, **counters)
        for n, (host, size) in enumerate(MAPS)
    ]
    reduces = [
        history_attempt("REDUCE", n, h, REDUCE_INPUT_GROUPS=250) for n, h in enumerate(HOSTS)
    ]
    [stage] = advice(job_history(maps + reduces, 8, 4))["stages"]
    assert (stage["applies"], figures(stage)) == (bool(combined), (400, saved))


def test_the_json_keeps_every_field_of_the_last_release(aggplan):
    def shared_part(found, released):
        if isinstance(released, dict):
            return {key: shared_part(found[key], value) for key, value in released.items()}
        if isinstance(released, list):
            return [shared_part(*pair) for pair in zip(found, released, strict=True)]
        return type(found) if isinstance(released, str) else found

    released = json.loads((PROJECT / "tests/formats/fixtures/released/advice-1.json").read_text())
    topology = PROJECT / "examples/data/printTopology.txt"
    options = f"--topology {topology} --prices aws --runs-per-month 720 --json"
    found = json.loads(aggplan(f"advise eventlog.jsonl {options}").out)
    del released["notes"]
    assert shared_part(found, released) == shared_part(released, released)


@pytest.mark.slow
def test_real_logs_keep_within_what_crossed(aggplan, shared_data):
    found = json.loads(aggplan(f"advise {shared_data / 'traces'} --json").out)
    assert [Path(each["log"]).name for each in found["left_out"]] == ["hraven-cut-short.jhist"]
    assert max(found["stages"], key=lambda stage: stage["map_bytes"])["kind"] == "join"
    for stage in found["stages"]:
        low, high = stage["saved_bytes"]
        assert 0 <= low <= high <= stage["cross_rack_bytes"] * stage["applies"]
