"""Files of scored records, cut between records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ...errors import InputError
from .csv_records import describe_csv
from .json_records import describe_json, title_above_json
from .parquet_records import describe_parquet
from .paths import PathLike
from .records import TableSplit
from .splits import PARQUET, Split, split_files, splits_per_file
from .tables import HEAD_LINES
from .text import Notify, ignore

_JSON_START = re.compile(r'\{\s*(["}]|$)')
_HEAD_SIZE = 16_000_000


def split_tables(
    paths: Iterable[PathLike], count: int, column: str, notify: Notify = ignore
) -> list[TableSplit]:
    r"""Cut tables between records, into splits for `TopK.map` and `ChooseBest.map`.

    Each file's encoding, separator, quoting, header and decimal mark are found here, once, and
    its splits carry them to the tasks.

    Args:
        paths: CSV, TSV, JSON Lines or Parquet files with the same columns, or folders or patterns
            of them. All but Parquet may be in gzip, bzip2, xz or zstd.
        count: About how many splits to make. Each file that is not empty makes at least one. A
            compressed, UTF-16 or UTF-32 file makes exactly one.
        column: The name of the column, or the JSON key, that holds the score. `m.lat` is the
            field `lat` inside `m`.
        notify: Called with the text of each notice, such as that a file is not UTF-8.

    Raises:
        InputError: `split_files` would refuse a path, a file has no such column, or the files
            have different columns.

    Example:
        >>> from pathlib import Path
        >>> from aggplan.aggregations import split_tables
        >>> _ = Path("scores.csv").write_text("name;score\nAda;7,5\n")
        >>> [split] = split_tables(["scores.csv"], 4, "score")
        >>> split.names, split.decimal_mark
        (('name', 'score'), ',')
    """
    described = [
        (describe_table(file, column, notify), pieces)
        for file, pieces in splits_per_file(paths, count, notify)
    ]
    tables = [table for table, _ in described if table]
    return [
        split for table, pieces in described if table for split in table.like(tables[0]).cut(pieces)
    ]


def split_input(
    paths: Iterable[PathLike], count: int, column: str | None, notify: Notify
) -> Sequence[Split]:
    """The splits of tables if there is a column of scores, and else those of text."""
    if column is None:
        return split_files(paths, count, notify)
    return split_tables(paths, count, column, notify)


def describe_table(file: Split, column: str, notify: Notify = ignore) -> TableSplit | None:
    """Find out how a whole file is written. None if it is blank."""
    if file.encoding == PARQUET:
        return describe_parquet(file, column)
    opening = next(filter(None, map(str.strip, file.lines())), None)
    if opening is None:
        return None
    if opening == "[" or opening.startswith("[{"):
        raise InputError(f"{file.path} is one JSON array. Make it JSON Lines with: jq -c '.[]'")
    if _JSON_START.match(opening):
        return describe_json(file, column, 0)
    head = list(islice(_first_lines(file), HEAD_LINES))
    if title_lines := title_above_json(head, column):
        return describe_json(file, column, title_lines)
    return describe_csv(file, head, column, notify)


def _first_lines(file: Split) -> Iterator[str]:
    size = 0
    for line in file.lines():
        yield line
        if (size := size + len(line)) > _HEAD_SIZE:
            return
