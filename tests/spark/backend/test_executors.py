"""Executors that are not there yet, or that have another Python."""

import os
import subprocess
import sys
from operator import add
from pathlib import Path

import pyspark
import pytest

from aggplan import InputError
from aggplan.spark import tree_reduce


def test_another_python_is_refused_before_the_map(sc, tmp_path, monkeypatch, counted):
    program = tmp_path / "python"
    program.write_text("#!/bin/sh\necho Python 3.9.18\n")
    program.chmod(0o755)
    monkeypatch.setattr(sc, "pythonExec", str(program))
    with counted() as work:
        for _ in range(2):
            with pytest.raises(InputError, match=r"executors run Python 3\.9 .* PYSPARK_PYTHON"):
                tree_reduce(sc.parallelize([1, 2], 2), add)
    assert work.jobs == 1


def test_the_same_version_under_another_name_is_accepted(sc, tmp_path, monkeypatch):
    program = tmp_path / "python"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr(sc, "pythonExec", str(program))
    assert tree_reduce(sc.parallelize([1, 2], 1), add) == 3


FROM_NO_EXECUTORS = """
from operator import add
from pyspark import SparkConf, SparkContext
from aggplan.spark import last_run, tree_reduce

conf = SparkConf().setMaster("local-cluster[1,2,1024]").set("spark.ui.enabled", "false")
conf.set("spark.dynamicAllocation.enabled", "true")
conf.set("spark.dynamicAllocation.shuffleTracking.enabled", "true")
conf.set("spark.driver.maxResultSize", "300k")
with SparkContext(conf=conf) as sc:
    executors = sc._jsc.sc().getExecutorMemoryStatus().size() - 1
    total = tree_reduce(sc.parallelize(range(6), 6).map(lambda n: (n, bytes(200_000))), max)
    print(executors, total[0], last_run().planned)
"""


@pytest.mark.slow
def test_with_dynamic_allocation_a_tree_is_planned_once_the_map_has_run(sc, tmp_path):
    home = Path(pyspark.__file__).parent
    # The workers write under Spark's home.
    for part in ("bin", "jars", "python"):
        (tmp_path / part).symlink_to(home / part)
    [core] = home.glob("jars/spark-core_*")
    environment = os.environ | {
        "SPARK_HOME": str(tmp_path),
        "SPARK_SCALA_VERSION": core.name.split("_")[1].partition("-")[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    command = [sys.executable, "-c", FROM_NO_EXECUTORS]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert done.stdout == "0 5 True\n", done.stderr[-2000:]
