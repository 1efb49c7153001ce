"""Executors need nothing installed."""

import pickle
import subprocess
import sys
from operator import add

from pyspark.serializers import CloudPickleSerializer

from aggplan.spark import distinct, last_run, planned, runs, tree_aggregate, tree_reduce

LOAD = """
import pickle, sys
sys.modules["aggplan"] = None
for task in pickle.load(sys.stdin.buffer):
    pickle.loads(task)
"""


def test_every_task_loads_where_aggplan_cannot_be_imported(sc, cache, monkeypatch):
    tasks, dumps = [], CloudPickleSerializer.dumps

    def noted(serializer, value):
        tasks.append(dumps(serializer, value))
        return tasks[-1]

    data = cache(sc.parallelize(range(3), 3))
    monkeypatch.setattr(CloudPickleSerializer, "dumps", noted)
    assert tree_reduce(data, add) == 3
    assert [tree_aggregate(data, 0, add, add, final_on_executor=True) for _ in "12"] == [3, 3]
    assert last_run().fused
    with planned(levels=["host"]):
        assert data.map(lambda n: (0, n)).reduceByKey(add, 1).collect() == [(0, 3)]
    assert distinct(data, 1).count() == 3
    assert runs()[-2].planned
    done = subprocess.run(
        [sys.executable, "-c", LOAD], input=pickle.dumps(tasks), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
