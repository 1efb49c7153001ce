"""What the trials of a combiner and of a reducer share."""

from collections.abc import Callable, Iterable

from .line_sort import sort_lines

Task = Callable[[Iterable[bytes]], Iterable[bytes]]
"""Runs the job's combiner or reducer on sorted lines. Each line ends in a line feed."""
Values = dict[bytes, list[bytes]]
"""For each key, what follows it in each of its lines."""


class UnsoundMerge(Exception):
    """Merging could change the result. The message says what the job's code did."""


def lines_of(values: Values, sort_values: bool) -> list[bytes]:
    lines = (key + value for key in values for value in values[key])
    return list(sort_lines(lines, sort_values))


def shown(text: bytes) -> str:
    """The start of a key or a line, for a message."""
    return repr(text.rstrip(b"\n")[:60].decode(errors="replace"))[1:-1]
