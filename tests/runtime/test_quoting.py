"""Quotation marks as standard CSV, Spark and plain TSV write them."""

import csv
import random

import pytest

from aggplan.aggregations import TopK
from aggplan.formats import read_sizes
from aggplan.runtime.inputs import splits

from ..formats.samples import pairs, ranked, refusal

# What df.write.csv of Spark 4 makes of these notes.
NOTES = ['the "big" one', r"a\b", r"a\,b", "end\\", "x,end\\", r"q\"r", '5"', '"', 'two\nlines "x"']
FROM_SPARK = r"""note,score
"the \"big\" one",0
a\b,1
"a\\,b",2
end\,3
"x,end\\",4
"q\\\"r",5
"5\"",6
"\"",7
"two
lines \"x\"",8
"""
STRAY = 'id|text|score\n1|"We leave.|4\n2|Bring maps.|90\n3|Tell nobody."|2\n4|She left.|7\n'


@pytest.fixture(autouse=True)
def small_splits(monkeypatch):
    monkeypatch.setattr(splits, "MIN_SPLIT", 10)


def notes_in(file, count):
    lines = ranked(file, aggregation=TopK("score", 99, lowest=True), splits=count)
    return [note for note, _ in csv.reader(lines[1:])]


@pytest.mark.parametrize("count", [1, 9])
def test_csv_that_spark_wrote(count, save):
    assert notes_in(save(FROM_SPARK), count) == NOTES


@pytest.mark.parametrize("gap", ",\t")
@pytest.mark.parametrize("mark", ['""', '\\"'])
def test_any_text_comes_back_whichever_way_its_marks_are_escaped(mark, gap, save):
    for seed in range(40):
        draw = random.Random(seed)
        notes = ['a "b" c', *("x" + "".join(draw.choices('\\",\n é', k=4)) for _ in range(12))]
        escaped = notes if mark == '""' else [note.replace("\\", "\\\\") for note in notes]
        rows = ['"' + note.replace('"', mark) + f'"{gap}{n}' for n, note in enumerate(escaped)]
        assert notes_in(save("\n".join([f"note{gap}score", *rows])), seed + 1) == notes, seed


def test_a_backslash_may_end_a_field_of_standard_csv(save):
    assert notes_in(save('note,score\n"C:\\a\\",1\n"D:\\",2'), 1) == ["C:\\a\\", "D:\\"]


def test_a_file_that_reads_both_ways_is_refused(save):
    assert 'file:2: \\" may be' in refusal(ranked, save('note,score\n"a,\\\\",1'))


@pytest.mark.parametrize("count", [1, 4])
def test_stray_marks_in_tsv_are_text(count, save):
    lines = ranked(save(STRAY.replace("|", "\t")), splits=count)
    assert lines[1:] == ["2,Bring maps.,90", "4,She left.,7", '1,"""We leave.",4']


@pytest.mark.parametrize(
    "text", [STRAY, STRAY.replace("|", ","), STRAY.replace("\n2", "\nshort\n2").replace("|", "\t")]
)
def test_stray_marks_that_may_join_rows_are_refused(text, save):
    assert "file:2: a quotation mark joins this row" in refusal(ranked, save(text))


def test_an_address_of_two_lines_is_one_field(save):
    row = '1,"1 Main St, Apt 4\nSalem, OR",5'
    assert ranked(save(f"id,address,score\n{row}"))[1:] == [row]


def test_the_fault_of_plain_tsv_is_not_blamed_on_its_marks(save):
    assert "file:3: the row has 1 field" in refusal(ranked, save('n\tscore\n"a\t1\nb\n'))


def test_stray_marks_swallow_no_sizes(save):
    file = save('host\tnote\tsize\nh1\t"old\t1\nh2\t\t2\nh3\t19"\t3\n')
    assert pairs(read_sizes(file)) == [("h1", 1), ("h2", 2), ("h3", 3)]
