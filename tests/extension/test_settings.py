"""`aggplan settings`, and options as the extension's settings."""

import json
from pathlib import Path

import javaproperties
import pytest

import aggplan as library
from aggplan.extension.settings import option_values
from tests.cli.conftest import aggplan

from .test_build import spark_with

__all__ = ["aggplan"]
JAR = "local:///opt/spark/jars/aggplan.jar"


@pytest.fixture
def settings(aggplan, tmp_path, monkeypatch):
    """What Spark would read from the command's output."""
    monkeypatch.setenv("AGGPLAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SPARK_CONF_DIR", raising=False)

    def run(options):
        status, out, err = aggplan(f"settings --jar {JAR} {options}")
        assert status == 0, err
        read = javaproperties.loads(out)
        assert list(read) == [line.split()[0] for line in out.splitlines()]
        return read

    return run


def test_a_jar_and_a_class_are_all_that_is_needed(settings):
    assert settings("") == {
        "spark.jars": JAR,
        "spark.driver.extraClassPath": "/opt/spark/jars/aggplan.jar",
        "spark.sql.extensions": "aggplan.Extension",
    }


def test_options_become_settings(settings, tmp_path):
    read = settings("--objective cost --prices aws --record 'my\\ récords'")
    assert read["spark.aggplan.objective"] == "cost"
    assert json.loads(read["spark.aggplan.prices"])["crossZone"] == pytest.approx(0.02 / 2**30)
    assert read["spark.aggplan.record"] == f"file:{tmp_path}/my\\ récords"
    assert settings("--record s3a://b/runs")["spark.aggplan.record"] == "s3a://b/runs"


def test_a_topology_is_inline_with_its_prices_and_slow_unknown_uplinks(settings):
    Path("t.yaml").write_text("racks: {'süd \"1\"': [a, b], west: [c]}\n", "utf-8")
    topology = json.loads(settings("--topology t.yaml --prices gcp")["spark.aggplan.topology"])
    speeds = {rack: speed for rack, (speed, _) in topology["uplinks"].items()}
    assert topology["priced"] and speeds == {'süd "1"': 100e6 / 8, "west": 100e6 / 8}
    assert "No bandwidth is given for 2 uplinks: assumed 100 Mbps." in topology["notes"]
    topology = settings("--topology t.yaml --bandwidth rack=1Gbps")["spark.aggplan.topology"]
    assert json.loads(topology)["uplinks"]["west"][0] == 1e9 / 8


def test_a_large_topology_is_a_file_that_spark_ships(settings):
    Path("t.yaml").write_text("racks: {a: 'h[0001-0500]', b: 'h[0501-1000]'}\n")
    read = settings("--topology t.yaml")
    file = Path(read["spark.files"])
    assert read["spark.aggplan.topology"] == file.name and '"h1000"' in file.read_text()


def test_the_lines_can_be_appended_to_defaults_that_name_other_extensions(settings, tmp_path):
    (spark_with(tmp_path / "spark") / "conf").mkdir()
    (tmp_path / "spark/conf/spark-defaults.conf").write_text(
        "spark.jars=/old/aggplan.jar, /lib/delta.jar\n"
        "spark.driver.extraClassPath /lib/*:/old/aggplan.jar\n"
        "spark.sql.extensions : aggplan.Extension,\\\r\n   io.delta.sql.Extension \n"
    )
    assert settings("--spark-home spark") == {
        "spark.jars": f"/lib/delta.jar,{JAR}",
        "spark.driver.extraClassPath": "/lib/*:/opt/spark/jars/aggplan.jar",
        "spark.sql.extensions": "io.delta.sql.Extension,aggplan.Extension",
    }


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--objective costs", 'Did you mean "cost"'),
        ("--prices awz", 'Did you mean "aws"'),
        ("--topology measure", "--save-topology"),
        ("--bandwidth 1Gbps", "--bandwidth needs --topology"),
        ("--record a.txt", "takes a folder"),
        ("--record a,b", "comma"),
        ("--jar /opt/none/aggplan.jar", "local:///PATH"),
        ("--spark-home .", "is not Spark's folder"),
    ],
)
def test_bad_input_prints_no_line(aggplan, options, said):
    status, out, err = aggplan(f"settings {options}")
    assert (status, out) == (2, "") and said in err


def test_a_spark_that_does_not_fit_prints_no_line(aggplan, tmp_path):
    spark_with(tmp_path / "old", "spark-core_2.12-3.3.0.jar")
    status, out, err = aggplan("settings --spark-home old")
    assert (status, out) == (1, "") and "this is Spark 3.3.0" in err


def test_a_saved_plan_lists_the_hosts_under_each_merge_below_the_root():
    topology = library.read_topology("topologies/three-racks.yaml")
    chunks = [("h05", 30), ("h06", 20), ("h01", 40)]
    plan = library.plan(topology, chunks, "h01", "max", "cost")
    levels = json.loads(option_values(plan=plan)["plan"])
    assert levels == [[{"host": "h01", "from": ["h01"]}, {"host": "h05", "from": ["h05", "h06"]}]]
