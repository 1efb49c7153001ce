"""What records say of zones and prices, and how links are timed."""

import pytest

from aggplan import read_topology
from aggplan.report.program import ProgramRun, describe_program
from aggplan.spark import last_run, planned
from aggplan.spark.application import Application
from aggplan.spark.backend.jvm import Executor
from aggplan.spark.backend.link_timer import timed_rounds

ZONES = read_topology({"zones": {"a": "h[1-2]", "b": "h[3-4]"}}, prices="aws")


def test_a_round_fetches_a_bounded_amount_through_spark(sc):
    jvm, driver = Application.of(sc).jvm, Executor("localhost", "driver")
    with timed_rounds(jvm, {"here": driver}) as read:
        [(size, seconds)] = read("here", ["here"]).values()
    assert 0 < size < 50e6 and seconds > 0


def test_with_prices_and_no_objective_the_record_says_what_cost_would_have_saved(spark):
    def record(**options):
        rows = spark.range(0, 400_000, 1, 8).selectExpr("xxhash64(id % 50000) k")
        with planned(ZONES, simulate_hosts=True, **options):
            rows.groupBy("k").count().collect()
        return last_run()

    unasked, for_cost = record(), record(objective="cost")
    saved_bytes = unasked.planned_cross_rack_bytes - for_cost.planned_cross_rack_bytes
    assert (unasked.planned, for_cost.planned, for_cost.cost_would_save) == (False, True, 0)
    assert unasked.cost_would_save == pytest.approx(saved_bytes * 0.02 / 2**30, rel=0.25)
    assert "across zones" in for_cost.reason and "rack" not in str(for_cost)
    table = describe_program(ProgramRun([unasked.to_dict()] * 2, []))
    assert "across zones" in table and table.count('"cost" would have saved') == 1
