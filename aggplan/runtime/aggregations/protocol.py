"""What every engine needs from an aggregation."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

from ..inputs.splits import Split
from ..sketch import Sketch

Partial = TypeVar("Partial")


class Sample(NamedTuple):
    """What a partial result tells the planner about the size of its merges."""

    sketch: Sketch | None = None
    """Its distinct keys, where a merge is a union."""
    fill: float | None = None
    """How full it is, from 0 to 1, where a merge has a fixed capacity."""
    rank: Any = None
    """Its place in the order, lowest first, where a merge keeps one input."""


class Aggregation(Protocol[Partial]):
    """A job whose partial results merge in any order. It and its partials can be pickled."""

    def map(self, split: Split) -> Partial:
        """The partial result of one piece of input."""

    def merge(self, partials: Iterable[Partial]) -> Partial:
        """One partial from many, read one at a time and left unchanged. Of none, the empty one."""

    def sample(self, partial: Partial) -> Sample:
        """What the planner should know of a map output, besides its size."""

    def lines(self, result: Partial) -> Iterator[str]:
        """The final result as text, without line ends."""

    def notices(self, result: Partial) -> list[str]:
        """What the user should be told about the final result."""
