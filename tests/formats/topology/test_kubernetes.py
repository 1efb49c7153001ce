"""What `kubectl get nodes` and `kubectl get pods` print."""

import json
import re

import pytest
import yaml

from aggplan import plan, read_chunks, read_topology

from ..samples import CASES, RACKS, case, fixture, notes, parse, racks, refusal

NODES = json.loads(fixture("kubernetes.json"))


def test_zones_are_a_tier():
    topology = read_topology(NODES)
    assert topology.locations["dn3"][1:] == ("north-b", "north")
    assert set(topology.tiers) == {"host", "rack", "zone"}


def test_a_bare_array_yaml_and_legacy_labels():
    legacy = fixture("kubernetes.json").replace("topology.", "failure-domain.beta.")
    for text in (json.dumps(NODES["items"]), yaml.safe_dump(NODES), legacy):
        assert racks(parse(text)) == RACKS


def test_a_single_node():
    assert parse(json.dumps(NODES["items"][0])).hosts == ("dn1",)


def test_a_node_that_is_not_ready_is_left_out():
    topology = parse(fixture("kubernetes.json").replace('"True"', '"Unknown"', 1))
    assert "dn1" not in topology.hosts
    assert "Left out as not ready: dn1." in topology.notes


def test_a_node_with_no_zone_is_named():
    topology = parse(fixture("kubernetes.json").replace("io/zone", "io/other", 1))
    assert racks(topology) == [["dn1"], ["dn2"], ["dn3", "dn4"]]
    assert "no zone are put in one zone of their own: dn1." in notes(topology)


@pytest.mark.parametrize(
    "text",
    [fixture("kubernetes.json").replace('"Node"', '"Pod"'), "NAME  STATUS  ROLES\na  Ready  x"],
    ids=["pods", "table"],
)
def test_other_output_names_the_right_command(text):
    assert "kubectl get nodes -o json" in refusal(parse, text)


def node(name, labels=(), subnet=None, address=None):
    labels = {"topology.kubernetes.io/zone": "eu-west-1a", **dict(labels)}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"podCIDRs": [subnet] if subnet else []},
        "status": {"addresses": [{"address": address}] if address else []},
    }


def pod(name, on, address, phase="Running"):
    status = {"phase": phase, "podIP": address}
    return {"kind": "Pod", "metadata": {"name": name}, "spec": {"nodeName": on}, "status": status}


def listing(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List"}


def test_pods_belong_to_nodes_by_their_subnets():
    topology = read_topology(CASES / "nodes.json")
    chunks = read_chunks(CASES / "pod-sizes.csv", topology=topology)
    assert [chunk.host for chunk in chunks] == ["node-a", "node-a", "node-b", "node-b"]
    assert plan(topology, chunks, size_model="max").cross_rack_bytes == 10e6


@pytest.mark.parametrize(
    "joined",
    [
        lambda nodes, pods: json.dumps(listing(*nodes["items"], *pods["items"])),
        lambda *lists: "\n".join(json.dumps(each, indent=4) for each in lists),
        lambda *lists: "\n".join(map(json.dumps, lists[::-1])),
        lambda *lists: "".join(map(yaml.safe_dump, lists)),
        lambda *lists: yaml.safe_dump_all(lists),
    ],
    ids=["one command", "two commands", "pods first", "YAML", "YAML documents"],
)
def test_the_pods_on_a_node_are_one_host(joined):
    pods = [pod("exec-1", "a", "10.0.0.7"), pod("exec-2", "a", "fd00::8"), pod("waits", None, None)]
    text = joined(listing(node("a"), node("b")), listing(*pods, pod("exec-3", "b", "10.0.0.9")))
    topology = parse(text)
    assert topology.hosts == ("a", "b")
    assert list(map(topology.host, ["exec-1", "10.0.0.7", "[fd00::8]:7078", "10.0.0.9"])) == [
        *"aaab"
    ]


def test_an_address_that_was_used_again_belongs_to_the_pod_that_runs():
    pods = pod("new", "a", "10.0.0.7"), pod("old", "b", "10.0.0.7", "Succeeded")
    assert read_topology(listing(node("a"), node("b"), *pods)).host("10.0.0.7") == "a"


def test_a_pod_on_a_node_that_is_not_listed():
    topology = read_topology(listing(node("a"), pod("p", "gone", "10.0.0.7")))
    assert topology.find_host("10.0.0.7") is None
    assert "not listed are left out: gone." in notes(topology)


def test_subnets_that_a_pod_contradicts_are_not_used():
    nodes = node("a", subnet="10.244.0.0/24"), node("b", subnet="10.244.1.0/24")
    topology = read_topology(listing(*nodes, pod("p", "b", "10.244.0.7")))
    assert (topology.find_host("10.244.0.7"), topology.find_host("10.244.0.8")) == ("b", None)
    assert "podCIDRs are not used" in notes(topology)


def test_subnets_under_calico_are_in_doubt():
    marked = node("a", subnet="10.244.0.0/24")
    assert "Calico" not in notes(read_topology(marked))
    marked["metadata"]["annotations"] = {"projectcalico.org/IPv4Address": "10.0.0.1/24"}
    assert "Calico may ignore" in notes(read_topology(marked))


@pytest.mark.parametrize(
    "label", ["topology.k8s.aws/network-node-layer-3", "cloud.google.com/gce-topology-subblock"]
)
def test_finer_labels_are_racks_and_free_to_cross(label):
    nodes = [node(f"dn{n}", {label: f"nn-{(n + 1) // 2}"}) for n in range(1, 5)]
    topology = read_topology(listing(*nodes), prices="aws")
    assert racks(topology) == RACKS
    assert not any(link.cost for link in topology.links)
    assert "Every host is in eu-west-1a" in notes(topology)


def test_kubectls_table_with_a_column_of_zones():
    topology = parse(case("kubectl-zones.txt"))
    assert racks(topology) == [["node-a"], ["node-b", "node-c"]]
    assert "Left out as not ready: node-d." in topology.notes


def test_kubectls_table_with_all_labels():
    rows = (
        f"dn{n}  Ready,SchedulingDisabled  <none>  os=linux,topology.kubernetes.io/zone=z{n // 3}"
        for n in range(1, 5)
    )
    assert racks(parse("\n".join(["NAME  STATUS  ROLES  LABELS", *rows]))) == RACKS


def test_a_table_in_colour():
    plain = case("kubectl-zones.txt")
    assert parse(re.sub(r"\S+", "\x1b[1;32m\\g<0>\x1b[0m", plain)) == parse(plain)


def test_a_row_that_starts_with_none_is_no_xml():
    assert racks(parse("ZONE     NAME\n<none>   a\nz        b\n")) == [["a"], ["b"]]


def test_kubectl_describe_is_refused_with_the_command_to_run():
    text = 'Name:     n1\nRoles:    agent\nLabels:   a=b\nAnnotations:  c:\n   {"d": 1}\n'
    assert "kubectl get nodes -o json" in refusal(parse, text)


def test_one_page_of_several_is_refused_until_the_last_follows_it():
    def page(name, token):
        items = [{"metadata": {"name": name}}]
        list_ = {"apiVersion": "v1", "kind": "NodeList", "metadata": {"continue": token}}
        return json.dumps(list_ | {"items": items}) + "\n"

    assert "file:1: this is only one page" in refusal(parse, page("a", "next"))
    assert parse(page("a", "next") + page("b", "")).hosts == ("a", "b")
