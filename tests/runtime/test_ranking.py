import csv
import gzip
import io
import json
import pickle
import random
import subprocess
import sys

import pytest

from aggplan.aggregations import ChooseBest, TopK, split_tables
from aggplan.runtime.inputs import splits, tables

from ..conftest import PROJECT
from ..formats.samples import RECORDS, ranked, refusal


@pytest.fixture(autouse=True)
def small_splits(monkeypatch):
    monkeypatch.setattr(splits, "MIN_SPLIT", 10)


def test_the_best_records_come_first_and_ties_go_by_their_text():
    best = ["name,score,remark", "Björn,1200.25,second", "Dara,87,fourth", "Eli,87,fifth"]
    assert ranked(RECORDS[0]) == best
    assert ranked(RECORDS[0], aggregation=ChooseBest("Score")) == best[:2]
    assert [json.loads(line)["name"] for line in ranked(RECORDS[1])] == ["Björn", "Dara", "Eli"]


@pytest.mark.parametrize("form", [",", ";", "\t", "JSON"])
def test_any_splits_merged_in_any_order_equal_a_sort(form, save):
    for seed in range(20):
        draw = random.Random(seed)
        rows = [
            [f"r{n:03}" + "".join(draw.choices('é ,;\t\n"x', k=3)) + ".", draw.randint(-9, 9)]
            for n in range(draw.randint(1, 60))
        ]
        if form == "JSON":
            text = "".join(
                json.dumps({"name": name, "score": score}) + "\n" for name, score in rows
            )
        else:
            csv.writer(out := io.StringIO(), delimiter=form).writerows([["name", "score"], *rows])
            text = out.getvalue()
        top = TopK("score", draw.randint(1, 9))
        pieces = pickle.loads(pickle.dumps(split_tables([save(text)], seed + 1, "score")))
        partials = [top.map(piece) for piece in pieces]
        while len(partials) > 1:
            draw.shuffle(partials)
            partials[:3] = [top.merge(partials[:3])]
        lines = list(top.lines(partials[0]))
        assert lines == ranked("file", aggregation=top), seed
        records = map(json.loads, lines) if form == "JSON" else csv.DictReader(lines)
        found = [[record["name"], int(record["score"])] for record in records]
        assert [score for _, score in found] == sorted((s for _, s in rows), reverse=True)[: top.k]
        assert all(row in rows for row in found)


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("n,score\na,9\nb,10", "b,10"),
        ("n,score\na,9007199254740992\nb,9007199254740993", "b,9007199254740993"),
        ("n,score\na,1e400\nb,1e401", "b,1e401"),
        ("n,score\na,-inf\nb,-5", "b,-5"),
        ("n;score\na;999\nb;1.234,5", "b,1234.5"),
        ('n,score\na,999\nb,"1,234.5"', "b,1234.5"),
        ("n;score\na;1.234\nb;2.25", "b,2.25"),
        ("n,score\na,\u22123\nb,-4", "a,-3"),
        ("n , score\na , 1", "a,1"),
        ("n,score\n#a,5\nb,1", "#a,5"),
        ('n\tscore\n"5 inch\t2\nb\t1', '"""5 inch",2'),
        ("score\nn,score\na,1", "a,1"),
        ("{draft}\nn,score\na,1", "a,1"),
        ("\ufeffn,score\na,1\n\ufeffn,score\nb,2", "b,2"),
        ('{"score": 1}\n\ufeff{"SCORE": "2"}', '{"SCORE": "2"}'),
    ],
)
def test_the_winner(text, best, save):
    assert ranked(save(text), aggregation=ChooseBest("score"), splits=3)[-1] == best


def test_files_may_order_their_columns_differently(save):
    files = save("n,score\na,1\n", "a"), save("SCORE;N\n2,5;b\n", "b")
    assert ranked(*files) == ["n,score", "b,2.5", "a,1"]
    assert "not laid out like" in refusal(ranked, "a", save("m,score\nc,1\n"))


@pytest.mark.parametrize("text", ["", "\n \n", "n,score\n"])
def test_empty_input_gives_nothing(text, save):
    assert ranked(save(text)) == []


def test_records_with_no_score_can_be_left_out(save):
    top = TopK("score", 5, skip_unscored=True)
    result = top.merge(map(top.map, split_tables([save("n,score\na,\nb,1\nc,NaN\n")], 2, "score")))
    assert (list(top.lines(result)), result.skipped) == (["n,score", "b,1"], 2)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("total", ["Total,,$33.00", ',"Grand total",33\n,,\n', "SUM,,"])
