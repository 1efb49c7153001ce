"""The rows of Parquet, as the cells of CSV. pyarrow is imported only once a file is opened."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, repeat
from typing import Any, Self

from ...errors import InputError
from .records import TableSplit, position
from .splits import Split

_BATCH_ROWS = 4096

_ParquetRow = tuple["_TextColumns", int]
"""A batch, and the row's number in it."""


@dataclass(frozen=True)
class ParquetSplit(TableSplit):
    """Some of a file's row groups. A record's line is the number of its row."""

    row_groups: range = range(0)

    def rows(self) -> Iterator[tuple[int, _ParquetRow]]:
        line = self.first_line
        with _opened(self.path) as file:
            for batch in file.iter_batches(_BATCH_ROWS, self.row_groups, use_threads=False):
                rows = zip(repeat(_TextColumns(batch, self.path)), range(batch.num_rows))
                yield from enumerate(rows, line)
                line += batch.num_rows

    def _file_cell_reader(self, place: int) -> Callable[[_ParquetRow], str]:
        def read(row: _ParquetRow) -> str:
            columns, number = row
            return columns[place][number]

        return read

    def cut(self, pieces: int) -> list[Self]:
        with _opened(self.path) as file:
            rows = [file.metadata.row_group(number).num_rows for number in self.row_groups]
        firsts, count = list(accumulate(rows, initial=1)), len(rows)
        edges = sorted({count * piece // pieces for piece in range(pieces + 1)})
        return [
            replace(
                self,
                row_groups=range(a, b),
                first_line=firsts[a],
                size=self.size * (b - a) // count,
            )
            for a, b in pairwise(edges)
        ]


class _TextColumns(dict[int, list[str]]):
    """The cells of a batch, by column. Few rows win, so a column is made text only when read."""

    def __init__(self, batch: Any, path: str) -> None:
        import pyarrow

        self._table, self._path = _flat(pyarrow.Table.from_batches([batch])), path

    def __missing__(self, place: int) -> list[str]:
        import pyarrow

        column = self._table[place]
        with _naming_faults(self._path):
            try:
                self[place] = column.cast("large_string").fill_null("").to_pylist()
            except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
                self[place] = list(map(_text, column.to_pylist()))
        return self[place]


def describe_parquet(file: Split, column: str) -> ParquetSplit:
    with _opened(file.path) as parquet:
        schema = _flat(parquet.schema_arrow.empty_table()).schema
        table = ParquetSplit(**vars(file), row_groups=range(parquet.num_row_groups))
    table = table.with_columns(schema.names)
    is_text = "string" in str(schema.field(position(schema.names, column, file.path)).type)
    return table.with_decimal_mark(column) if is_text else table


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            f"{path} is Parquet, which needs pyarrow on each machine that reads it. "
            "Run: pip install 'aggplan[parquet]'"
        ) from None
    # In nanoseconds, Spark's timestamps would overflow after the year 2262.
    options = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
    with _naming_faults(path), ParquetFile(path, **options) as file:
        yield file


@contextmanager
def _naming_faults(path: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path} cannot be read as Parquet ({reason}). Copy or write the file again."
        ) from None


def _flat(table: Any) -> Any:
    """A column such as `m.lat` for each field of a struct."""
    flat = table.flatten()
    return table if flat.schema == table.schema else _flat(flat)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    return "" if value is None else str(value)
