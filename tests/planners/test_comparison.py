"""`compare`, and the baselines in it."""

import json

import pytest

import aggplan
from aggplan.planners.baselines import spark_group_counts
from aggplan.planners.comparison import beside_baseline
from aggplan.planners.registry import ALGORITHMS
from tests.clusters import figure_1, rack_tree
from tests.spark.fixtures import spark_context  # noqa: F401

TOPOLOGY = rack_tree()
CHUNKS = [(host, 1e8) for host in TOPOLOGY.hosts * 4]


def compare(size_model="max", **options):
    root = None if "reducers" in options else "r0h0"
    return aggplan.compare(TOPOLOGY, CHUNKS, root, size_model, effort=0.02, **options)


def by_name(comparison):
    return {row.name: row for row in comparison.rows}


@pytest.fixture(scope="module")
def comparison():
    return compare()


def test_every_algorithm_has_a_row_or_a_reason():
    compared = aggplan.compare(*figure_1(), "t", "max")
    assert {*by_name(compared), *compared.skipped} >= set(ALGORITHMS) - {"auto"}
    assert "needs a tree" in compared.skipped["min-tree"]


def test_each_row_holds_the_estimate_of_its_plan(comparison):
    for row in comparison.rows:
        assert row.finish_time == pytest.approx(aggplan.estimate(row.plan).finish_time)


def test_bytes_across_racks_of_the_baselines(comparison):
    crossing = {name: row.cross_rack_bytes / 1e8 for name, row in by_name(comparison).items()}
    assert crossing["move-to-root"] == crossing["per-map combiner"] == 32
    assert crossing["Spark treeAggregate, depth 1"] == 32
    assert crossing["per host"] == 8
    assert crossing["per host, then rack"] == crossing["auto (cost)"] == 2


def test_the_frontier_runs_from_the_cheapest_to_the_soonest(comparison):
    frontier, rows = comparison.frontier, by_name(comparison)
    assert frontier[0].cost == pytest.approx(rows["auto (cost)"].cost)
    assert frontier[-1].finish_time == pytest.approx(rows["auto (time)"].finish_time)
    assert "move-to-root" not in [row.name for row in frontier]


@pytest.mark.parametrize(("partitions", "depth"), [(1, 2), (5, 2), (13, 2), (13, 3), (20, 5)])
def test_the_spark_baseline_groups_partitions_as_spark_does(spark_context, partitions, depth):  # noqa: F811
    def groups(a, b):
        """Each merge's set of partitions, gathered on the way."""
        both = a[0] | b[0]
        return both, a[1] | b[1] | {both}

    rdd = spark_context.parallelize(range(partitions), partitions)
    _, seen = rdd.map(lambda n: (frozenset([n]), frozenset())).treeReduce(groups, depth)
    compared = aggplan.compare(TOPOLOGY, CHUNKS[:partitions], "r0h0", "max", effort=0)
    plan = by_name(compared)[f"Spark treeAggregate, depth {depth}"].plan
    members = {chunk.id: frozenset([number]) for number, chunk in enumerate(plan.chunks)}
    for merge in plan.merges:
        members[merge.id] = frozenset().union(*map(members.get, merge.inputs))
        assert members[merge.id] in seen
    assert len(members[plan.result.id]) == partitions


def test_spark_sends_31_of_1000_partials_to_the_driver():
    assert list(spark_group_counts(1000, 2)) == [31]


@pytest.mark.parametrize(
    ("engine", "baseline"),
    [
        (None, "move-to-root"),
        ("hadoop", "per-map combiner"),
        ("spark", "Spark treeAggregate, depth 2"),
    ],
)
def test_the_summary_is_against_the_engines_own_tree(engine, baseline):
    compared = compare(engine=engine)
    again = beside_baseline(compared.planned.plan)
    assert compared.baseline.name == again.baseline.name == baseline
    assert again.baseline.finish_time == pytest.approx(compared.baseline.finish_time)
    assert compared.planned.finish_time <= min(row.finish_time for row in compared.rows) * 1.000001


def test_an_unknown_overlap_gives_a_range():
    compared = compare(None)
    worst = compared.without_overlap
    assert (compared.planned.plan.size_model, worst.planned.plan.size_model) == ("max", "sum")
    assert worst.planned.cross_rack_bytes == worst.baseline.cross_rack_bytes
    assert " 0% to " in str(compared)
    assert json.loads(json.dumps(compared.to_dict()))["without_overlap"]["size_model"] == "sum"


def test_where_no_tree_is_soonest_the_cheaper_plan_is_pointed_out():
    tiny = [(host, 100) for host in TOPOLOGY.hosts]
    compared = aggplan.compare(TOPOLOGY, tiny, "r0h0", "max", engine="hadoop", effort=0)
    assert compared.planned.cost == compared.baseline.cost
    assert "With --objective cost:" in str(compared)


def test_limits_bind_only_the_planned_rows():
    rows = by_name(compare(max_fan_in=3))
    assert max(len(merge.inputs) for merge in rows["auto (time)"].plan.merges) <= 3
    assert len(rows["move-to-root"].plan.merges[0].inputs) == 48


def test_a_keyed_job_names_its_hottest_reducer():
    compared = compare(reducers=3, shares=[1, 1, 6])
    assert "reducer 2 on r2h0" in compared.notes[0]
    assert compared.baseline.cross_rack_bytes == pytest.approx(32e8)
    for row in compared.rows:
        assert row.finish_time == pytest.approx(aggplan.estimate(row.plan).finish_time)


@pytest.mark.parametrize("size_model", ["heaps:0.6", "union:300MB"])
def test_a_condensed_job_sends_the_same_bytes(size_model, monkeypatch):
    whole = by_name(compare(size_model, reducers=24))
    monkeypatch.setattr("aggplan.planners.comparison._MODELLED_PIECES", 400)
    condensed = compare(size_model, reducers=24)
    assert len(condensed.planned.plan) == 12
    assert any("two bundles" in note for note in condensed.notes)
    for name in ("per-map combiner", "per host", "per host, then rack"):
        row = by_name(condensed)[name]
        assert row.cross_rack_bytes == pytest.approx(whole[name].cross_rack_bytes)
        assert row.finish_time == pytest.approx(whole[name].finish_time, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"reducers": 2}])
def test_nothing_to_compare(options):
    compared = aggplan.compare(TOPOLOGY, [], **options)
    assert {row.cost for row in compared.rows} == {0}
    assert max(map(len, str(compared).splitlines())) <= 80


def test_a_job_with_too_many_reducers_to_simulate_has_the_times_of_the_keyed_planner(monkeypatch):
    topology = aggplan.read_topology({"racks": {f"r{n}": f"r{n}h[1-20]" for n in range(4)}})
    job = topology, [(host, 1e9) for host in topology.hosts]
    options = {"size_model": "max", "reducers": 80, "engine": "spark"}
    simulated = aggplan.compare(*job, **options)
    monkeypatch.setattr("aggplan.planners.comparison._MODELLED_PIECES", 100)
    condensed, shuffle = aggplan.compare(*job, **options), aggplan.plan_shuffle(*job, **options)
    assert len(condensed.planned.plan) == 16
    assert condensed.planned.finish_time == shuffle.traffic.seconds
    for row in ("planned", "baseline"):
        wanted = getattr(simulated, row).finish_time
        assert getattr(condensed, row).finish_time == pytest.approx(wanted, rel=0.1)
