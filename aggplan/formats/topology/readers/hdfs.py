"""What `hdfs dfsadmin -printTopology` and `hdfs dfsadmin -report` print."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....errors import InputError
from ....model.topology.addresses import is_address, without_port
from ....model.wording import listed
from ...io.document import Field
from ..description import (
    Description,
    HostEntry,
    hadoop_tree,
    host_entry,
    is_out_of_service,
    left_out,
    rack_path,
)

_FLAGS = re.IGNORECASE | re.MULTILINE
PRINTED_TOPOLOGY = re.compile(r"^[ \t]*Rack[ \t]*:[ \t]*(/|\S+\s+\d+\.\d+\.\d)", _FLAGS)
REPORT = re.compile(
    r"^[ \t]*(Name[ \t]*:[ \t]*\S+:\d+|Live datanodes|Datanodes available|DFS Remaining:)", _FLAGS
)

_STATE = r"In Service|Decommission(?:ed| In Progress)|(?:Entering|In) Maintenance"
_RACK = re.compile(r"Rack\s*:\s*(\S.*)", _FLAGS)
_DATANODE = re.compile(
    r"(?P<endpoint>[\w.:%\[\]-]*\w\]?)(?:\s*\((?P<resolved>[^()\s]+)\))?"
    rf"(?:\s+(?P<state>{_STATE}))?",
    _FLAGS,
)
_SECTION = re.compile(r"([a-z ]+) datanodes\s*(?:\((\d{1,9})\))?\s*:", _FLAGS)
_AVAILABLE = re.compile(r"Datanodes available\s*:\s*(\d{1,9}).*", _FLAGS)
# A prompt, a comment, or a warning that the client logs.
_NOISE = re.compile(r"\S*[$#>%](\s|$)|\[.*\][$#]|#|\d+[-/]\d+[-/]\d+ |(WARN|INFO|SLF4J|Picked up)")


@dataclass
class _Datanode:
    endpoint: str
    where: object
    resolved: str | None = None
    """What the NameNode finds when it looks the address up."""
    hostname: str | None = None
    """What the datanode calls itself."""
    rack: str | None = None
    state: str | None = None
    whole: bool = False

    @property
    def address(self) -> str:
        return without_port(self.endpoint)

    @property
    def name(self) -> str:
        known = (name for name in (self.resolved, self.hostname) if name and not is_address(name))
        return next(known, self.address)


class _Count(NamedTuple):
    live: int
    line: int


def read_printed_topology(text: str, name: str) -> Description:
    datanodes: list[_Datanode] = []
    rack, empty_rack_at = None, None
    for number, line in _lines(text):
        where = f"{name}:{number}"
        if heading := _RACK.fullmatch(line):
            rack, empty_rack_at = heading[1], where
        elif rack and (entry := _DATANODE.fullmatch(line)) and _is_whole(entry, datanodes):
            datanodes.append(
                _Datanode(
                    entry["endpoint"], where, entry["resolved"], rack=rack, state=entry["state"]
                )
            )
            empty_rack_at = None
        elif rack and not _NOISE.match(line):
            raise InputError(
                f'{where}: "{line:.80}" is not a datanode such as 10.0.0.1:9866 (dn1). '
                "Correct or remove it; the file may be cut off."
            )
    if empty_rack_at:
        raise InputError(f"{empty_rack_at}: the file is cut off in rack {rack}. Copy all of it.")
    return _tree(datanodes, name, [])


def read_topology_page(document: Field) -> Description:
    """The NameNode's /topology page, as JSON."""
    datanodes = [
        _Datanode(entry.need("ip").text(), entry, entry.get("hostname").optional_text(), rack=rack)
        for group in document.items()
        for rack, entries in group.members()
        for entry in entries.items()
    ]
    return _tree(datanodes, document.name, [])


def read_report(text: str, name: str) -> Description:
    sections: dict[str, list[_Datanode]] = defaultdict(list)
    section, count, node = "", None, None
    for number, line in _lines(text):
        label, _, value = (part.strip() for part in line.partition(":"))
        label = label.lower()
        if heading := _SECTION.fullmatch(line):
            section, node = heading[1].lower(), None
            if section == "live" and heading[2]:
                count = _Count(int(heading[2]), number)
        elif available := _AVAILABLE.fullmatch(line):
            count = _Count(int(available[1]), number)
        elif label == "name":
            if not (entry := _DATANODE.fullmatch(value)):
                raise InputError(f'{name}:{number}: "{value:.80}" is not an address. Correct it.')
            node = _Datanode(entry["endpoint"], f"{name}:{number}", entry["resolved"])
            sections[section].append(node)
        elif node and label == "hostname":
            node.hostname = value
        elif node:
            node.rack = value if label == "rack" else node.rack
            node.state = value if label == "decommission status" else node.state
            # The rack, if there is one, is printed before these.
            node.whole |= label in ("decommission status", "configured capacity")
    live, dead = sections["live"] + sections[""], sections["dead"]
    if count and not sections["live"]:
        # Hadoop 1 has no headings, and prints the dead after the live.
        live, dead = live[: count.live], dead + live[count.live :]
    _check_whole(live, count, name)
    return _tree(live, name, left_out([node.name for node in dead], "dead"))


def _check_whole(live: Sequence[_Datanode], count: _Count | None, name: str) -> None:
    way_out = "The report is cut off: copy all of it."
    if count and len(live) < count.live:
        raise InputError(
            f"{name}:{count.line}: {count.live} datanodes are live, but {len(live)} are listed. "
            + way_out
        )
    if len(live) > 1 and live[0].whole and not live[-1].whole:
        raise InputError(f"{live[-1].where}: {live[-1].name} has no details. {way_out}")


def _tree(datanodes: Sequence[_Datanode], name: str, notes: list[str]) -> Description:
    """A host goes by its name where that tells it apart, else by its address, else its port."""
    gone = [node.name for node in datanodes if is_out_of_service(node.state)]
    datanodes = [node for node in datanodes if not is_out_of_service(node.state)]
    notes = [*notes, *left_out(gone, "decommissioned")]
    addresses: dict[str, set[str]] = defaultdict(set)
    racks: dict[str, set[str | None]] = defaultdict(set)
    endpoints: dict[str, set[str]] = defaultdict(set)
    for node in datanodes:
        addresses[node.name].add(node.address)
        racks[node.address].add(node.rack)
        endpoints[node.address].add(node.endpoint)

    def host(node: _Datanode) -> HostEntry:
        host_name = node.name if len(addresses[node.name]) == 1 else node.address
        host_name = host_name if len(racks[node.address]) == 1 else node.endpoint
        others = (node.address, node.resolved, node.hostname)
        return host_entry(host_name, others, rack_path(node.rack), node.where)

    if shared := [a for a, found in endpoints.items() if len(found) > 1 and len(racks[a]) == 1]:
        notes.append(f"Datanodes that share an address are one host: {listed(shared)}.")
    return hadoop_tree([host(node) for node in datanodes], name, notes)


def _is_whole(entry: re.Match[str], earlier: Sequence[_Datanode]) -> bool:
    """Whether a line is a datanode like the first, and not a stray word or a line cut short."""
    endpoint, address = entry["endpoint"], without_port(entry["endpoint"])
    if not is_address(address) and re.fullmatch(r"[\d.]*\.[\d.]*", address):
        return False
    if entry["resolved"] or not earlier:
        return True
    first = earlier[0]
    port, first_port = endpoint.removeprefix(address), first.endpoint.removeprefix(first.address)
    if first_port:
        return port == first_port or not first_port.startswith(port)
    return is_address(address) or not is_address(first.address)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return ((n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip())
