"""The keys and values of a merge that its combiner is tried on."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from .line_sort import key_of
from .trial import Values

_MOST_VALUES_OF_KEY = 32
_MOST_LINES = 10_000
_MOST_BYTES = 2_000_000
_KEYS_OF_EACH_FORM = 3
_FORM_BYTES = 40
_NOT_MARKS = bytes(set(range(256)) - set(b'."[{('))


class _SampledKey(NamedTuple):
    """The fields are in order of weight: the least is the first to leave a full sample."""

    has_rare_form: bool
    variety: int
    tie_break: int
    size: int
    key: bytes
    lines: list[bytes]


def sample_of(lines: Iterable[bytes]) -> Values:
    """The keys of sorted lines, with their different values. A sole value that repeats is twice.

    If not all fit, a few keys of each form of value come first, so that one key with a float
    among a million counts is tried. Then come the keys with the most different values.
    """
    kept: list[_SampledKey] = []
    keys_of_form: Counter[tuple[frozenset[int], bool, bool]] = Counter()
    room = _MOST_BYTES
    for key, group in groupby(lines, key_of):
        found, different = _lines_to_try(group)
        marks = found[0][len(key) : len(key) + _FORM_BYTES].translate(None, _NOT_MARKS)
        form = (frozenset(marks), different > 1, len(found) > 1)
        keys_of_form[form] += 1
        is_rare = keys_of_form[form] <= _KEYS_OF_EACH_FORM
        size = max(sum(map(len, found)), len(found) * _MOST_BYTES // _MOST_LINES)
        variety = different + len(found)
        heapq.heappush(kept, _SampledKey(is_rare, variety, zlib.crc32(key), size, key, found))
        room -= size
        while room < 0 and len(kept) > _KEYS_OF_EACH_FORM:
            room += heapq.heappop(kept).size
    return {entry.key: [line[len(entry.key) :] for line in entry.lines] for entry in kept}


def _lines_to_try(group: Iterator[bytes]) -> tuple[list[bytes], int]:
    """Also how many of them differ."""
    found, size, repeats = [next(group)], 0, False
    for line in group:
        if line in found:
            repeats = True
        else:
            found.append(line)
            size += len(line)
            if len(found) == _MOST_VALUES_OF_KEY or size > _MOST_BYTES:
                break
    if repeats and len(found) == 1:
        return found * 2, 1
    return found, len(found)
