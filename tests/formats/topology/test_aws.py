"""What `aws ec2 describe-subnets` prints."""

import json

import pytest
import yaml

from aggplan import plan, read_chunks, read_topology

from ..samples import CASES, case, parse, refusal

SUBNETS = json.loads(case("subnets.json"))["Subnets"]


def test_addresses_belong_to_zones_by_their_subnets():
    topology = read_topology(CASES / "subnets.json")
    assert topology.locations[topology.host("10.0.60.4")][1:] == ("eu-west-1b", "eu-west-1")
    chunks = read_chunks(CASES / "subnet-sizes.csv", topology=topology)
    assert plan(topology, chunks, size_model="max", objective="cost").cross_rack_bytes == 10e6


@pytest.mark.parametrize("text", [json.dumps(SUBNETS), yaml.safe_dump({"Subnets": SUBNETS})])
def test_a_bare_list_and_yaml(text):
    assert parse(text) == parse(case("subnets.json"))


def test_ipv6_blocks_count_while_they_are_associated():
    blocks = [
        {"Ipv6CidrBlock": f"2600:1f18:0:{n}::/64", "Ipv6CidrBlockState": {"State": state}}
        for n, state in enumerate(["associated", "disassociated"], 1)
    ]
    subnet = {"AvailabilityZone": "eu-west-1a", "Ipv6CidrBlockAssociationSet": blocks}
    assert read_topology({"Subnets": [subnet]}).hosts == ("2600:1f18:0:1::/64",)


@pytest.mark.parametrize("block", ["10.0.32.0/19", "10.0.33.0/24", "10.0.0.0/16"])
def test_two_vpcs_with_the_same_addresses_are_refused(block):
    other = {"AvailabilityZone": "eu-west-1c", "CidrBlock": block, "VpcId": "vpc-02"}
    assert "--filters Name=vpc-id" in refusal(read_topology, {"Subnets": [*SUBNETS, other]})


def test_one_page_of_several_is_refused():
    assert "only one page" in refusal(read_topology, {"Subnets": SUBNETS, "NextToken": "x"})


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"Subnets": []}', "lists no subnets"),
        (case("subnets.json").replace("10.0.0.0/19", "10.0.0.0"), 'file:6: "10.0.0.0" is not a'),
        ("SUBNETS\tFalse\teu-west-1a\teuw1-az1\t10.0.0.0/19", "--output json"),
    ],
)
def test_other_output_is_refused(text, fault):
    assert fault in refusal(parse, text)
