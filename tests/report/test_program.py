"""A whole program's records, added up by call site."""

from dataclasses import replace

import pytest

from aggplan.report.html.pages import program_page
from aggplan.report.program import ProgramRun, describe_program
from aggplan.run.record import LevelRecord, RunRecord

from .samples import AWKWARD_NAMES, record_of, sample
from .test_in_browser import assert_legible

STOCK = RunRecord("spark", kind="keyed", call_site="job.py:3", planned=False, reason="Too small.")
PLANNED = replace(
    STOCK,
    planned=True,
    reason="It pays.",
    levels=(LevelRecord("rack", 6, 5, 9_000_000, 2_000_000, 2e6, 1.5),),
    map_bytes=9_000_000,
    cross_rack_bytes=1e6,
    stock_cross_rack_bytes=6e6,
)


def run_of(*records, notes=()):
    return ProgramRun([record.to_dict() for record in records], [*notes])


def lines_of(*records):
    lines = describe_program(run_of(*records)).splitlines()
    assert max(map(len, lines)) <= 80
    return [" ".join(line.split()) for line in lines]


def test_a_loops_calls_add_up_and_only_measured_calls_are_compared():
    unmeasured = replace(STOCK, stock_cross_rack_bytes=50e6)
    lines = lines_of(PLANNED, replace(STOCK, call_site="job.py:9"), unmeasured, PLANNED)
    assert lines[0] == "aggplan planned 2 of 4 exchanges."
    assert lines[4:10] == [
        "job.py:3 keyed 2 of 3 18 MB 2 MB 12 MB -",
        "- 1 exchange: Too small.",
        "job.py:9 keyed 0 of 1 - - - -",
        "- Too small.",
        "all 2 of 4 18 MB 2 MB 12 MB -",
        "* modelled",
    ]
    assert "The total leaves out 2 exchanges" in lines[-2]


def test_the_total_has_every_exchange_and_no_saving_is_shown_for_one_left_alone():
    planned = replace(PLANNED, cost=0.25, stock_cost=1.5)
    alone = replace(planned, planned=False, kind="other", call_site="job.py:9", cost=2.0)
    assert lines_of(planned, alone)[4:] == [
        "job.py:3 keyed 1 of 1 9 MB 1 MB 6 MB $0.25",
        "- It pays.",
        "job.py:9 other 0 of 1 9 MB 1 MB - $2.00",
        "- It pays.",
        "all 1 of 2 18 MB 2 MB 7 MB $2.25",
        "* modelled. As stock, it costs $3.50.",
    ]


def test_a_long_table_keeps_the_largest_call_sites_and_adds_up_the_rest():
    lines = lines_of(*(replace(STOCK, call_site=f"job.py:{n}", map_bytes=n) for n in range(30)))
    sites = [line.split()[0] for line in lines if line.startswith("job.py")]
    assert sites == [f"job.py:{n}" for n in range(10, 30)]
    assert "10 more 0 of 10 45 B - - -" in lines


def busy_run():
    tree = record_of(sample("six hosts").planned.plan, simulated_hosts=False)
    tree = replace(tree, call_site="train.py:40", cross_rack_bytes=4e6, stock_cross_rack_bytes=2e7)
    awkward = (replace(STOCK, call_site=name, reason=name) for name in AWKWARD_NAMES)
    priced = replace(PLANNED, cost=0.00031, stock_cost=0.0019)
    return run_of(priced, STOCK, tree, *awkward, notes=["<b>A note.</b>"])


def test_the_page_has_each_call_site_and_draws_a_tree():
    page = program_page(busy_run(), None, 3)
    assert all(text in page for text in ("job.py:3", "exit status 3", "As it ran", "5 where"))
    assert "<b>A note" not in page and "&lt;b&gt;A note" in page


@pytest.mark.browser
@pytest.mark.parametrize("run", [busy_run, run_of])
def test_the_page_is_legible(show, run):
    assert_legible(show, program_page(run(), None, 0))
