"""The tasks of a tree, and its partial results as bytes.

This module travels inside the tasks, by value, so it imports nothing of aggplan.
"""

# Annotations travel too, and cost least as text.
from __future__ import annotations

import pickle
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

Fold = Callable[[Iterable[Any]], Sequence[Any]]
"""Makes one value of a partition's records, or none."""

Combine = Callable[[Iterable[Any]], Any]
"""Makes one value of several."""

Sampler = Callable[[Any], tuple[Any, ...]]
"""Gives the fields of a value's `Sample`."""

# The last byte of a partial result says how to read the rest.
_PLAIN, _DEFLATED = b"p", b"z"
_TRIAL_BYTES = 1 << 16
_USUAL_SERIALIZER = "CloudPickleSerializer"


def run_map(
    name: str, records: Iterable[Any], fold: Fold, sample: Sampler, serializer: Any
) -> Iterator[bytes]:
    values = fold(records)
    body = encode(values, serializer)
    yield _report(name, body, tuple(sample(values[0])) if values else ())
    yield body + _PLAIN


def run_merge(
    name: str, partials: Iterable[bytes], combine: Combine, serializer: Any, deflate: bool
) -> Iterator[bytes]:
    body = encode(
        merged((decode(partial, serializer) for partial in partials), combine), serializer
    )
    yield _report(name, body, ())
    yield zlib.compress(body, 1) + _DEFLATED if deflate and _shrinks(body) else body + _PLAIN


def merged(inputs: Iterable[Sequence[Any]], combine: Combine) -> list[Any]:
    """Each input has one value or none, and so has the result. Inputs are read one at a time."""
    values = chain.from_iterable(inputs)
    return [combine(chain([first], values)) for first in values]


def encode(values: Sequence[Any], serializer: Any) -> bytes:
    return serializer.dumps([*values]) if values else b""


def decode(partial: bytes, serializer: Any) -> list[Any]:
    if not (body := memoryview(partial)[:-1]):
        return []
    if partial.endswith(_DEFLATED):
        return serializer.loads(zlib.decompress(body))
    # A user's own serializer may need real bytes.
    return serializer.loads(body if type(serializer).__name__ == _USUAL_SERIALIZER else bytes(body))


def _report(name: str, body: bytes, sample: tuple[Any, ...]) -> bytes:
    """The first fields of the driver's `TaskReport`."""
    return pickle.dumps((name, len(body), sample, time.time()))


def _shrinks(body: bytes) -> bool:
    """By a fifth at least, to judge by its middle."""
    start = max(len(body) - _TRIAL_BYTES, 0) // 2
    trial = body[start : start + _TRIAL_BYTES]
    return len(zlib.compress(trial, 1)) < 0.8 * len(trial)
