"""Standalone clusters whose workers have their place in their environment."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from aggplan import Topology, read_topology
from benchmarks.lab import Lab
from benchmarks.spark.cluster import PROJECT, SparkCluster

UPLINK = 25e6
HOSTS = read_topology(PROJECT / "topologies/lab-3x4.yaml")


@contextmanager
def labelled_cluster(
    topology: Topology, cores: int = 1, settings: Mapping[str, str] | None = None
) -> Iterator[SparkCluster]:
    """It has yet to be started."""
    variables = {host: {"AGGPLAN_ZONE": topology.rack_of(host)} for host in topology.hosts}
    with Lab(topology) as lab:
        yield SparkCluster(lab, cores, variables, settings)
