"""The logs of planned runs, alone and beside those of stock runs."""

import json
from pathlib import Path

import pytest

from .samples import MB, ZONES, application, keyed, query, recorded, said


def group_by(number=0, table="k", **more):
    """As stock, it sends 400 MB."""
    return query("HashAggregate", "HashAggregate", 1000, number=number, columns=table, **more)


def planned_group_by(crossed, number=0, **more):
    return [*group_by(number, **more), recorded(crossed, 390 * MB, query=number)]


@pytest.fixture
def compare(aggplan):
    Path("zones.yaml").write_text(ZONES)

    def run(before, after, options="--json"):
        for folder, logs in {"old": before, "new": after}.items():
            Path(folder).mkdir(exist_ok=True)
            for number, log in enumerate(logs):
                Path(folder, str(number)).write_text(log.replace("app-1", f"{folder}-{number}"))
        ended = aggplan(f"advise new --before old --topology zones.yaml {options}")
        return json.loads(ended.out)["before_and_after"] if "--json" in options else said(ended)

    return run


def saved(found):
    return [pair["saved"] and pair["saved"]["cross_zone_bytes"] / MB for pair in found["pairs"]]


def test_a_planned_log_alone_gives_what_crossed_beside_the_model(on_log, advice):
    log = application(planned_group_by(100 * MB))
    found = advice(log, "--prices aws")
    [run] = found["planned_runs"]
    assert (run["cross_zone_bytes"], run["stock"]["cross_zone_bytes"]) == (100 * MB, 390 * MB)
    assert run["cost"] == pytest.approx(100 * MB * 0.02 / 2**30)
    assert found["stages"] == found["left_out"] == []
    assert "100 MB crossed zones. By the model, stock would have sent 390 MB" in said(on_log(log))


def test_the_saving_is_measured_against_the_stock_run_and_not_the_model(compare):
    logs = [application(group_by())], [application(planned_group_by(100 * MB))]
    assert saved(compare(*logs)) == [300]
    text = compare(*logs, "--prices aws --runs-per-month 3000 --report r.html")
    assert text.startswith("The bytes across zones fell from 400 MB to 100 MB a run: 75% less.")
    assert "That saves $16.76 a month." in text
    assert "<td>400 MB</td><td>100 MB</td><td>300 MB</td>" in Path("r.html").read_text()


def test_the_messages_of_added_stages_come_off_the_saving(compare):
    twice = [*group_by()][1:] * 2
    after = application([next(group_by())], twice, [recorded(100 * MB, 390 * MB, query=0)])
    # Two more stages ran on each of the two hosts in the other zone.
    assert saved(compare([application(group_by())], [after])) == [300 - 4 * 0.055]


def test_a_loss_is_a_loss(compare):
    logs = [application(group_by())], [application(planned_group_by(500 * MB))]
    assert saved(compare(*logs)) == [-100]
    assert "rose from 400 MB to 500 MB a run: 25% more" in compare(*logs, "")


def test_queries_pair_by_what_they_read_in_any_order(compare):
    before = application(group_by(0, "a"), group_by(1, "b"), group_by(2, "gone"))
    after = application(
        planned_group_by(50 * MB, 0, table="b"), planned_group_by(250 * MB, 1, table="a")
    )
    found = compare([before], [after])
    assert saved(found) == [350, 150, None]
    assert found["before"]["cross_zone_bytes"] == 800 * MB
    assert found["pairs"][2]["reason"] == "It is only in the logs before."


def test_lines_of_rdd_code_pair_after_they_have_moved(compare):
    before = application(keyed("distinct", 0, "job.py:7"), keyed("distinct", 1, "job.py:9"))
    records = [recorded(n * MB, 400 * MB, kind="keyed", call_site=f"job.py:{n}") for n in (9, 11)]
    assert saved(compare([before], [application(keyed("distinct"), records)])) == [391, 389]


def test_programs_pair_by_name_and_each_side_is_the_mean_of_its_runs(compare):
    def planned(size, name):
        return application(planned_group_by(size * MB), name=name)

    before = [application(group_by(), name=name) for name in ("sales 01", "stock", "sales 02")]
    after = [planned(10, "stock"), planned(100, "sales 03"), planned(200, "sales 04")]
    found = compare(before, after)
    assert [pair["program"] for pair in found["pairs"]] == ["stock", "sales *"]
    assert saved(found) == [390, 250]


@pytest.mark.parametrize(("rows", "saving"), [(1050, 300), (500, None), (2000, None)])
def test_inputs_of_other_sizes_are_not_compared(compare, rows, saving):
    before = application(group_by(input_rows=1000))
    after = application(planned_group_by(100 * MB, input_rows=rows))
    assert saved(compare([before], [after])) == [saving]
    assert saving or "1,000 rows before" in compare([before], [after], "")


def test_every_word_after_before_is_an_earlier_log(aggplan, compare):
    compare([application(group_by())] * 2, [application(planned_group_by(100 * MB))])
    for logs in ("new --before old/0 old/1", "--before old new", ". --before old"):
        found = json.loads(aggplan(f"advise {logs} --topology zones.yaml --json").out)
        assert (saved(found["before_and_after"])[0], found["stages"]) == (300, []), logs
    assert "later logs first" in aggplan("advise --before old/0 old/1 new").err
    assert "Give --topology" in " ".join(aggplan("advise new --before old").err.split())


def test_an_exchange_that_was_not_measured_shows_no_saving(advice):
    found = advice(application(group_by(), [recorded(None, 390 * MB, query=0)]))
    assert found["planned_runs"][0]["cross_zone_bytes"] == 390 * MB
    assert "counted as stock would have sent them" in found["notes"][-1]


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"kind": "sql", "planned": true, "cross_rack_bytes": "x"}']
)
def test_a_damaged_record_is_named(on_log, line):
    status, _, err = on_log(application(group_by(), [recorded(1, 1) | {"line": line}]))
    assert status == 2 and "malformed" in err
