"""Real clusters whose hosts no file names. Speeds and seconds are left to the benchmark."""

import shutil

import pytest

from benchmarks.clusters import churn, finding
from benchmarks.clusters.labs import HOSTS, labelled_cluster
from benchmarks.hadoop.cluster import running_cluster
from benchmarks.hadoop.spark import MODES, PROGRAMS, run_on_yarn
from benchmarks.lab import why_unavailable

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable())),
]


@pytest.mark.lab
class TestUnnamedHosts:
    @pytest.fixture(scope="class")
    def cluster(self):
        with labelled_cluster(HOSTS) as cluster:
            cluster.start()
            yield cluster

    @pytest.mark.parametrize("way", finding.WAYS)
    def test_a_sum_stays_near_the_floor(self, cluster, way):
        with finding.application(cluster, way) as driver:
            if way == "measure":
                assert finding.measured(cluster, driver).has_groups_of(cluster)
            runs = finding.sums(cluster, driver, way)
        assert all(1 <= run.over_floor <= 1.3 for run in runs), runs
        if way == "environment":
            assert len({chunk.host for chunk in runs[-1].record.chunks}) == 12


@pytest.mark.lab
class TestChurn:
    @pytest.fixture(scope="class")
    def cluster(self):
        with churn.churning_cluster() as cluster:
            yield cluster

    def test_executors_that_join_or_leave_change_the_plan_and_not_the_answer(self, cluster):
        steps = churn.loop(cluster)
        for step in steps:
            # Fused maps may leave no merge to place. Those of a cached input leave some.
            assert step.merged_on["cached tree"], step
            assert all(on <= step.workers for on in step.merged_on.values()), step
        assert steps[3].merged_on["cached tree"] == {"h02", "h04"}

    def test_outputs_that_outlive_their_executors_are_planned(self, cluster):
        record = churn.from_no_executors(cluster)
        assert record.map_bytes and record.found_topology.rack_noun == "zone"

    def test_added_stages_keep_the_resource_profile_of_the_maps(self, cluster):
        records, profiles = churn.with_a_profile(cluster)
        assert [record.planned for record in records] == [True, True]
        assert profiles == {1}


@pytest.mark.hadoop
@pytest.mark.skipif(not shutil.which("mvn"), reason="the Hadoop lab needs Maven")
class TestYarn:
    @pytest.fixture(scope="class")
    def cluster(self):
        with running_cluster() as cluster:
            yield cluster

    @pytest.mark.parametrize("mode", MODES)
    @pytest.mark.parametrize("program", PROGRAMS)
    def test_a_program_sends_at_most_half_of_stocks_bytes(self, cluster, program, mode):
        stock, ours = (run_on_yarn(cluster, program, mode, planned) for planned in (False, True))
        [record] = ours.records
        assert ours.answer == stock.answer and record["planned"]
        assert 0 < record["cross_rack_bytes"] <= ours.cross_rack <= stock.cross_rack / 2
        assert "aggplan-records" not in cluster.hadoop("fs", "-ls", "-R", "/")
