"""Reading and comparing the values in a job's lines, without the job's protocol or classes.

A value that cannot be read is compared byte for byte, which errs towards a difference.
"""

import ast
import io
import json
import math
import pickle
import re
import sys
import warnings
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_SEPARATORS = re.compile(r"[\s,;:|]+")
_ROUNDING_PER_TERM = 4 * sys.float_info.epsilon
_ALIKE = 1e-11


def read_value(written: bytes) -> Any:
    """What follows a line's key, as plain data. Text is a list of numbers and of words as bytes."""
    value: Any = (text := written.decode("latin-1").strip("\t\n"))
    for read in (json.loads, _unpickle, _literal):
        with suppress(Exception):
            value = _plain(read(text))
            break
    if isinstance(value, str):
        return list(map(_number_or_word, _SEPARATORS.split(value))) if value else None
    return value


def numbers_in(value: Any) -> list[float]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, int | float)]


def is_opaque(value: Any) -> bool:
    """Whether it may hold floats in a form that is not known here."""
    return any(isinstance(leaf, bytes) for leaf in _leaves(value))


def alike(one: Any, other: Any) -> bool:
    """Whether two values are so close that rounding could hide what a combiner makes of them."""
    ours, theirs = list(_leaves(one)), list(_leaves(other))
    return agree(one, other, Leeway()) or (
        len(ours) == len(theirs)
        and all(
            x == y or (type(x) is type(y) is float and math.isclose(x, y, rel_tol=_ALIKE))
            for x, y in zip(ours, theirs, strict=True)
        )
    )


class Leeway(NamedTuple):
    """How far two results may differ, as those of two stock runs may."""

    additions: int = 0
    """How many roundings a float may have been through. With none, floats must be equal."""
    terms: Sequence[Any] = ()
    """The values that both results were made from, if known."""
    cancelled: float = 0.0
    """How much of a sum's terms may have cancelled, where they are not known."""
    any_order: bool = True
    """Whether a list of distinct members may be a set, which is written in any order."""

    def of_field(self, name: int | str) -> "Leeway":
        fields = []
        for term in self.terms:
            with suppress(LookupError, TypeError):
                fields.append(term[name])
        return self._replace(terms=fields)

    def rounding_of(self, result: float) -> float:
        # Where terms cancel, the sum is small and its error is not.
        cancelled = self.cancelled + cancelled_in(self.terms)
        return self.additions * _ROUNDING_PER_TERM * (abs(result) + cancelled)


def cancelled_in(terms: Sequence[Any]) -> float:
    """How much of the positive numbers the negative ones take away in a sum."""
    numbers = [term for term in terms if isinstance(term, int | float)]
    return min(sum(n for n in numbers if n > 0), -sum(n for n in numbers if n < 0))


def agree(one: Any, other: Any, leeway: Leeway) -> bool:
    """Whether two values are equal, but for the order of a set and the rounding of a sum."""
    if one == other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            agree(one[name], other[name], leeway.of_field(name)) for name in one
        )
    if isinstance(one, list) and isinstance(other, list):
        if _agree_in_order(one, other, leeway):
            return True
        may_be_a_set = leeway.any_order and len(set(map(repr, one))) == len(one)
        return may_be_a_set and _agree_in_order(
            sorted(one, key=repr), sorted(other, key=repr), leeway
        )
    if {type(one), type(other)} not in ({float}, {float, int}):
        return False
    if not (math.isfinite(one) and math.isfinite(other)):
        return math.isnan(one) and math.isnan(other)
    return bool(abs(one - other) <= leeway.rounding_of(one))


def _agree_in_order(one: list[Any], other: list[Any], leeway: Leeway) -> bool:
    return len(one) == len(other) and all(
        x == y or agree(x, y, leeway.of_field(place))
        for place, (x, y) in enumerate(zip(one, other, strict=True))
    )


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in map(list, sorted(value.items())) if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value


def _number_or_word(word: str) -> int | float | bytes:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word.encode(errors="backslashreplace")


def _literal(text: str) -> Any:
    """As mrjob's `ReprProtocol` writes it."""
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)


def _plain(value: Any) -> Any:
    match value:
        case _Pickled():
            return _plain(vars(value))
        case dict():
            return {repr(_plain(name)): _plain(field) for name, field in value.items()}
        case set() | frozenset():
            return sorted(map(_plain, value), key=repr)
        # NumPy pickles a scalar or an array as its type and its memory.
        case [_Pickled(arguments=("f8", *_)), bytes(memory)] | [
            _, _, _Pickled(arguments=("f8", *_)), _, bytes(memory)
        ]:  # fmt: skip
            return array("d", memory).tolist()
        case list() | tuple():
            return list(map(_plain, value))
    return value


class _Pickled:
    """Stands for an object of any class, so that reading a pickle runs none of its code."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> "_Pickled":
        (made := super().__new__(cls)).arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, name: Any, field: Any) -> None:
        vars(self).setdefault("items", {})[name] = field

    def append(self, member: Any) -> None:
        vars(self).setdefault("members", []).append(member)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Pickled


def _unpickle(text: str) -> Any:
    """As mrjob's `PickleProtocol` escapes it."""
    if not text.startswith(r"\x80"):
        raise ValueError("not a pickle")
    return _Unpickler(io.BytesIO(text.encode().decode("unicode_escape").encode("latin-1"))).load()
