"""mrjob's own examples, the programs in jobs/, and the example of the mixin."""

import subprocess
import sys
from collections import Counter

import pytest

from aggplan import InputError
from aggplan.aggregations import TopK, split_tables
from aggplan.runtime.aggregations.words import words
from benchmarks.hadoop.texts import cut, read_lines
from tests.conftest import PROJECT

from .running import (
    EXAMPLES,
    EXAMPLES_WITH_COMBINERS,
    PLANNED,
    job_in,
    run,
    with_mixin,
    write_tables,
)

RUNNERS = ["inline", pytest.param("local", marks=pytest.mark.slow)]
EXAMPLES_WITHOUT_COMBINERS = {
    "mr_wc": [],
    "mr_count_lines_right": [],
    "mr_count_lines_by_file": [],
    "mr_grep": ["-e", "duck"],
}
# The inline runner starts no commands.
WITH_COMMANDS = ("mr_grep", "mr_words_containing_u_freq_count")


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("example", [*EXAMPLES_WITH_COMBINERS, *EXAMPLES_WITHOUT_COMBINERS])
def test_mrjobs_examples_give_the_same_output(example, runner, texts, tmp_path):
    if runner == "inline" and example in WITH_COMMANDS:
        pytest.skip("mrjob cannot run this example inline")
    arguments = [*texts[:3], *EXAMPLES_WITHOUT_COMBINERS.get(example, [])]
    stock = run(job_in(EXAMPLES / f"{example}.py"), *arguments, runner=runner)
    planned = run(job_in(with_mixin(example, tmp_path)), *arguments, *PLANNED, runner=runner)
    assert planned.lines == stock.lines != []
    assert bool(planned.merges[0]) == (example in EXAMPLES_WITH_COMBINERS)


@pytest.mark.parametrize("runner", RUNNERS)
def test_word_count(runner, texts):
    job = job_in(PROJECT / "jobs" / "mr_word_count.py")
    counts = Counter(word for text in texts[:4] for word in words(text.read_text("utf-8")))
    planned = run(job, *texts[:4], *PLANNED, runner=runner)
    assert planned.lines == sorted(f"{word}\t{n}".encode() for word, n in counts.items())
    assert planned.lines == run(job, *texts[:4], runner=runner).lines
    assert planned.merges[0]


@pytest.mark.slow
def test_word_count_of_books_on_the_local_runner(shared_data, tmp_path):
    job, pieces = job_in(PROJECT / "jobs" / "mr_word_count.py"), []
    for number, text in enumerate(cut(read_lines(sorted(shared_data.glob("text/*.txt"))))):
        pieces.append(piece := tmp_path / f"{number:02}.txt")
        piece.write_bytes(text.encode())
    planned = run(job, *pieces, *PLANNED, runner="local")
    assert planned.lines == run(job, *pieces, runner="local").lines != []
    assert planned.records[0].planned


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(("name", "k"), [("mr_top_k", 7), ("mr_choose_best", 1)])
def test_ties_have_the_same_winners(name, k, runner, tmp_path):
    tables, top = write_tables(tmp_path, 3), TopK("score", k)
    best = top.merge(map(top.map, split_tables(tables, 1, "score")))
    job = job_in(PROJECT / "jobs" / f"{name}.py")
    arguments = [*tables, "--column", "score", *(["-k", k] if k > 1 else [])]
    planned = run(job, *arguments, *PLANNED, runner=runner)
    assert planned.lines == sorted(line.encode() for line in top.lines(best))
    assert planned.lines == run(job, *arguments, runner=runner).lines
    assert planned.merges[0]


@pytest.mark.parametrize(
    ("name", "options", "lines"),
    [
        ("mr_top_k", "--column score -k 1 --by g --lowest", [b"a,1", b"b,4", b"g,score"]),
        ("mr_choose_best", "--column score --by g --lowest", [b"a,1", b"b,4", b"g,score"]),
        ("mr_word_count", "", b"1\t1 2\t1 4\t1 a\t2 b\t1 g\t2 score\t2".split(b" ")),
    ],
    ids=["top-k", "choose-best", "word-count"],
)
def test_a_folder_is_read_without_its_hidden_files(name, options, lines, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for file, text in {"0": "g,score\na,2\nb,4", "1": "g,score\na,1", ".0.crc": "crc"}.items():
        (folder / file).write_text(text)
    job = job_in(PROJECT / "jobs" / f"{name}.py")
    assert run(job, folder, *options.split(), *PLANNED).lines == lines


def test_the_most_frequent_word_need_not_lead_in_any_map(tmp_path):
    paths = [tmp_path / f"{number}.txt" for number in range(6)]
    for number, path in enumerate(paths):
        path.write_text(f"local{number} " * 5 + "everywhere")
    script = [sys.executable, PROJECT / "examples" / "existing_mrjob.py", "--no-conf", "-k", "1"]
    done = subprocess.run([*script, *paths, *PLANNED], capture_output=True, text=True, check=True)
    assert done.stdout == '"everywhere"\t6\n'
    assert "Step 1 merged before the shuffle, on simulated hosts" in done.stderr


@pytest.mark.parametrize("name", ["mr_top_k", "mr_choose_best"])
def test_formulas_stay_text_and_no_folder_column_is_lost(name, tmp_path):
    (file := tmp_path / "in" / "year=2025" / "0").parent.mkdir(parents=True)
    file.write_text("g,score\n=A1,2")
    job = job_in(PROJECT / "jobs" / f"{name}.py")
    assert run(job, file, "--column", "score").lines == [b"'=A1,2", b"g,score"]
    assert run(job, file, "--column", "score", "--raw-cells").lines == [b"=A1,2", b"g,score"]
    file.write_text("g,score\na,\nb,1")
    assert run(job, file, "--column", "score", "--skip-unscored").lines == [b"b,1", b"g,score"]
    with pytest.raises(InputError, match='folder name "year=2025"'):
        run(job, tmp_path / "in", "--column", "score")
