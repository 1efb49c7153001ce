"""Delimited text: finding its separator and header, and reading its rows.

CleverCSV is not used: Hadoop tasks run this with only the standard library, and it guesses from
the rows' shape, where here the separator is the one under which the wanted columns appear.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from itertools import islice, pairwise
from typing import IO, NamedTuple

from ...errors import InputError

DELIMITERS = ",\t;|"
HEAD_LINES = 200
MAX_FIELD = 256_000_000
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_ROWS_COMPARED = 5
_ESCAPE = re.compile(r'\\([\\"])')

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


class Quoting(Enum):
    """How a quotation mark inside a field is written."""

    DOUBLED = auto()
    BACKSLASH = auto()
    NONE = auto()
    """No field is quoted, so the mark is an ordinary character."""


class TableHeader(NamedTuple):
    """How a table is written."""

    delimiter: str
    names: tuple[str, ...]
    line: int
    """The line on which the header starts."""
    padded: bool = False
    """Whether spaces stand around the cells."""
    quoting: Quoting = Quoting.DOUBLED


class _Candidate(NamedTuple):
    """The header that is found under one delimiter."""

    fits_the_rows: bool
    header: TableHeader


def name_key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\s_.-]+", "", name).casefold()


def find_header(head: Sequence[str], is_header: Callable[[list[str]], bool]) -> TableHeader | None:
    """The first row that `is_header` accepts, under the delimiter that best fits the rest."""
    found = filter(None, (_header_under(delimiter, head, is_header) for delimiter in DELIMITERS))
    best = max(found, key=lambda c: (c.fits_the_rows, len(c.header.names)), default=None)
    return best.header if best else None


def likely_header(head: Sequence[str]) -> TableHeader | None:
    """The row that looks most like a header, to name the columns in an error."""
    return find_header(head, lambda cells: cells[0][:1] != "#" and cells[0] != "sep=")


def is_total(total: float, added: float) -> bool:
    """Whether a total is the sum of rows that may be rounded."""
    return math.isclose(total, added, rel_tol=0.02, abs_tol=1e-9)


def bounded_lines(text: IO[str], name: str, first: int = 1) -> Iterator[str]:
    """The lines of a file. One that is too long is refused before all of it is read."""
    for number, line in enumerate(iter(partial(text.readline, MAX_FIELD), ""), first):
        if len(line) == MAX_FIELD:
            raise InputError(
                f"{name}:{number}: the line is longer than {MAX_FIELD // 10**6} MB, the limit for "
                "one record. Shorten or remove it."
            )
        yield line


def read_rows(
    lines: Iterable[str], header: TableHeader, name: str, first: int = 1
) -> Iterator[Row]:
    """The rows below the header, each as wide as it. `lines` starts at line `first`."""
    width, names = len(header.names), list(header.names)
    for line, cells in split_rows(lines, header, name, first):
        if line <= header.line or not (cells and (cells[0].strip() or "".join(cells).strip())):
            continue
        if header.padded:
            cells = [cell.strip() for cell in cells]
        if len(cells) != width:
            if cells[0].startswith("#"):
                continue
            if len(cells) < width or "".join(cells[width:]).strip():
                raise InputError(f"{name}:{line}: {_wrong_width(cells, header)}")
            del cells[width:]
        # Files joined with `cat` repeat their header.
        if cells[0].lstrip("\ufeff") != names[0] or cells[1:] != names[1:]:
            yield line, cells


def split_rows(
    lines: Iterable[str], header: TableHeader, name: str, first: int = 1
) -> Iterator[Row]:
    """Every row as it stands, from the header's line on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    line = start = max(first, header.line)
    lines = islice(lines, start - first, None)
    reader = csv.reader(
        _doubled(lines, header.delimiter) if header.quoting is Quoting.BACKSLASH else lines,
        delimiter=header.delimiter,
        skipinitialspace=header.padded,
        quoting=csv.QUOTE_NONE if header.quoting is Quoting.NONE else csv.QUOTE_MINIMAL,
        strict=True,
    )
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}:{line}: a quoted field is not closed properly ({error}). "
            'Close it. Inside it, write each quotation mark as "".'
        ) from None


def csv_line(cells: Iterable[str]) -> str:
    # A cell is quoted if it holds a character of the line end, so that has both.
    csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(cells)
    return line.getvalue()[:-2]


def _doubled(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Spark's CSV as standard CSV. The csv module would unescape fields with no quotes too."""
    gap = re.escape(delimiter)
    quoted_field = re.compile(rf'(?:^|(?<={gap}))"((?:[^"\\]|\\["\\])*+)("(?={gap}|[\r\n]|\Z))?')
    is_open = False

    def convert(field: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not field[2]
        if is_open and field.end() < len(field.string):
            raise csv.Error("a backslash or a quotation mark is out of place")
        text = _ESCAPE.sub(r"\1", field[1]).replace('"', '""')
        return f'"{text}' if is_open else f'"{text}"'

    for line in lines:
        yield (
            quoted_field.sub(convert, f'"{line}')[1:]
            if is_open
            else quoted_field.sub(convert, line)
        )


def _header_under(
    delimiter: str, head: Sequence[str], is_header: Callable[[list[str]], bool]
) -> _Candidate | None:
    rows = {line: _cells_at(head, line, delimiter) for line in range(1, len(head) + 1)}
    rows = {line: cells for line, cells in rows.items() if _filled(cells)}
    matches = [line for line, cells in rows.items() if is_header([c.strip() for c in cells])]
    if not matches:
        return None
    # A title may name columns too, but it stands alone in its row, or above a header unlike it.
    are_adjacent = matches[:2] in map(list, pairwise(rows))
    if are_adjacent and len(rows[matches[0]]) > len(rows[matches[1]]) > 1:
        del matches[0]
    line = next((match for match in matches if _filled(rows[match]) > 1), matches[0])
    names = [cell.strip() for cell in rows[line]]
    padded = f"{delimiter} " in head[line - 1] and names != rows[line]
    below = [cells for at, cells in rows.items() if at > line][:_ROWS_COMPARED]
    while not names[-1] and not any(_filled(cells[len(names) - 1 :]) for cells in below):
        names.pop()
    fits = len(names) > 1 and (not below or any(len(cells) >= len(names) for cells in below))
    if padded:
        names = [name.removeprefix('"').removesuffix('"') for name in names]
    return _Candidate(fits, TableHeader(delimiter, tuple(names), line, padded))


def _cells_at(head: Sequence[str], line: int, delimiter: str) -> list[str]:
    # A name may hold a line break, but a stray quotation mark must not swallow the header.
    lines = head[line - 1 : line + 3]
    for reading in (lines, _doubled(lines, delimiter)):
        with suppress(csv.Error):
            return next(csv.reader(reading, delimiter=delimiter, strict=True), [])
    return lines[0].rstrip("\n").split(delimiter)


def _filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _wrong_width(cells: list[str], header: TableHeader) -> str:
    fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
    counts = f"the row has {fields} and the header has {len(header.names)}"
    shown = header.delimiter.join(cells)[:80]
    if len(cells) < len(header.names):
        return f'{counts}: "{shown}". Complete or remove it; the file may be cut off.'
    return f'{counts}: "{shown}". Put quotation marks around a field that holds the separator.'
