"""The rows of JSON Lines."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from ...errors import InputError
from .records import TableSplit, no_column
from .splits import Split
from .tables import name_key

# Decimal keeps every digit, however many there are.
_JSON = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=Decimal)
_ABSENT = object()
_LEVELS_NAMED = 4
_MOST_NAMED = 1000


@dataclass(slots=True)
class _JsonRow:
    fields: dict[str, Any]
    text: str
    from_folders: dict[str, str] | None = None
    """The fields that are not in the text."""


@dataclass(frozen=True)
class JsonSplit(TableSplit):
    """Its rows have fields by name, and a winning line is written as it was."""

    title_lines: int = 0
    """The lines above the first record."""

    def rows(self) -> Iterator[tuple[int, _JsonRow]]:
        for line, text in enumerate(map(str.strip, self.lines(self.first_line)), self.first_line):
            if not text or line <= self.title_lines:
                continue
            # Files joined with `cat` repeat their byte-order mark.
            if (fields := _json_object(text := text.lstrip("\ufeff"))) is None:
                raise InputError(
                    f"{self.path}:{line}: this is not a whole JSON object: {text[:80]}. "
                    "Put one on each line; the file may be cut off."
                )
            if self.partition and (added := self.folder_columns(fields)):
                yield line, _JsonRow(fields | added, text, added)
            else:
                yield line, _JsonRow(fields, text)

    def cell_reader(self, column: str) -> Callable[[_JsonRow], str]:
        return lambda row: _text(_field(row.fields, column))

    def score_reader(self, column: str) -> Callable[[_JsonRow], str | Decimal]:
        def read(row: _JsonRow) -> str | Decimal:
            score = _field(row.fields, column)
            return score if isinstance(score, Decimal) and not score.is_nan() else _text(score)

        return read

    def line_writer(self, column: str) -> Callable[[_JsonRow, str], str]:
        def write(row: _JsonRow, score: str) -> str:
            if not row.from_folders:
                return row.text
            return f"{row.text[:-1]}, {json.dumps(row.from_folders, ensure_ascii=False)[1:]}"

        return write


def describe_json(file: Split, column: str, title_lines: int) -> JsonSplit:
    table = JsonSplit(**vars(file), title_lines=title_lines)
    _check_key(table, column)
    return table.with_decimal_mark(column)


def title_above_json(head: list[str], column: str) -> int:
    """How many lines precede the first JSON record. A damaged record is no title."""
    for count, line in enumerate(head):
        if '":' in line:
            return 0 if _field(_json_object(line) or {}, column) is _ABSENT else count
    return 0


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        record = _JSON.decode(text)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _field(record: dict[str, Any], name: str) -> Any:
    """The value of that very key, else of a path such as `m.lat`, else of the key in any case."""
    if (value := record.get(name)) is not None:
        return value
    for outer, rest in _ways_in(name):
        inner = _field(record, outer)
        if isinstance(inner, dict) and (value := _field(inner, rest)) is not _ABSENT:
            return value
    wanted = name_key(name)
    return next((record[key] for key in record if name_key(key) == wanted), _ABSENT)


@cache
def _ways_in(path: str) -> list[tuple[str, str]]:
    """The path cut at each of its dots, since a key may hold dots too."""
    return [(path[:at], path[at + 1 :]) for at, letter in enumerate(path) if letter == "."]


def _text(value: Any) -> str:
    """The same for equal values, such as 1 and 1.0."""
    if value is None or value is _ABSENT:
        return ""
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True, default=_text)
    text = str(value)
    has_decimals = isinstance(value, Decimal) and "." in text and "E" not in text
    return text.rstrip("0").rstrip(".") if has_decimals else text


def _check_key(table: JsonSplit, column: str) -> None:
    names: dict[str, None] = {}
    for _, row in table.rows():
        if _field(row.fields, column) is not _ABSENT:
            return
        if len(names) < _MOST_NAMED:
            names |= dict.fromkeys(_paths(row.fields, _LEVELS_NAMED))
    raise no_column(table.path, column, list(names))


def _paths(record: dict[str, Any], levels: int) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and value and levels > 1:
            yield from (f"{key}.{path}" for path in _paths(value, levels - 1))
        else:
            yield key
