"""Planned steps on the lab's HDFS and YARN. The last test kills a worker."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from benchmarks.hadoop.cluster import running_cluster
from benchmarks.hadoop.word_count import count_words, shared_words, topology_file, upload
from tests.conftest import PROJECT

from . import sample_jobs as jobs
from .running import (
    EXAMPLES,
    EXAMPLES_WITH_COMBINERS,
    PLANNED,
    SMALL,
    job_in,
    run,
    with_mixin,
    write_tables,
)

pytestmark = pytest.mark.hadoop
MERGED = "merged before the shuffle, on the cluster"


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture(scope="module")
def on_hdfs(cluster, texts):
    cluster.hadoop("fs", "-put", texts[0].parent, "/texts")
    return [f"hdfs:///texts/{text.name}" for text in texts]


def sample(name):
    return [jobs.__file__, "--cmdenv", f"SAMPLE_JOB={name}"]


def launch(cluster, arguments, name="", **environment):
    environment = cluster.environment | {"SAMPLE_JOB": name} | environment
    command = cluster.job_command(*arguments, "--no-check-input-paths")
    return cluster.run(command, env=environment, text=False, timeout=1200)


def lines_and_log(done):
    log = done.stderr.decode(errors="replace")
    assert done.returncode == 0, log[-5000:]
    return sorted(done.stdout.splitlines()), log


def plan_through(folder, *hosts):
    """Options that merge everything on the first host, and then again on each of the others."""
    chunks = [{"id": f"c{n}", "host": f"worker{n}", "size": 1} for n in range(1, 5)]
    inputs, merges = [chunk["id"] for chunk in chunks], []
    for host in hosts:
        merges.append({"id": f"on-{host}", "host": host, "inputs": inputs, "size": 1})
        inputs = [f"on-{host}"]
    plan = {"format": "aggplan.plan/1", "root": "master", "chunks": chunks, "merges": merges}
    (path := folder / "plan.json").write_text(json.dumps(plan))
    return ["--agg-topology", SMALL, "--agg-plan", path]


def without_javac(cluster):
    """The environment of a launcher that has Java to run, but no compiler and no cached jar."""
    (folder := cluster.home / "bare").mkdir()
    for tool in Path("/usr/bin").iterdir():
        if tool.name not in ("java", "javac"):
            (folder / tool.name).symlink_to(tool)
    (folder / "java").symlink_to(shutil.which("java"))
    path = os.pathsep.join([str(cluster.home / "bin"), str(folder)])
    return {"PATH": path, "JAVA_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}


@pytest.fixture(scope="class")
def runs(cluster):
    """`count_words` checks the counts. Without a file, the topology is the cluster's."""
    text = upload(cluster, "shared", shared_words())
    stock = count_words(cluster, text, ["--agg-topology", SMALL])
    planned = count_words(cluster, text, ["--agg-objective", "cost", "--agg-split-size", "8MB"])
    return stock, planned


class TestWordCount:
    def test_on_fast_links_it_runs_as_stock_and_says_why(self, runs):
        stock, _ = runs
        assert re.search(r"Step 1 runs as stock: the model gives .* an added job", stock.log)
        assert stock.log.count("Running job:") == 1

    def test_at_most_half_the_bytes_cross_racks(self, runs):
        stock, planned = runs
        assert planned.cross_rack <= stock.cross_rack / 2

    def test_merges_run_on_their_planned_hosts(self, runs):
        _, planned = runs
        assert planned.placed >= 0.9 * planned.merges
        assert planned.levels[-1].merges == 4, "each rack's merge is split across its two hosts"

    def test_the_output_is_replicated_and_nothing_else_is_left(self, cluster, runs):
        _, planned = runs
        assert cluster.hadoop("fs", "-stat", "%r", f"{planned.output}/part-*").split() == ["3"] * 4
        assert "mr_word_count" not in cluster.hadoop("fs", "-ls", "-R", "/user")