def test_a_total_is_left_out(total, pack, save):
    file, notices = save(pack(f"n,m,score\na,,$11\nb,,$22\n{total}".encode())), []
    assert ranked(file, splits=3) == ["n,m,score", "b,,$22", "a,,$11"]
    split_tables([file], 1, "score", notices.append)
    assert "file:4: this row is the total" in notices[0]


def test_a_last_row_that_may_be_a_total_or_a_record(save):
    fault = refusal(ranked, save("n,score\nShell,1\nEni,2\nTotal,9\n"))
    assert 'file:4: the last row is called "Total", but its score is not the sum' in fault
    assert ranked(save("n,score\nShell,1\nTotal,9\nEni,2\n"))[1] == "Total,9"
    assert ranked(save('score,n\n1,a\n1,"b\ntotal"'))[2] == "1,a"


def test_samples_tell_the_planner_what_a_merge_keeps(save):
    low, high = split_tables([save("n,score\na,1", "a"), save("n,score\nb,2", "b")], 1, "score")
    top, best = TopK("score", 4), ChooseBest("score")
    assert top.sample(top.map(low)).fill == 0.25
    ranks = [
        best.sample(partial).rank for partial in (best.map(high), best.map(low), best.merge([]))
    ]
    assert ranks == sorted(ranks)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("n,scor\na,1", 'file: there is no column "score". Did you mean "scor"?'),
        ('{"points": 1}', 'file: there is no column "score". The columns are: points.'),
        ("score,score\n1,2", 'file: 2 columns are named "score".'),
        ("n,score\n" + '"a\nb",1\n' * 20 + "c,NaN", 'file:42: score is "NaN", which is not a'),
        ("n,score\na,1_0", 'file:2: score is "1_0", which is not a number.'),
        ("n,score\na,", "file:2: score is empty."),
        ("n,score\na,1,5", "file:2: the row has 3 fields and the header has 2"),
        ("n\tscore\na\t1,234", 'file:2: "1,234" is ambiguous'),
        ('n,score\n"a,1\nb,2', "file:2: a quoted field is not closed"),
        ('{"score": 1}\n' * 20 + '{"sco', "file:21: this is not a whole JSON object"),
        ('{"score": true}', 'file:1: score is "True"'),
        ('[{"score": 1}]', "file is one JSON array."),
    ],
)
def test_a_fault_gives_its_line_in_any_split(text, fault, save):
    assert fault in refusal(ranked, save(text), splits=4)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("start", ['n,score\na,1\n"', 'n\tscore\na\t1\n"', '{"score": 1}\n\n{"'])
def test_a_line_is_refused_at_the_limit(start, pack, save, monkeypatch):
    for module in (tables, splits):
        monkeypatch.setattr(module, "MAX_FIELD", 1000)
    file = save(pack(start.encode() + b"x" * 5000))
    assert "file:3: the line is longer than" in refusal(ranked, file, splits=3)


def test_a_quoted_field_of_many_lines_is_refused_at_the_limit(save, monkeypatch):
    monkeypatch.setattr(tables, "MAX_FIELD", 1000)
    before = csv.field_size_limit(1000)
    try:
        fault = refusal(ranked, save(gzip.compress(b'n,score\na,1\n"' + b"x\n" * 5000)))
    finally:
        csv.field_size_limit(before)
    assert "file:3: a quoted field is not closed" in fault and "limit (1000)" in fault


def test_k_is_at_least_one():
    assert refusal(TopK, "score", 0) == "k is 0. It must be 1 or more."


def test_a_task_with_only_the_standard_library_reads_a_whole_table(save):
    """The Hadoop programs in jobs/ call `split_tables` in their mappers."""
    save("Scores\nn;score\né;1,5\nb;1,25\n".encode("cp1252"))
    script = (
        "from aggplan.aggregations import ChooseBest, split_tables\n"
        "[split] = split_tables(['file'], 1, 'score')\n"
        "print(ascii(ChooseBest('score').map(split).entries[0][1]))"
    )
    command = [sys.executable, "-S", "-c", script]
    printed = subprocess.check_output(command, env={"PYTHONPATH": str(PROJECT)}, text=True)
    assert printed.strip() == ascii("é,1.5")
