import json
import unicodedata

import networkx as nx
import pytest

import aggplan
from aggplan.model.plan import Aggr, Move
from aggplan.model.topology import LinkSpec, Node, Topology
from tests.clusters import distances, figure_1, rack_tree, random_case


@pytest.mark.parametrize("seed", range(10))
def test_the_papers_operations_bring_everything_to_the_root_at_the_plans_cost(seed):
    topology, chunks, root = random_case(seed)
    plan, distance = aggplan.plan(topology, chunks, root, "max", "cost"), distances(topology)
    held, cost = {chunk.id: chunk[1:] for chunk in plan.chunks}, 0
    for operation in plan.operations():
        match operation:
            case Move(name, target):
                source, size = held[name]
                cost += size * distance[source][target]
                held[name] = target, size
            case Aggr(left, right, result):
                (a, x), (b, y) = held.pop(left), held.pop(right)
                assert a == b
                held[result] = a, max(x, y)
    assert [host for host, _ in held.values()] == [root]
    assert cost == pytest.approx(plan.cost)


@pytest.mark.parametrize("seed", range(5))
def test_a_schedule_is_plain_data_whose_levels_need_only_earlier_ones(seed):
    plan = aggplan.plan(*random_case(seed, most_chunks=12), "max", algorithm="camh")
    schedule = json.loads(json.dumps(plan.schedule.to_dict()))
    ready = {chunk["id"] for chunk in schedule["chunks"]}
    for level in schedule["levels"]:
        inputs = [name for merge in level for name in merge["inputs"]]
        assert ready >= set(inputs)
        ready = ready - set(inputs) | {merge["id"] for merge in level}
    assert ready == {plan.schedule.result}


def test_a_printed_plan_opens_with_the_gain():
    lines = str(aggplan.plan(*figure_1(), "t", "max", "cost")).splitlines()
    assert lines[1:3] == ["Unplanned cost: 12", "Planned cost:   8 (66.7% of that)"]


@pytest.mark.parametrize("algorithm", ["auto", "min-walk", "move-to-root"])
@pytest.mark.parametrize("hosts", [2, 20, 600])
def test_a_printed_plan_fits_a_screen_at_any_size(hosts, algorithm):
    names = [f"\x1b[31m-a-very-long-name-{n}.internal.example.com" * 3 for n in range(hosts)]
    nodes = [Node("tor", "switch"), *map(Node, names)]
    topology = Topology.build(nodes, [LinkSpec(name, "tor") for name in names])
    chunks = [(name, 1e9) for name in names * 2]
    text = str(aggplan.plan(topology, chunks, algorithm=algorithm, effort=0))
    assert max(map(len, text.splitlines())) <= 80
    assert len(text.splitlines()) <= 55
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("chunks", "root", "message"),
    [
        ([("r0h9", 1)], "r0h0", r'chunk c0: host "r0h9" is not in .* Did you mean'),
        ([("r0", 1)], "r0h0", '"r0" is a switch'),
        ([("r0h1", -1)], "r0h0", "chunk c0: .* negative"),
        ([("r0h1", float("nan"))], "r0h0", "chunk c0: .* not a number"),
        ([("a", "r0h1", 1), ("a", "r0h2", 1)], "r0h0", 'two chunks have the id "a"'),
        (["r0h1"], "r0h0", "a .host, size. pair"),
        ([("r0h1", 1)], "nowhere", 'the root: host "nowhere"'),
    ],
)
def test_wrong_input_is_named(chunks, root, message):
    with pytest.raises(aggplan.InputError, match=message):
        aggplan.plan(rack_tree(), chunks, root)


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_host_is_found_however_its_accents_are_encoded(forms):
    listed, asked = (unicodedata.normalize(form, "nœud-é") for form in forms)
    assert aggplan.read_topology({"hosts": [listed, "other"]}).find_host(asked) == listed


def test_a_chunk_that_cannot_reach_the_root_is_named():
    topology = Topology.build(map(Node, "abc"), [LinkSpec("a", "b")])
    with pytest.raises(aggplan.InputError, match='chunk c1 on "c" cannot reach the root "a"'):
        aggplan.plan(topology, [("b", 1), ("c", 1)], "a")


def test_merges_never_take_a_chunks_id():
    plan = aggplan.plan(figure_1()[0], [("m0", "u", 2), ("m1", "v", 2)], "t")
    assert len(plan.parts) == 3


def test_racks_zones_and_tiers_are_read_off_the_graph():
    topology = rack_tree(racks=2, hosts=2, zones=2)
    assert topology.racks["r3"] == ("r3h0", "r3h1")
    assert topology.locations["r3h0"] == ("r3", "z1", "core")
    assert [topology.tiers.count(tier) for tier in ("host", "rack", "zone")] == [8, 4, 2]


def test_a_topology_from_networkx_says_what_was_assumed():
    graph = nx.path_graph(3)
    graph.nodes[1]["kind"] = "switch"
    graph.edges[0, 1]["bandwidth"] = "1Gbps"
    topology = Topology.from_networkx(graph)
    assert topology.hosts == ("0", "2")
    assert [link.cost for link in topology.links] == [2560, 256]
    assert "No bandwidth is given for 1 of 2 links: assumed 10 Gbps." in topology.notes
