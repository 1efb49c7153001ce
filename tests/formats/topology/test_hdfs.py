"""What `hdfs dfsadmin` prints."""

import re

import pytest

from ..samples import RACKS, fixture, notes, parse, racks, refusal


def test_dead_nodes_are_left_out():
    assert "Left out as dead: dn5." in notes(parse(fixture("report.txt")))


def test_no_rack_line_means_the_default_rack():
    topology = parse(fixture("report.txt").replace("Rack: /dc1/rack2\n", ""))
    assert topology.racks["/default-rack"] == ("dn3", "dn4")


def test_hosts_in_the_default_rack_beside_real_ones_are_named():
    topology = parse(fixture("print-topology.txt").replace("/dc1/rack2", "/default-rack"))
    assert racks(topology) == RACKS
    assert "may be a mistake: dn3, dn4." in notes(topology)


def test_a_decommissioning_node_is_listed_twice_and_counts_once():
    again = "\nDecommissioning datanodes (1):\n\nName: 10.0.1.1:9866 (dn1)\nHostname: dn1\n"
    assert racks(parse(fixture("report.txt") + again)) == RACKS


def test_hadoop_1_lists_the_dead_after_the_live():
    text = "Datanodes available: 1 (2 total, 1 dead)\n\nName: 10.0.0.1:50010\nName: 10.0.0.2:1\n"
    assert parse(text).hosts == ("10.0.0.1",)


def test_datanodes_on_one_machine_are_one_host():
    topology = parse("Rack: /r\n  10.0.0.1:50010 (a)\n  10.0.0.1:50011 (a)\n")
    assert topology.hosts == ("a",)
    assert "share an address" in notes(topology)


def test_hosts_that_all_call_themselves_localhost_stay_apart():
    text = "Rack: /r\n  10.0.0.1:9866 (localhost)\n  10.0.0.2:9866 (localhost)\n"
    assert parse(text).hosts == ("10.0.0.1", "10.0.0.2")


def test_ipv6():
    assert parse("Rack: /r\n  [2001:db8::1]:9866 (a)\n").host("2001:db8::1") == "a"


@pytest.mark.parametrize(
    "tail", ["Ra", "Rack: /dc1/ra", "  10", "  10.0.", "  10.0.3.5", " 10.0.3.5:98", " h:1 (d"]
)
def test_a_listing_that_is_cut_off(tail):
    message = refusal(parse, fixture("print-topology.txt") + tail)
    assert message.startswith("file:9: ") and "cut off" in message


def test_a_report_that_is_cut_off():
    text = fixture("report.txt")
    assert refusal(parse, text[: text.index("Name: 10.0.2.4")]).startswith(
        "file:5: 4 datanodes are live, but 3 are listed."
    )
    assert "dn4 has no details" in refusal(parse, text[: text.index("Hostname: dn4")])


@pytest.mark.parametrize(
    "text",
    [
        "Rack: /r\n 10.0.0.1:1 (a) Decommission In Progress\n 10.0.0.2:1 (b) Decommissioned\n",
        "Live datanodes (2):\n"
        "Name: 10.0.0.1:1 (a)\nDecommission Status : Decommission in progress\n"
        "Name: 10.0.0.2:1 (b)\nDecommission Status : Decommissioned\n",
        "host,rack,status\na,/r,Draining\nb,/r,decommissioned\n",
        '{"items": [{"hostname": "a", "rackId": "/r", "commissionState": "COMMISSIONED"},'
        '{"hostname": "b", "rackId": "/r", "commissionState": "DECOMMISSIONED"}]}',
    ],
    ids=["printTopology", "report", "table", "Cloudera"],
)
def test_a_decommissioned_host_is_left_out(text):
    topology = parse(text)
    assert topology.hosts == ("a",)
    assert re.search(r"Left out as [a-z ]+: b\.", notes(topology))
