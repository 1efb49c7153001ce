"""The examples that need no engine but the local one. The others are run beside their engines."""

import csv
import re
import subprocess
import sys

import pytest

from tests.conftest import PROJECT

pytestmark = pytest.mark.example


def run_example(name, *arguments):
    command = [sys.executable, PROJECT / "examples" / f"{name}.py", *arguments]
    return subprocess.check_output(command, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("word_count", r"self\t\d+"),
        ("what_if", r"Bytes across racks .*  0% to \d+% less"),
        ("data_frames", r"sql, planned(.|\n)*The same rows as stock: True"),
        ("custom_aggregation", r"Same as without a plan: True"),
    ],
)
def test_example(name, shown):
    assert re.search(shown, run_example(name))


def kilobytes_moved(*books):
    return [int(size) for size in re.findall(r"(\d+) kB move", run_example("key_overlap", *books))]


def test_key_overlap_moves_less_on_two_made_up_languages(tmp_path):
    for language in "ab":
        (tmp_path / language).write_text(" ".join([f"{language}{n}" for n in range(900)] * 6))
    by_size, by_overlap = kilobytes_moved(*tmp_path.iterdir())
    assert by_overlap < by_size


@pytest.mark.slow
def test_key_overlap_moves_less_on_the_books(shared_data):
    by_size, by_overlap = kilobytes_moved(*sorted((shared_data / "text").glob("*.txt")))
    assert by_overlap < by_size


def test_no_published_algorithm_beats_auto_in_the_taxonomy_study(tmp_path):
    printed = run_example("taxonomy_study", tmp_path, "--trials", "1", "--points", "1")
    assert min(map(float, re.findall(r"\d\.\d\d", printed))) == 1
    assert len(list(tmp_path.glob("*.png"))) == 3


def test_the_quick_topology_study(tmp_path):
    printed = run_example("topology_study", "--quick", "--out", tmp_path)
    assert "| CamCube |" in printed and "of 12 placements" in printed
    assert (tmp_path / "topologies.png").read_bytes().startswith(b"\x89PNG")
    rows = csv.DictReader((tmp_path / "topologies.csv").read_text().splitlines())
    seconds = {(row["topology"], row["division"]): float(row["seconds"]) for row in rows}
    # A split of 0.6 GB, then the largest share of 3 GB, each on its own 1 Gbps link.
    assert seconds["MapReduce", "uniform"] == pytest.approx(4.8 + 24 / 3)
    assert seconds["MapReduce", "pareto"] == pytest.approx(4.8 + 24 * 0.8)
    # Behind one 1 Gbps link, a mapper needs that long for its whole output.
    assert seconds["Hierarchical", "uniform"] == pytest.approx(4.8 + 24)
