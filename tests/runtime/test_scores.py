"""Percentages and money as scores, groups, and nested fields."""

import csv
import io
import json
import random

import pytest

from aggplan.aggregations import ChooseBest, TopK, split_tables
from aggplan.runtime.inputs import splits

from ..formats.samples import ranked, refusal

SHOPS = 'shop,growth,revenue\nnorth,+12%,"$1,200.00"\nsouth,-3.5%,$950.10\neast,7%,"$12,000.50"\n'


def table(scores, form=","):
    if form == "JSON":
        return "".join(json.dumps({"n": "x", "score": score}) + "\n" for score in scores)
    rows = [("n", "score"), *(("x", score) for score in scores)]
    csv.writer(out := io.StringIO(), delimiter=form).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("column", "best"), [("growth", 'north,+12%,"$1,200.00"'), ("revenue", 'east,7%,"$12,000.50"')]
)
def test_the_best_shop(column, best, save):
    assert ranked(save(SHOPS), aggregation=ChooseBest(column))[1:] == [best]


@pytest.mark.parametrize("form", [",", ";", "JSON"])
@pytest.mark.parametrize(
    "falling",
    [
        ["+12%", "9.5 %", "0", "(1%)", "\u22123.5%"],
        ["$12,000", "$1,500", "999", "$ -", "-$5", "$-6", "($7.00)", "$ (1,200)"],
        ["1.200,50 €", "1\u00a0100 €", "€999", "-2,5\u00a0€"],
        ["USD 1,200.00", "30 USD", "USD4"],
        ["R$ 1.200,00", "R$ 3,50"],
        ["₹1,00,000", "₹99,999"],
    ],
    ids=lambda scores: scores[0],
)
def test_amounts_rank_by_value_and_keep_their_text(falling, form, save):
    lines = ranked(save(table(falling[::-1], form)), aggregation=TopK("score", 9))
    records = map(json.loads, lines) if form == "JSON" else csv.DictReader(lines)
    assert [record["score"] for record in records] == falling


@pytest.mark.parametrize(
    ("form", "lowest", "written"),
    [
        (",", "(1,120.50)", "-1120.50"),
        (";", "(120,5)", "-120.5"),
        ("JSON", " ( 120 ) ", " ( 120 ) "),
    ],
)
def test_a_number_in_brackets_is_negative(form, lowest, written, save):
    file = save(table(["(3)", lowest, "900", "-4"], form))
    lines = ranked(file, aggregation=ChooseBest("score", lowest=True))
    [record] = map(json.loads, lines) if form == "JSON" else csv.DictReader(lines)
    assert record["score"] == written


def test_dollars_with_three_decimals_may_be_pesos(save):
    assert '"1.500" is ambiguous' in refusal(ranked, save(table(["$1.500", "$999"])))
    assert ranked(save(table(["$2.999", "$3.499"])))[1] == "x,$3.499"
    assert ranked(save(table(["$1.500", "$2", "$1.25"])))[1] == "x,$2"


@pytest.mark.parametrize(
    "score", ["(5", "5)", "(-5)", "$1.2M", "5%5", "$5%", "($5", "SKU 12", "$", "5%-", "$inf"]
)
def test_what_is_no_amount(score, save):
    assert "which is not a number" in refusal(ranked, save(table([score])))


@pytest.mark.parametrize(
    ("scores", "units"),
    [(["$5", "€7"], "$ and others have €"), (["12%", "0.5"], "% and others have no unit")],
)
def test_different_units_are_not_compared(scores, units, save):
    assert f"file:3: some scores have {units}" in refusal(ranked, save(table(scores)))
    assert units in refusal(ranked, save(table(scores[:1]), "a"), save(table(scores[1:]), "b"))


def test_each_group_may_have_its_own_currency(save):
    file = save("land,score\nUS,$5\nDE,€7\nUS,$6\n")
    assert ranked(file, aggregation=ChooseBest("score", by="land"))[1:] == ["DE,€7", "US,$6"]


@pytest.mark.parametrize("form", [",", ";"])
@pytest.mark.parametrize("numeral", ["1,500", "1.500"])
def test_an_amount_that_reads_two_ways_is_refused(numeral, form, save):
    file = save(table([f"{numeral} €", "999 €"], form))
    assert f'file:2: "{numeral}" is ambiguous' in refusal(ranked, file)


def test_it_is_an_error_if_no_record_has_a_score(save):
    best = ChooseBest("shop", skip_unscored=True)
    assert 'no record has a score in "shop"' in refusal(ranked, save(SHOPS), aggregation=best)


@pytest.mark.parametrize("lowest", [False, True])
def test_groups_in_any_splits_and_order_equal_a_sort(lowest, save, monkeypatch):
    monkeypatch.setattr(splits, "MIN_SPLIT", 10)
    for seed in range(15):
        draw = random.Random(seed)
        rows = [
            (draw.choice([2, 9, 10]), draw.choice(["", "x"]), draw.randint(-2, 2), draw.random())
            for _ in range(draw.randint(1, 60))
        ]
        lines = {row: ",".join(map(str, row)) for row in rows}
        top = TopK("score", draw.randint(1, 5), by=["a", "b"], lowest=lowest)
        file = save("\n".join(["a,b,score,n", *lines.values()]))
        partials = list(map(top.map, split_tables([file], seed + 1, "score")))
        while len(partials) > 1:
            draw.shuffle(partials)
            partials[:3] = [top.merge(partials[:3])]
        rows.sort(key=lambda row: (row[2] if lowest else -row[2], lines[row]))
        groups = [[r for r in rows if r[:2] == group] for group in sorted({r[:2] for r in rows})]
        best = [lines[row] for group in groups for row in group[: top.k]]
        assert list(top.lines(partials[0]))[1:] == best, seed


def test_the_planner_is_told_which_groups_a_partial_holds(save):
    best = ChooseBest("score", by="g")
    files = save("g,score\na,1\nb,1", "one"), save("g,score\nb,2\nc,2", "two")
    one, two = (best.sample(best.map(s)).sketch.hashes for s in split_tables(files, 1, "score"))
    assert (len({*one} & {*two}), len({*one, *two})) == (1, 3)


def test_nested_fields_are_scores_and_groups(save):
    lines = [
        '{"m": {"lat": 5, "in": {"zone": 1}}}',
        '{"m": {"lat": 7, "in": {"zone": 1.0}}}',
        '{"m.lat": 2, "M": {"in.zone": 10}}',
        '{"m": {"lat": 3, "in": null}}',
        '{"m": {"lat": 1}}',
        '{"m": {"lat": 1}, "m.in": {"zone": 20}}',
    ]
    file = save("\n".join(lines))
    assert ranked(file, aggregation=ChooseBest("m.lat", by="m.in.zone")) == [
        *lines[1:3],
        lines[5],
        lines[3],
    ]
    assert 'Did you mean "m.lat"?' in refusal(ranked, file, aggregation=ChooseBest("m.latt"))
    typo = ChooseBest("m.lat", by="zone")
    assert 'no record has a value for "zone"' in refusal(ranked, file, aggregation=typo)
