"""Every aggregation, on every engine and under every planner, equals a plain sequential fold."""

import csv
import random
import re
import unicodedata
from collections import Counter
from itertools import cycle, groupby

import pytest

from aggplan.aggregations import ChooseBest, TopK, split_tables
from aggplan.mrjob import engine as mrjob
from aggplan.planners.registry import ALGORITHMS
from aggplan.run.job import Job
from aggplan.run.local import engine as local
from aggplan.runtime.aggregations.words import WordCount, words
from aggplan.runtime.inputs.splits import split_files
from aggplan.runtime.inputs.text import APOSTROPHES, INVISIBLE, JOINERS
from tests.clusters import random_topology
from tests.spark.fixtures import spark_context  # noqa: F401

PIECES = [
    "the",
    "The",
    "don't",
    "e\u0301te\u0301",
    "\xe9t\xe9",
    "ΟΔΟΣ",
    "हिन्दी",
    "x_1",
    "'",
    "İ",
    "漢字",
]
GAPS = [" ", " ", "\n", "\r\n", ", ", "-", "—", "\t", "\xa0", ""]


def plain_words(text):
    def in_word(char):
        return bool(re.match(r"[\w']", char)) or unicodedata.category(char).startswith("M")

    runs = groupby(unicodedata.normalize("NFC", text.lower()), in_word)
    return ["".join(run) for is_word, run in runs if is_word]


def random_text(rng, length):
    return "".join(rng.choice(PIECES) + rng.choice(GAPS) for _ in range(length))


def word_count_case(rng, folder):
    texts = [random_text(rng, rng.choice([0, 5, 200])) for _ in range(7)]
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_bytes(text.encode())
    counts = Counter(word for text in texts for word in plain_words(text))
    lines = [f"{word}\t{n}" for word, n in sorted(counts.items(), key=lambda i: (-i[1], i[0]))]
    return WordCount(), split_files(sorted(folder.iterdir()), 7), lines


def ranking_case(rng, folder, aggregation):
    records = []
    for number in range(6):
        # Few scores, so that there are ties, and records of very different sizes.
        rows = [(f"r{rng.random()}" * rng.randint(1, 30), rng.randint(-3, 3)) for _ in range(9)]
        with (folder / f"{number}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("name", "score"), *rows[: (kept := rng.randint(0, 9))]])
        records += rows[:kept]
    best = sorted(records, key=lambda record: (-record[1], f"{record[0]},"))[: aggregation.k]
    lines = ["name,score", *(f"{name},{score}" for name, score in best)]
    return aggregation, split_tables(sorted(folder.iterdir()), 6, "score"), lines


def grouped_case(rng, folder):
    records = []
    for number in range(6):
        rows = [f"{rng.choice('abc')},{rng.randint(1, 2)}%,{rng.random()}" for _ in range(9)]
        (folder / f"{number}.csv").write_text("\n".join(["group,score,name", *rows]))
        records += rows
    best = [row for _, rows in groupby(sorted(records), lambda r: r[0]) for row in [*rows][:4]]
    aggregation = TopK("score", 4, by="group", lowest=True)
    return aggregation, split_tables([folder], 6, "score"), ["group,score,name", *best]


CASES = {
    "word-count": word_count_case,
    "top-k": lambda rng, folder: ranking_case(rng, folder, TopK("score", 5)),
    "choose-best": lambda rng, folder: ranking_case(rng, folder, ChooseBest("score")),
    "lowest-by-group": grouped_case,
}


@pytest.fixture
def run(request):
    if request.param != "spark":
        return {"local": local, "mrjob": mrjob}[request.param].run
    request.getfixturevalue("spark_context")
    from aggplan.spark import engine

    return engine.run


def every_run():
    """Every day, `auto` runs every aggregation, and each other algorithm one of them in turn.

    Spark takes a second or two for each run, so every day it runs only `auto`. It
    ranks by group every day in `spark/test_uris.py`.
    """
    for engine in ("local", "mrjob", "spark"):
        for algorithm, in_turn in zip(ALGORITHMS, cycle(CASES), strict=False):
            for name in CASES:
                daily = algorithm == "auto" or (engine != "spark" and name == in_turn)
                daily &= (engine, name) != ("spark", "lowest-by-group")
                yield pytest.param(engine, algorithm, name, marks=[] if daily else pytest.mark.slow)


@pytest.mark.parametrize(("run", "algorithm", "name"), list(every_run()), indirect=["run"])
def test_the_planned_merges_run_and_give_the_plain_result(run, algorithm, name, tmp_path):
    rng = random.Random(f"{name} {algorithm}")
    aggregation, splits, expected = CASES[name](rng, tmp_path)
    topology = random_topology(rng, tree=True, switches=2)
    options = {"algorithm": algorithm, "root": rng.choice(topology.hosts), "effort": 0.02}
    result, record = run(Job(aggregation, splits, topology, options))
    assert list(aggregation.lines(result)) == expected
    assert record.plan.algorithm == algorithm
    assert len(record.plan.chunks) == len(splits)
    # The tasks report the inputs that they read. Their hosts are simulated, so none is observed.
    assert record.placed is None
    assert [(m.id, sorted(m.inputs)) for m in record.merges] == [
        (m.id, sorted(m.inputs)) for m in record.plan.merges
    ]


@pytest.mark.parametrize("run", ["local", "mrjob", "spark"], indirect=True)
def test_no_input_gives_an_empty_result(run):
    result, record = run(Job(WordCount(), [], random_topology(random.Random(0))))
    assert (result, record.merges) == (Counter(), ())


@pytest.mark.parametrize("seed", range(20))
def test_the_quick_count_finds_the_words_of_the_definition(seed, tmp_path):
    rng = random.Random(seed)
    others = (chr(rng.randrange(32, 0x3000)) for _ in range(300))
    typeset = APOSTROPHES + INVISIBLE + JOINERS  # runtime/test_splits.py has these.
    text = random_text(rng, 300) + "".join(char for char in others if char not in typeset)
    (tmp_path / "text").write_bytes(text.encode())
    [split] = split_files([tmp_path / "text"], 1)
    assert words(text) == plain_words(text)
    assert WordCount().map(split) == Counter(plain_words(text))


def test_the_books_merge_by_language_and_their_sizes_are_foreseen(shared_data):
    from aggplan.formats import sample_topology

    splits = split_files(sorted((shared_data / "text").glob("*.txt")), 48)
    _, record = local.run(Job(WordCount(), splits, sample_topology(), {"effort": 0.2}))
    planned = [merge.size for merge in record.plan.merges]
    assert planned == pytest.approx([merge.size for merge in record.merges], rel=0.15)
