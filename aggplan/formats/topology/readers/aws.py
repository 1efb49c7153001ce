"""What `aws ec2 describe-subnets` prints."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....errors import InputError
from ....model.topology.addresses import Subnet, as_subnet
from ...io.document import Field
from ..description import Description, host_entry
from ..zones import zone_tree

COMMAND = "aws ec2 describe-subnets --output json"

_REGION = re.compile(r"[a-z]+(-[a-z]+)+-\d+", re.IGNORECASE)


class _CidrBlock(NamedTuple):
    addresses: Subnet
    zone: str
    vpc: str
    where: Field


def read_subnets(document: Field) -> Description:
    if document.has("NextToken") and document.get("NextToken").optional_text():
        raise document.get("NextToken").error(
            f"this is only one page of the subnets. List them all with: {COMMAND}"
        )
    subnets = document.get("Subnets") if document.has("Subnets") else document
    blocks = [block for subnet in subnets.items() for block in _blocks(subnet)]
    if not blocks:
        raise InputError(f"{document.name} lists no subnets. Check the region and the filters.")
    _refuse_overlaps(blocks)
    entries = [
        host_entry(str(addresses), (), (_region(zone), zone, ""), where)
        for addresses, zone, _, where in blocks
    ]
    return zone_tree(entries, document.name, [])


def _blocks(subnet: Field) -> Iterator[_CidrBlock]:
    zone = subnet.need("AvailabilityZone").text()
    ipv6 = [
        entry.get("Ipv6CidrBlock")
        for entry in subnet.get("Ipv6CidrBlockAssociationSet").items()
        if str(entry.get("Ipv6CidrBlockState").get("State").value).lower() != "disassociated"
    ]
    for block in [subnet.get("CidrBlock"), *ipv6] if ipv6 else [subnet.need("CidrBlock")]:
        if block.optional_text():
            vpc = subnet.get("VpcId").optional_text() or "VPC"
            yield _CidrBlock(block.parse(_subnet), zone, vpc, block)


def _subnet(text: str) -> Subnet:
    if subnet := as_subnet(text):
        return subnet
    raise InputError(f'"{text:.60}" is not a subnet. Write it like 10.0.0.0/19.')


def _region(zone: str) -> str:
    return region[0] if (region := _REGION.match(zone)) else ""


def _refuse_overlaps(blocks: Sequence[_CidrBlock]) -> None:
    """Separate VPCs may use the same addresses, which then lie in no one zone."""
    outer = None
    for block in sorted(blocks, key=lambda block: (block.addresses.version, block.addresses)):
        if outer is None or block.addresses.network_address not in outer.addresses:
            outer = block
        elif block.zone != outer.zone:
            raise block.where.error(
                f"{block.addresses} in {block.zone} overlaps {outer.addresses} in {outer.zone}. "
                f"List only the cluster's VPC, as in: {COMMAND} "
                f"--filters Name=vpc-id,Values={block.vpc}"
            )
