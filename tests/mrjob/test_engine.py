"""`--engine mrjob` runs the merges that were planned."""

import pickle
import tempfile
from pathlib import Path

import pytest

from aggplan import InputError, RunError, read_topology
from aggplan.aggregations import ChooseBest, TopK, split_tables
from aggplan.mrjob.engine import run
from aggplan.run.job import Job
from aggplan.runtime.aggregations.words import WordCount
from aggplan.runtime.inputs.splits import split_files

from .running import THREE_RACKS, write_tables

TOPOLOGY = read_topology(THREE_RACKS)


class Broken(WordCount):
    def merge(self, partials):
        raise ZeroDivisionError("no merge today")


class Nesting(WordCount):
    """Its result shows which merges ran."""

    def map(self, split):
        return Path(split.path).name

    def merge(self, partials):
        return tuple(partials)


@pytest.fixture(autouse=True)
def leaves_nothing_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert not list(scratch.iterdir())


def check(job, runner):
    result, record = run(job, runner)
    aggregation = job.aggregation
    assert result == aggregation.merge(map(aggregation.map, job.splits))
    assert all(merge.size > 0 for merge in record.merges)
    assert (record.engine, record.simulated_hosts) == ("mrjob", True)
    return record


@pytest.mark.parametrize(
    ("aggregation", "algorithm"),
    [(WordCount(), "auto"), (TopK("score", 5), "camh"), (ChooseBest("score"), "rech-mstt")],
)
def test_the_result_is_the_plain_fold(aggregation, algorithm, tmp_path):
    tables = write_tables(tmp_path, 7)
    is_text = isinstance(aggregation, WordCount)
    splits = split_files(tables, 1) if is_text else split_tables(tables, 1, "score")
    check(Job(aggregation, splits, TOPOLOGY, {"algorithm": algorithm}), "inline")


@pytest.mark.parametrize("algorithm", ["auto", "move-to-root", "rech-mstt", "camh"])
def test_the_tasks_merge_as_the_plan_says(algorithm, texts):
    job = Job(Nesting(), split_files(texts, 1), TOPOLOGY, {"algorithm": algorithm})
    result, record = run(job)
    made = {chunk.id: text.name for chunk, text in zip(record.plan.chunks, texts, strict=True)}
    for merge in record.plan.merges:
        inputs = tuple(map(made.pop, merge.inputs))
        made[merge.id] = inputs if len(inputs) > 1 else inputs[0]
    assert [result] == list(made.values())
    assert record.merges[-1].size == pytest.approx(len(pickle.dumps(result)), abs=2)


def test_the_local_runner_follows_several_levels_and_tells_its_progress(texts):
    told = []
    options = {"objective": "cost", "max_fan_in": 2}
    job = Job(
        WordCount(), split_files(texts[:4], 1), TOPOLOGY, options, lambda *now: told.append(now)
    )
    record = check(job, "local")
    assert len(record.plan.schedule.levels) > 1
    assert ("map", 4, 4) in told
    assert told[-1] == ("merge", len(record.merges), len(record.merges))


@pytest.mark.parametrize("files", [0, 1])
def test_nothing_to_merge(files, texts):
    assert check(Job(WordCount(), split_files(texts[:files], 1), TOPOLOGY), "inline").merges == ()


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_bad_input_in_a_task_is_an_input_error(runner, tmp_path):
    (table := tmp_path / "scores.csv").write_text("name,score\na,1\nb,high\n")
    with pytest.raises(InputError, match=r"scores\.csv:3: score"):
        run(Job(TopK("score", 1), split_tables([table], 1, "score"), TOPOLOGY), runner)


@pytest.mark.parametrize("runner", ["inline", pytest.param("local", marks=pytest.mark.slow)])
def test_a_failed_task_is_a_run_error_with_its_cause(runner, texts):
    with pytest.raises(RunError, match="no merge today"):
        run(Job(Broken(), split_files(texts[:2], 1), TOPOLOGY), runner)
