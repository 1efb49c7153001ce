"""Tables that people keep: columns under any of their usual names, with any separator."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...errors import InputError
from ...runtime.inputs.quoting import with_quoting
from ...runtime.inputs.tables import HEAD_LINES, TableHeader, find_header, name_key, read_rows

HOST = ("host", "hostname", "node", "nodename", "server", "machine", "datanode", "fqdn", "name")
ADDRESS = ("ip", "ipaddress", "address", "hostip", "internalip")
RACK = ("rack", "rackname", "rackid", "racklocation", "location")
ZONE = ("zone", "availabilityzone", "az", "datacenter", "datacentre", "dc")
REGION = ("region",)

_GAP = re.compile(r"[ \t]+")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")
_SPACE_BEFORE_UNIT = re.compile(r"(?<=\d) (?=([kmgtp]i?)?b(ytes)?\b)", re.IGNORECASE)
_RULE = re.compile(r"^[ |+:]*[-=]{3}[-=|+: ]*$", re.MULTILINE)
_COLUMN_START = re.compile(r"(?:^ *| {2})(?=\S)")
_BLANK = re.compile(r"<(none|nil|unknown|unset)>|#?n/a|null|none|unknown|tbd|[-?]+", re.IGNORECASE)
_REMARK = re.compile(r"\s*[(\[].*[)\]]")


class Table(NamedTuple):
    lines: list[str]
    header: TableHeader
    places: dict[str, int]
    """The position of each column that was found, by its role."""
    name: str
    aligned: bool
    """Whether only spaces part the columns."""

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells by role."""
        for line, cells in read_rows(self.lines, self.header, self.name):
            if not cells[0].startswith("#"):
                yield line, {role: cells[at].strip() for role, at in self.places.items()}


def find_table(
    text: str, name: str, roles: Mapping[str, Sequence[str]], needed: Sequence[Sequence[str]]
) -> Table | None:
    """The table whose header has a column for one role of each group in `needed`.

    `roles` gives the names that each role may go by, the likeliest first.
    """

    def is_header(cells: list[str]) -> bool:
        names = {column_key(cell) for cell in cells}
        return all(any(names.intersection(roles[role]) for role in group) for group in needed)

    lines = [line + "\n" for line in _RULE.sub("", text).split("\n")]
    if header := find_header(lines[:HEAD_LINES], is_header):
        aligned, header = False, with_quoting(header, lambda: lines, name)
    elif found := _lined_up(lines, is_header):
        aligned, (lines, header) = True, found
    else:
        return None
    keys = [column_key(cell) for cell in header.names]
    places = {}
    for role, spellings in roles.items():
        if key := next((key for key in spellings if key in keys), None):
            if keys.count(key) > 1:
                raise InputError(f'{name}:{header.line}: two columns are "{key}". Rename one.')
            places[role] = keys.index(key)
    return Table(lines, header, places, name, aligned)


def column_key(title: str) -> str:
    """A column's name without its case, punctuation and any remark in brackets."""
    return name_key(_REMARK.sub("", title[:100].strip('#" ')))


def unless_blank(cell: str) -> str:
    """The cell, or "" if it only stands for a missing value, as <none> and N/A do."""
    return "" if _BLANK.fullmatch(cell) else cell


def _lined_up(
    lines: list[str], is_header: Callable[[list[str]], bool]
) -> tuple[list[str], TableHeader] | None:
    """Columns lined up with spaces, as tab-separated lines, and their header."""
    # One space parts the header's names only if it has no wider gap.
    for gaps in (_WIDE_GAP, _GAP):
        head = [gaps.sub("\t", line.strip().lstrip("# ")) for line in lines[:HEAD_LINES]]
        if header := find_header(head, is_header):
            width = len(header.names)
            starts = [gap.end() for gap in _COLUMN_START.finditer(lines[header.line - 1])]
            tabbed = [_tabbed(line, width, starts) for line in lines]
            rows = (line for line in tabbed[header.line :] if line.strip()[:1] not in "#")
            # Otherwise it is a sentence that happens to name the columns.
            if (first := next(rows, None)) is None or first.count("\t") + 1 == width:
                return tabbed, header
    return None


def _tabbed(line: str, width: int, starts: Sequence[int]) -> str:
    text = _SPACE_BEFORE_UNIT.sub("", line.strip())
    if len(cells := _WIDE_GAP.split(text)) != width:
        words = _GAP.split(text)
        has_gaps = len(starts) == width and (len(cells) > 1 or len(words) == 1)
        cells = (has_gaps and _under_titles(line, starts)) or words
    return "\t".join(cells) + "\n"


def _under_titles(line: str, starts: Sequence[int]) -> list[str] | None:
    """A row with empty cells, if each of the others starts right under its title."""
    found = [gap.end() for gap in _COLUMN_START.finditer(line)]
    if "\t" in line or found[:1] != starts[:1] or not set(found) <= set(starts):
        return None
    cells = dict(zip(found, _WIDE_GAP.split(line.strip()), strict=False))
    return [cells.get(start, "") for start in starts]
