"""The rows of a table. CSV, JSON Lines and Parquet each supply `rows`, and share the rest."""

import io
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise, takewhile
from operator import itemgetter
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from ...errors import InputError, did_you_mean
from .scores import score_mark
from .splits import Split
from .tables import bounded_lines, csv_line, name_key

Group = tuple[str, ...]
"""A record's values in the columns that it is grouped by."""

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class _Position(NamedTuple):
    offset: int
    line: int


@dataclass(frozen=True)
class TableSplit(Split):
    """A split that holds whole records, and knows how its file is written."""

    file_names: tuple[str, ...] = ()
    """The file's columns, without those that its folders add. JSON Lines has none."""
    names: tuple[str, ...] = ()
    """The columns of the output, which are those of the first file."""
    decimal_mark: str | None = "."
    first_line: int = 1

    def rows(self) -> Iterator[tuple[int, Any]]:
        """Each record's line, and its row, which the readers below take apart."""
        raise NotImplementedError

    def cell_reader(self, column: str) -> Callable[[Any], str]:
        """The function that gives a row's text in this column."""
        return self._reader_at(position(self._all_names, column, self.path))

    def score_reader(self, column: str) -> Callable[[Any], str | Decimal]:
        """As `cell_reader`, but a format that has numbers may give one."""
        return self.cell_reader(column)

    def group_reader(self, columns: Sequence[str]) -> Callable[[Any], Group]:
        """Text that looks the same is the same group, however its accents are encoded."""
        readers = [self.cell_reader(column) for column in columns]
        return lambda row: tuple([unicodedata.normalize("NFC", r(row).strip()) for r in readers])

    def line_writer(self, column: str) -> Callable[[Any, str], str]:
        """The function that makes a line of output from a row and the text of its score."""
        score_at = position(self._all_names, column, self.path)
        readers = {place: self._reader_at(place) for place in self._output_order()}
        return lambda row, score: csv_line(
            score if place == score_at else read(row) for place, read in readers.items()
        )

    def with_decimal_mark(self, column: str, delimiter: str = ",") -> Self:
        """Look through the scores until one shows its decimal mark."""
        read_score = self.score_reader(column)
        scores = (read_score(row) for _, row in self.rows())
        texts = map(str, takewhile(lambda score: isinstance(score, str), scores))
        return replace(self, decimal_mark=score_mark(texts, delimiter))

    def with_columns(self, file_names: Sequence[str]) -> Self:
        names = (*file_names, *self.folder_columns(file_names))
        return replace(self, file_names=tuple(file_names), names=names)

    def like(self, first: Split) -> Self:
        assert isinstance(first, TableSplit)
        if sorted(map(name_key, first.names)) != sorted(map(name_key, self.names)):
            ours, theirs = (", ".join(table.names) or "JSON Lines" for table in (first, self))
            raise InputError(
                f"{self.path} ({theirs}) is not laid out like {first.path} ({ours}). "
                "Give files with the same columns."
            )
        return replace(self, names=first.names)

    def cut(self, pieces: int) -> list[Self]:
        if pieces == 1:
            return [self]
        step = self.size / pieces
        starts = [_Position(0, 1)]
        for offset, line in self._record_ends():
            if offset - starts[-1].offset >= step and self.size - offset >= step / 2:
                starts.append(_Position(offset, line))
        return [
            replace(self, start=self.start + offset, size=end - offset, first_line=line)
            for (offset, line), (end, _) in pairwise([*starts, _Position(self.size, 0)])
        ]

    def folder_columns(self, file_names: Iterable[str]) -> dict[str, str]:
        """The columns that folders such as `year=2024` add to those of the file."""
        taken = set(map(name_key, file_names))
        pairs = (map(unquote, folder.split("=", 1)) for folder in self.partition)
        return {
            name: "" if value == _NULL_PARTITION else value
            for name, value in pairs
            if name_key(name) not in taken
        }

    @property
    def _all_names(self) -> list[str]:
        return [*self.file_names, *self.folder_columns(self.file_names)]

    def _reader_at(self, place: int) -> Callable[[Any], str]:
        if place < len(self.file_names):
            return self._file_cell_reader(place)
        value = self.folder_columns(self.file_names)[self._all_names[place]]
        return lambda row: value

    def _file_cell_reader(self, place: int) -> Callable[[Any], str]:
        return itemgetter(place)

    def _output_order(self) -> list[int]:
        """The place of each column of the output. Columns of one name keep their order."""
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self._all_names):
            places.setdefault(name_key(name), []).append(place)
        return [places[name_key(name)].pop(0) for name in self.names]

    def _skip_records(self, lines: Iterator[str]) -> Iterator[object]:
        """Take the lines of one record for each item."""
        return lines

    def _record_ends(self) -> Iterator[tuple[int, int]]:
        """The offset and line after each record."""
        offset, line = 0, 1

        def counted(lines: Iterable[str]) -> Iterator[str]:
            nonlocal offset, line
            for text in lines:
                offset += len(text)
                line += 1
                yield text

        # In Latin-1 a character is a byte, and separators are the same in every narrow encoding.
        with self.open_bytes() as file, io.TextIOWrapper(file, "latin-1", newline="") as text:
            for _ in self._skip_records(counted(bounded_lines(text, self.path))):
                yield offset, line


def position(names: Sequence[str], column: str, path: str) -> int:
    """Which of the names is `column`, exactly or else whatever its case."""
    found = [at for at, name in enumerate(names) if name == column]
    found = found or [at for at, name in enumerate(names) if name_key(name) == name_key(column)]
    if len(found) > 1:
        raise InputError(f'{path}: {len(found)} columns are named "{column}". Rename all but one.')
    if not found:
        raise no_column(path, column, names)
    return found[0]


def no_column(path: str, column: str, names: Sequence[str]) -> InputError:
    listed = ", ".join(name[:30] for name in names[:12]) + (", ..." if len(names) > 12 else "")
    hint = did_you_mean(column, names)
    return InputError(f'{path}: there is no column "{column}".{hint} The columns are: {listed}.')