@pytest.fixture(scope="class")
def started(cluster, texts, on_hdfs, tmp_path_factory):
    """For each case, its stock run on one machine and its planned run on the cluster.

    A small job mostly waits for heartbeats, so several run at once.
    """
    folder = tmp_path_factory.mktemp("jobs")
    tables = [*write_tables(folder, 2), "--column", "score"]
    (stop_words := folder / "stop.txt").write_text("of a")
    options = ["--stop-words", stop_words, "--longest", "4"]
    few, files = texts[:2], on_hdfs[:2]
    # However few the maps, and wherever they run, this plan has them merge.
    planned = plan_through(folder, "worker1")
    slow = ["--agg-topology", topology_file(cluster, "8bps")]
    cases = {}
    with ThreadPoolExecutor(3) as pool:

        def start(case, stock, *arguments, **environment):
            cases[case] = stock, pool.submit(launch, cluster, arguments, **environment)

        def start_sample(name, stock, *arguments, **environment):
            start(name, stock, *sample(name), *arguments, name=name, **environment)

        for name in EXAMPLES_WITH_COMBINERS:
            stock = partial(run, job_in(EXAMPLES / f"{name}.py"), *few, runner="local")
            start(name, stock, with_mixin(name, folder), *files, *planned)
        stock = partial(run, jobs.Everything, *few, *options)
        start_sample("Everything", stock, *files, *options, *planned)
        stock = partial(run, jobs.SortedRawValues, *few)
        start_sample("SortedRawValues", stock, *files, *PLANNED, **without_javac(cluster))
        start_sample("SlowAsStock", partial(run, jobs.Count, *texts[:3]), *on_hdfs[:3], *slow)
        for name in ("mr_top_k", "mr_choose_best"):
            script = PROJECT / "jobs" / f"{name}.py"
            start(name, partial(run, job_in(script), *tables), script, *tables, *planned)
        yield cases


class TestJobs:
    @pytest.mark.parametrize(
        "case",
        [*EXAMPLES_WITH_COMBINERS, "Everything", "SlowAsStock", "mr_top_k", "mr_choose_best"],
    )
    def test_planned_output_is_stock_output(self, started, case):
        stock, planned = started[case]
        lines, log = lines_and_log(planned.result())
        # Hadoop ends a line that has no tab with one.
        assert [line.rstrip(b"\t") for line in lines] == stock().lines != []
        assert f"Step 1 {MERGED}" in log, log[-5000:]

    def test_counters_are_those_of_one_job(self, started):
        stock, planned = started["Everything"]
        first_step = lines_and_log(planned.result())[1].partition("Running step 2")[0]
        for name, count in [*stock().counters[0]["sample"].items(), ("Map input records", 40)]:
            assert f"\t{name}={count}\n" in first_step

    def test_without_a_compiler_hadoops_own_splits_merge_and_add_no_tab(self, started):
        stock, planned = started["SortedRawValues"]
        lines, log = lines_and_log(planned.result())
        assert "there is no javac" in log
        assert MERGED in log, log[-5000:]
        # With SORT_VALUES, Hadoop itself gives a reducer each value with one tab after it.
        assert [line.replace(b'\\t"', b'"') for line in lines] == stock().lines

    def test_on_slow_links_the_stock_job_is_stopped_and_planned(self, started):
        _, log = lines_and_log(started["SlowAsStock"][1].result())
        assert "Stopping the stock job to plan it" in log


def test_an_output_folder_that_exists_is_left_alone(cluster, on_hdfs):
    arguments = [*sample("Count"), on_hdfs[0], "--output-dir", "hdfs:///texts", *PLANNED]
    done = launch(cluster, arguments, "Count")
    assert done.returncode == 1
    assert b"exists already" in done.stderr
    assert cluster.hadoop("fs", "-ls", "/texts").count(".txt") == len(on_hdfs)


def test_yarn_tells_the_racks_when_hdfs_will_not(cluster):
    script = "from aggplan.mrjob.cluster_topology import ask_cluster as ask; t = ask(['hadoop'])"
    script += "; print(t.name, sorted(map(sorted, t.racks.values())))"
    (folder := cluster.home / "refusing").mkdir()
    for name in ("hadoop", "hdfs"):
        (folder / name).symlink_to(shutil.which("false"))
    environment = cluster.environment | {"PATH": f"{folder}:{os.environ['PATH']}"}
    done = cluster.run([sys.executable, "-c", script], env=environment)
    racks = [["worker1", "worker2"], ["worker3", "worker4"]]
    assert done.stdout == f"http://master:8088/ws/v1/cluster/nodes {racks}\n", done.stderr


def test_a_worker_killed_between_two_levels_costs_only_time(cluster, texts, on_hdfs, tmp_path):
    log, victim = "", None
    options = [*plan_through(tmp_path, "worker3", "worker1"), "--cleanup", "NONE"]
    command = cluster.job_command(*sample("Count"), *on_hdfs[:2], *options)
    with (output := tmp_path / "output").open("wb") as file:
        environment = cluster.environment | {"SAMPLE_JOB": "Count"}
        job = cluster.lab.start(
            "master", command, env=environment, stdout=file, stderr=subprocess.PIPE
        )
        for line in map(bytes.decode, job.stderr):
            log += line
            if "merging, level 2 of" in line:
                cluster.lab.kill_host(victim := "worker3")
        assert job.wait() == 0, log[-5000:]
    assert victim, log[-5000:]
    assert "so it starts again" in log
    assert sorted(output.read_bytes().splitlines()) == run(jobs.Count, *texts[:2]).lines
    assert "/level-" not in cluster.hadoop("fs", "-ls", "-R", "/user")
