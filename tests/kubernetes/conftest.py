import pytest

from aggplan import read_topology
from benchmarks.kubernetes.cluster import HEAD, why_unavailable

FOUR_NODES = read_topology(
    {"racks": {"zone-a": [HEAD, "a1"], "zone-b": ["b1", "b2"], "zone-c": ["c1"]}},
    bandwidth={"rack": "100Mbps"},
)
ON_KUBERNETES = [
    pytest.mark.kubernetes,
    pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable())),
]
# Every map has every key, and no codec shrinks the keys.
MAPS, KEYS = 16, 50_000
GROUP_BY = f"""
    select count(*), sum(n), sum(total) from (
        select count(*) n, sum(id) total from range(0, {MAPS * KEYS}, 1, {MAPS})
        group by xxhash64(id % {KEYS}))
"""
ROWS = f"[{KEYS},{MAPS * KEYS},{sum(range(MAPS * KEYS))}]"
FEW_REDUCERS = {"spark.sql.shuffle.partitions": "8"}


def planned_records(application):
    return [record for record in application.records() if record["planned"]]


def merging_hosts(record):
    return {host for level in record["levels"] for host in level["hosts"]}


def warnings_of(application):
    lines = application.log().splitlines()
    return [line for line in lines if " WARN " in line and "aggplan" in line]
