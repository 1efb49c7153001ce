"""Folders of logs, and the faults in them."""

import json
from pathlib import Path

import pytest

from aggplan.advice import api
from aggplan.advice.as_json import advice_json
from aggplan.advice.hosts import Network

from .samples import MB, application, keyed


@pytest.fixture
def folder(on_log):
    Path("logs/may").mkdir(parents=True)
    for day in range(3):
        log = application(keyed("reduceByKey"), id=f"app-{day}", name=f"nightly 05-{day}")
        Path(f"logs/may/{day}").write_text(log)
    return log


def test_runs_of_one_program_are_one_call_site_and_a_copy_counts_once(aggplan, folder):
    Path("logs/copy").write_text(folder)
    Path("logs/notes.txt").write_text("to do")
    found = json.loads(aggplan("advise logs logs/may/0 --topology zones.yaml --json").out)
    [site] = found["call_sites"]
    assert (site["program"], site["cross_zone_bytes"]) == ("nightly *-*", 1200 * MB)
    assert found["left_out"] == [] and "logs/notes.txt" in found["notes"][0]


def test_a_note_on_many_logs_is_given_once_with_their_number(aggplan, folder):
    for log in Path("logs/may").iterdir():
        log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    found = json.loads(aggplan("advise logs --topology zones.yaml --json").out)
    [note] = [note for note in found["notes"] if "incomplete" in note]
    assert note.startswith("3 logs (logs/may/0, logs/may/1 and 1 more): ")
    assert found["total"]["logs_incomplete"] == 3


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda log: log[:-9], "cut off"),
        (lambda log: log.replace('"Host"', '"Ghost"'), "malformed"),
        (lambda log: log.replace("dn", "other"), "none of its hosts is in"),
        (lambda log: log.replace('"RDD ID"', '"Scope":"aggplan: fuse maps","RDD ID"'), "planned"),
        (lambda log: "\0" * 100, "application_1_0002"),
        (lambda log: "", "application_1_0002"),
    ],
)
def test_a_damaged_log_is_named_and_the_total_says_so(aggplan, folder, damage, reason):
    Path("logs/may/2").rename("old")
    Path("logs/may/application_1_0002").write_text(damage(folder))
    status, out, _ = aggplan("advise logs --topology zones.yaml")
    said = " ".join(out.split())
    assert status == 0 and "of the 800 MB" in said and "leaves out 1 of 3 logs" in said
    assert reason in said.partition("Left out")[2]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("advise nowhere", "no such file"),
        ("advise a.txt", "is not a Spark event log"),
        ("advise logs --runs-per-month 0", "above zero"),
        ("advise logs --prices awz", 'Did you mean "aws"'),
        ("advise logs --report logs/may/1", "logs/may/1"),
        ("compare --sizes logs/may/0 --sizes logs/may/1", "--sizes is given twice"),
        ("plan --sizes=logs/may/0 --sizes=logs/may/1", "--sizes is given twice"),
    ],
)
def test_refusals(aggplan, folder, line, reason):
    status, out, err = aggplan(line)
    assert (status, out) == (2, "") and reason in err


@pytest.mark.slow
def test_workers_give_the_same_advice_and_report_their_progress(folder, monkeypatch):
    alone, seen = api.advise(["logs"], Network()), []
    monkeypatch.setattr(api, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(api, "usable_cores", lambda: 2)
    shared = api.advise(["logs"], Network(), progress=lambda *step: seen.append(step[1:]))
    assert advice_json(shared) == advice_json(alone)
    assert seen == [(done, 3) for done in range(4)]
