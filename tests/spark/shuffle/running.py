"""Planned shuffles on a local master: the merges are real, and the hosts are names."""

from contextlib import contextmanager

from aggplan.spark import planned, runs
from tests.clusters import rack_tree

TOPOLOGY = rack_tree(racks=2, hosts=2, rack_speed=1e6)


@contextmanager
def recorded(**options):
    """Gives a list that holds the block's records once it has ended."""
    found, before = [], runs()
    with planned(TOPOLOGY, simulate_hosts=True, **options):
        yield found
    known = set(map(id, before))
    found += [run for run in runs() if id(run) not in known and run.kind != "other"]


def forced(*levels):
    return recorded(levels=levels or ["rack"])


def rows(frame):
    """In any order. As text, NaN equals NaN."""
    return sorted(map(repr, frame.collect()))
