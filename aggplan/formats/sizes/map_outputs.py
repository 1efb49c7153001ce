"""What every reader of sizes finds: the map outputs of one stage or job."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import InputError
from .operations import Operation


class NoShuffleError(InputError):
    """A log is sound, and holds no shuffle."""


class NoLogError(InputError):
    """A file is not the log of a job."""


class Output(NamedTuple):
    id: str
    host: str
    size: float
    file: str
    place: object
    """Its line in the file, or something that prints both, or None."""

    @property
    def where(self) -> str:
        if isinstance(self.place, int):
            return f"{self.file}:{self.place}"
        return str(self.place or self.file)


class Overlap(NamedTuple):
    """How far the reducers shrank what the maps sent."""

    records: int
    keys: int
    values_grow: bool = False
    """Whether a merged value may be larger than its inputs, as a list is."""


class StockTree(NamedTuple):
    """All levels of a `treeAggregate`."""

    sent: Mapping[tuple[str, str | None], float]
    """The bytes from host to host. None is the driver."""
    merged: tuple[float, float] | None
    """The least and the most that all partial results can merge to, if the merges show it."""


@dataclass
class Application:
    """A Spark application or a MapReduce job."""

    id: str = ""
    name: str = ""
    attempt: str = ""
    driver: str | None = None
    codec: str | None = None
    """Spark's for shuffles: such as "lz4", or "none"."""
    knows_racks: bool = False
    """Whether Spark's executors fetch a broadcast from their own rack if they can."""
    was_planned: bool = False
    """Whether aggplan added any shuffles to it."""
    input_rows: int = 0
    """What its stages read, outside of queries."""
    gaps: set[str] = field(default_factory=set)
    """Sentences on what its log lacks."""


@dataclass
class MapOutputs:
    id: str
    name: str = ""
    outputs: list[Output] = field(default_factory=list)
    racks: dict[str, str] = field(default_factory=dict)
    reducers: int | None = None
    reducer_hosts: dict[int, str] = field(default_factory=dict)
    overlap: Overlap | None = None
    engine: str | None = None
    notes: list[str] = field(default_factory=list)
    application: Application = field(default_factory=Application)
    operation: Operation = field(default_factory=Operation)
    call_site: str = ""
    query: int | None = None
    uncompressed: int | None = None
    """The bytes of a query's rows before the codec."""
    written: int = 0
    """What a Spark stage has written so far."""
    fetched: Counter[str] = field(default_factory=Counter)
    """The bytes that each host's reducers read, however often they did."""
    fetched_remotely: float | None = None
    """Those of them that came from another executor, if the log says."""
    samples: list[tuple[int, int]] = field(default_factory=list)
    """What each trial merge of `submit --observe` read and wrote."""
    tree: StockTree | None = None
    is_upper_level: bool = False
    """Whether it is part of the `tree` of an earlier shuffle."""


def count(value: Any) -> int:
    """A counter of a log."""
    if type(value) is not int or not 0 <= value < 2**63:
        raise ValueError(f"{value!r:.40} is not a count")
    return value


def name(value: Any) -> str:
    """A name in a log."""
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{value!r:.40} is not a name")
    return value


def split_location(location: str) -> tuple[str, str | None]:
    """The host and the rack of "/dc1/rack1/host"."""
    rack, _, host = location.rstrip("/").rpartition("/")
    return name(host), "/" + rack.strip("/") if rack.strip("/") else None


MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
"""What a missing field of a record raises, or one of the wrong kind."""


def malformed(where: str, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    fault = f"it has no {error}" if isinstance(error, KeyError) else error
    return InputError(
        f"{where}: this record is malformed ({fault}). Copy the log again, or remove it."
    )


@contextmanager
def event_at(where: str) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise malformed(where, error) from None
