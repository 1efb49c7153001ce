"""Broadcasts on one machine. `test_on_lab.py` counts their bytes on real links."""

import os
import socket
import weakref
from functools import partial
from inspect import currentframe

from aggplan import read_topology
from aggplan.spark import broadcast_settings, last_run, planned, runs

MB = 1_000_000


def test_spark_reads_each_hosts_rack_from_the_settings(sc, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", {"a1": "10.0.0.1", "a2": "", "fd00::1": ""}.get)
    topology = read_topology({"racks": {"rack ü": ["a1", "a2"], "other": ["fd00::1"]}})
    settings, java = broadcast_settings(topology, tmp_path), partial(getattr, sc._jvm)
    conf = java("org.apache.spark.SparkConf")(False)
    for key, value in settings.items():
        conf.set(key, value)
    mapper = java(settings["spark.storage.replication.topologyMapper"])(conf)
    *same, other = (mapper.getTopologyForHost(h).get() for h in ("a1", "a2", "10.0.0.1", "fd00::1"))
    assert len(set(same)) == 1 and other not in same


def test_a_function_that_pyspark_broadcasts_has_a_record_before_its_actions(sc):
    noise = os.urandom(2 * MB)
    with planned():
        assert sc.parallelize([0], 1).treeAggregate(0, lambda *_: len(noise), max) == len(noise)
    assert [record.kind for record in runs()[-2:]] == ["broadcast", "tree"]


def test_a_broadcast_is_stocks_and_has_its_record_once_it_is_used(sc):
    noise = os.urandom(MB)
    with planned():
        dropped = weakref.ref(sc.broadcast(noise))
        small, tiny = sc.broadcast(value=7), last_run()
        large, site = sc.broadcast(noise), f"test_broadcast.py:{currentframe().f_lineno}"
    assert dropped() is None
    assert "smaller than" in tiny.reason and last_run() is None
    reading = sc.parallelize([0], 1).map(lambda _: (small.value, large.value))
    assert reading.collect() == [(7, noise)]
    record = last_run()
    assert (record.kind, record.planned, record.cross_rack_bytes) == ("broadcast", False, None)
    assert record.call_site == site
