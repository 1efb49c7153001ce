"""CSV cells that a spreadsheet would run as formulas."""

import csv
import re
from collections.abc import Iterable, Iterator

from ..inputs.scores import without_unit
from ..inputs.tables import MAX_FIELD, csv_line

# Some spreadsheets skip white space first, and some take the full-width signs too.
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]\s*\S")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d., ]*([eE][-+]?\d+)?")


def formulas_as_text(lines: Iterable[str]) -> Iterator[str]:
    """Lines of CSV, with ' before each formula."""
    for cells in _rows(lines):
        yield csv_line(f"'{cell}" if _is_formula(cell) else cell for cell in cells)


def formulas_in(lines: Iterable[str]) -> list[str]:
    return [cell for cells in _rows(lines) for cell in cells if _is_formula(cell)]


def _rows(lines: Iterable[str]) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    return csv.reader(lines)


def _is_formula(cell: str) -> bool:
    """A signed number, percentage or amount of money is only a value."""
    if not _FORMULA.match(cell):
        return False
    numeral, _ = without_unit(cell.strip())
    return not _NUMBER.fullmatch(numeral)
