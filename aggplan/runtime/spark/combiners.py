"""The tasks of a keyed RDD's level. They read and write frames: a reducer's number, then a batch.

This module travels inside the tasks, by value, so it imports nothing of aggplan.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

Addressed = tuple[tuple[bytes, Any], Any]
"""A pair whose key is a reducer's number and the user's key. Keys stay with stock's reducers."""

_BATCH_BYTES = 1 << 20


def read_batches(frames: Iterable[bytes], serializer: Any) -> Iterator[Addressed]:
    stream = iter(frames)
    for reducer, batch in zip(stream, stream, strict=True):
        for key, value in serializer.loads(batch):
            yield (reducer, key), value


def write_batches(pairs: Iterable[Addressed], serializer: Any) -> Iterator[bytes]:
    """It takes more pairs at a time until the largest batch is of a good size."""
    stream, count = iter(pairs), 16
    while taken := list(islice(stream, count)):
        by_reducer, largest = defaultdict(list), 1
        for (reducer, key), value in taken:
            by_reducer[reducer].append((key, value))
        for reducer, batch in by_reducer.items():
            frame = serializer.dumps(batch)
            largest = max(largest, len(frame))
            yield from (reducer, frame)
        count = max(1, min(4 * count, count * _BATCH_BYTES // largest))


def guess_merge(left: Any, right: Any) -> Any:
    """A value of about the size that the user's function would give. A sample never calls that.

    Sets and dictionaries merge to their union. Sequences of one length are taken to be vectors,
    which keep it, unless they hold one item. Others are joined. All else keeps its size.
    """
    if isinstance(left, set | frozenset) and isinstance(right, set | frozenset):
        return {*left, *right}
    if isinstance(left, dict) and isinstance(right, dict):
        return {**left, **right}
    if type(left) is not type(right) or type(left) not in (list, tuple, str, bytes):
        return left
    if len(left) != len(right) or len(left) == 1:
        return left + right
    return tuple(map(guess_merge, left, right)) if type(left) is tuple else left
