"""`aggplan submit`. The longer cases are in tests/spark/submit."""

import subprocess
import sys

import pytest

from tests.extension.test_build import script_on_path, spark_with


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--objective costs", 'Did you mean "cost"'),
        ("--levels rack,hosts", 'Did you mean "host"'),
        ("--algorithm exakt", 'Did you mean "exact"'),
        ("--budget much", "much"),
        ("--plan nowhere.json", "nowhere.json"),
        ("--topology nowhere.yaml", "nowhere.yaml"),
        ("--bandwidth 1Gbps", "--bandwidth needs --topology"),
        ("--record a.txt", "a.txt is used for something else"),
        ("--report no/page.html", "its folder does not exist"),
        ("--master yarn", "-- is missing before --master"),
        ("--conf=a=b", "-- is missing before --conf"),
        ("", "has no bin/spark-submit"),
    ],
)
def test_bad_input_is_refused_before_spark_starts(aggplan, monkeypatch, tmp_path, options, said):
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    status, out, err = aggplan(f"submit {options} -- job.py a.txt --objective other")
    assert (status, out) == (2, "") and said in err


def test_a_wrapper_named_spark_submit_needs_sparks_folder(tmp_path, monkeypatch):
    def run(options):
        text = f'exec {sys.executable} -m aggplan submit {options} -- "$@"'
        wrapper = script_on_path(tmp_path, monkeypatch, text)
        return subprocess.run([wrapper, "--version"], capture_output=True, text=True, timeout=120)

    refused = run("")
    assert refused.returncode == 2 and "a wrapper that runs aggplan again" in refused.stderr
    home = spark_with(tmp_path / "spark", compiler='echo "$@"')
    assert run(f"--spark-home {home}").stdout == "--version\n"
