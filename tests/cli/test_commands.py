"""What each command prints, and how it refuses."""

import json
import re
from pathlib import Path

import pytest

JOB = "--topology racks.yaml --sizes sizes.csv --effort 0.02"


def test_word_count_prints_counts_and_a_summary(aggplan):
    status, out, err = aggplan("run word-count a.txt b.txt --topology racks.yaml")
    assert (status, out) == (0, "b\t3\na\t2\nc\t1\ndon't\t1\n")
    for shown in ("planned   actual", "unplanned", "across racks", "(modelled)", "are simulated"):
        assert shown in err
    assert "sample cluster" not in err


def test_the_summary_prices_the_sizes_of_the_run_not_those_of_the_plan(aggplan):
    def cost(size_model):
        files = " ".join(["a.txt", "b.txt"] * 12)
        line = f"run word-count {files} --algorithm rech-spt --size-model {size_model}"
        return re.findall(r"^Link cost.*", aggplan(line).err, re.MULTILINE)

    assert cost("const:1") == cost("const:1MB") != []


def test_without_a_topology_the_sample_cluster_is_announced(aggplan):
    assert "built-in sample cluster" in aggplan("run word-count a.txt").err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("top-k scores.csv --column score -k 2", "name,score\nhigh,30\nmiddle,4\n"),
        ("choose-best scores.csv --column SCORE", "name,score\nhigh,30\n"),
        ("choose-best scores.csv --column score --engine mrjob", "name,score\nhigh,30\n"),
    ],
)
def test_rankings(aggplan, line, expected):
    assert aggplan(f"run {line}")[:2] == (0, expected)


@pytest.mark.parametrize(("flag", "cell"), [("", "'=a"), ("--raw-cells", "=a")])
@pytest.mark.parametrize("engine", ["local", "mrjob"])
def test_the_lowest_of_each_group_keeps_formulas_as_text(engine, flag, cell, aggplan):
    Path("cells.csv").write_text("g,score\n=a,3\n=a,1\nb,2\n")
    ran = aggplan(
        f"run choose-best 'ce*.csv' --column score --by g --lowest --engine {engine} {flag}"
    )
    assert ran[:2] == (0, f"g,score\n{cell},1\nb,2\n")


def test_the_output_may_not_replace_a_file_of_an_input_folder(aggplan):
    status, _, err = aggplan("run word-count . --output a.txt")
    assert status == 2 and "a.txt is used for something else" in err


def test_skipped_records_are_counted(aggplan):
    Path("gaps.csv").write_text("name,score\na,\nb,2\nc,n/a\n")
    _, out, err = aggplan("run top-k gaps.csv --column score --skip-unscored")
    assert out == "name,score\nb,2\n"
    assert "no score: 2." in err


@pytest.mark.parametrize("job", ["word-count", "top-k --column score"])
def test_empty_input_gives_an_empty_result(aggplan, job):
    Path("empty").touch()
    assert aggplan(f"run {job} empty")[:2] == (0, "")


def test_output_replaces_a_file_through_its_link_and_keeps_its_mode(aggplan):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    assert aggplan("run word-count b.txt --output link")[:2] == (0, "")
    assert Path("real").read_text() == "a\t1\nb\t1\nc\t1\n"
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_a_failed_run_leaves_the_old_output(aggplan):
    Path("out").write_text("old")
    Path("bad.csv").write_text("name,score\na,1\nb,many\n")
    before = set(Path().iterdir())
    status, _, err = aggplan("run top-k bad.csv --column score --output out")
    assert (status, Path("out").read_text(), set(Path().iterdir())) == (2, "old", before)
    assert "bad.csv:3" in err


def test_a_saved_plan_is_simulated_as_it_was_planned(aggplan):
    line = f"plan {JOB} --root h01 --size-model heaps:0.6"
    Path("plan.json").write_text(aggplan(f"{line} --json").out)
    simulate = "simulate --topology racks.yaml --plan plan.json"
    assert json.loads(aggplan(f"{simulate} --json").out)["finish_time"] > 0
    [finish] = re.findall(r"Finish time: +(\S+ s) \(modelled", aggplan(simulate).out)
    assert finish in aggplan(line).out


def test_a_keyed_plan_is_saved_and_simulated(aggplan):
    saved = aggplan(f"plan {JOB} --reducers h01,h05 --shares 1,4 --json").out
    Path("plan.json").write_text(saved)
    assert [plan["root"] for plan in json.loads(saved)["plans"]] == ["h01", "h05"]
    assert "reducer 1 on h05" in aggplan("simulate --topology racks.yaml --plan plan.json").out


def test_compare_takes_its_engine_reducers_and_hosts_from_a_log(aggplan):
    compared = json.loads(aggplan("compare --sizes eventlog.jsonl --effort 0 --json").out)
    assert (compared["engine"], compared["baseline"]) == ("spark", "per-map combiner")
    assert compared["without_overlap"]["size_model"] == "sum"
    assert any("8 reducers" in note for note in compared["notes"])


def test_a_root_replaces_the_logs_reducers_and_says_so(aggplan):
    host = json.loads(aggplan("sizes eventlog.jsonl --json").out)[0]["host"]
    _, out, err = aggplan(f"plan --sizes eventlog.jsonl --root {host} --effort 0 --json")
    assert json.loads(out)["root"] == host
    assert "replaced by one root" in err


def test_link_options_win_over_the_file(aggplan):
    line = "topology racks.yaml --json --bandwidth host=1Gbps,rack=2Gbps --latency 1ms"
    links = json.loads(aggplan(line).out)["links"]
    assert {(link["bandwidth"], link["latency"]) for link in links} == {(1e9, 1e-3), (2e9, 1e-3)}


def test_sizes_as_json(aggplan):
    chunks = json.loads(aggplan("sizes sizes.csv --json").out)
    assert chunks[0] == {"id": "c0", "host": "h01", "size": 1e8}


@pytest.mark.parametrize(
    "line",
    [
        f"plan {JOB}",
        f"plan {JOB} --reducers 30",
        f"compare {JOB}",
        "topology racks.yaml",
        "topology fat-tree:k=8",
        "sizes eventlog.jsonl",
        "sizes eventlog.jsonl --list",
        "run word-count a.txt b.txt",
    ],
)
def test_text_fits_80_columns(aggplan, line):
    status, out, err = aggplan(line)
    assert status == 0
    assert 0 < max(map(len, (out + err).splitlines())) <= 80


@pytest.mark.parametrize("line", [f"plan {JOB}", f"compare {JOB}", "run word-count a.txt b.txt"])
def test_a_report_is_written(aggplan, line):
    assert aggplan(f"{line} --report r.html").status == 0
    assert "<svg" in Path("r.html").read_text()


def test_names_are_not_taken_for_markup_or_escapes(aggplan):
    name = "[bold]\x1b[2Jx[/]"
    Path("odd.json").write_text(json.dumps([{"host": name, "size": 1}]))
    for line in ("sizes odd.json", "plan --sizes odd.json", "plan --sizes odd.json --root y"):
        _, out, err = aggplan(line)
        assert "\x1b" not in out + err
    assert "[bold]\\x1b[2Jx[/]" in aggplan("sizes odd.json").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run word-count missing.txt", "missing.txt"),
        ("run word-count a.txt --topology missing.yaml", "missing.yaml"),
        ("run word-count a.txt --engine mrjob --runner hadoop", "Choose from: inline, local"),
        ("run wordcount a.txt", 'Did you mean "word-count"'),
        ("run word-count a.txt --root h99", '"h99"'),
        ("run word-count a.txt --engine flink", '"flink"'),
        ("run word-count a.txt --algorithm best", '"best"'),
        ("run word-count a.txt --column x", "--column is not for word-count"),
        ("run word-count a.txt --master local", "--master is for --engine spark"),
        ("run word-count a.txt --output a.txt", "used for something else"),
        ("run word-count a.txt --output no/such", "folder does not exist"),
        ("run word-count a.txt --report .", "is a folder"),
        ("run word-count a.txt b.txt --topology apart.yaml", "cannot reach the root"),
        ("run top-k scores.csv", "--column"),
        ("run top-k scores.csv --column scor", 'Did you mean "score"'),
        ("run top-k scores.csv --column score -k 0", "k is 0"),
        ("plan --topology racks.yaml --sizes negative.csv", "negative.csv:2"),
        ("plan --topology racks.yaml --sizes nan.csv", "nan.csv:2"),
        ("plan --topology racks.yaml --sizes unknown.csv", 'unknown.csv:2: host "h1"'),
        ("plan --topology - --sizes -", "cannot both"),
        (f"plan {JOB} --size-model heaps", "needs a number"),
        (f"plan {JOB} --budget 1", "where budget is 1"),
        (f"plan {JOB} --reducers 2 --root h01", "--root"),
        (f"plan {JOB} --reducers 2 --algorithm exact", "one root"),
        (f"plan {JOB} --reducers 2 --shares a,b", "--shares"),
        (f"plan {JOB} --shares 1,2", "--reducers"),
        (f"plan {JOB} --json --dot", "--dot"),
        (f"plan {JOB} --bandwidth rack=1,5Gbps", "names no tier"),
        (f"plan {JOB} --bandwidth shelf=1Gbps", '"shelf"'),
        ("sizes sizes.csv --list", "has no stages"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(aggplan, line, cause):
    Path("apart.yaml").write_text("nodes: [{name: a}, {name: b}]\nlinks: []")
    for name, row in {"negative": "h01,-5", "nan": "h01,NaN", "unknown": "h1,5"}.items():
        Path(f"{name}.csv").write_text(f"host,size\n{row}\n")
    status, out, err = aggplan(line)
    assert (status, out) == (2, "")
    assert err.count("aggplan: ") == 1
    assert cause in err.splitlines()[-1]
