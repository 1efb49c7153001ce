"""What the shuffles of a SQL query are for and how far their keys overlap, from its plan."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..map_outputs import Application, Overlap
from ..operations import Operation, line_of
from .operators import AGGREGATES, Operator, StageRun

_READERS = {
    "join": "Join|Broadcast",
    "window": "Window",
    "grouping": "Aggregate|Group",
}
_LIMITS = ("CollectLimit", "GlobalLimit", "LocalLimit")
_FIXED_WIDTH = re.compile(
    "sum|count|avg|min|max|min_by|max_by|first|last|any_value|corr|skewness|kurtosis"
    r"|(stddev|var|covar|bit|bool|regr)\w*"
)


class _Exchange(NamedTuple):
    """The numbers are accumulators."""

    operation: Operation
    groups: int | None = None
    read: int | None = None
    values_grow: bool = False


class LoggedQuery(NamedTuple):
    """A query that has ended."""

    application: Application
    id: int
    label: str
    """Its line in the program, or else the start of its description."""
    columns: frozenset[str]
    """Those that it reads. They tell it from other queries, however it was planned."""
    plan: Operator
    cores: Mapping[str, int]
    """Of each host that had executors."""
    hosts: Mapping[str, int]
    """Those that ran its tasks, each with the number of its stages."""
    input_rows: int
    obstacle: str


@dataclass
class Query:
    """A running query. Its plan changes as it runs, and its aggregates get new accumulators."""

    id: int
    description: str = ""
    input_rows: int = 0
    _plan: Operator | None = None
    _columns: frozenset[str] = frozenset()
    _exchanges: dict[int, list[_Exchange]] = field(default_factory=dict)
    """By an accumulator of the tasks that write them."""
    _stages: list[StageRun] = field(default_factory=list)
    _values: dict[int, int] = field(default_factory=dict)

    def take_plan(self, plan: Operator) -> None:
        if self._plan is None:
            scans = (operator.text for operator in plan.walk() if not operator.inputs)
            self._columns = frozenset(re.findall(r"(\w+)#\d", " ".join(scans)))
        self._plan = plan
        for accumulator, exchange in _exchanges(plan):
            if exchange not in (known := self._exchanges.setdefault(accumulator, [])):
                known.append(exchange)

    def take_values(self, values: Mapping[int, int]) -> None:
        self._values |= values

    def take_stage(self, stage: StageRun) -> None:
        self._stages.append(stage)
        self.take_values(stage.values)
        self._name(stage)

    def end(self, application: Application, cores: Mapping[str, int]) -> list[LoggedQuery]:
        """Gives itself, if it has a plan and ran any stage."""
        writers: dict[int, StageRun] = {}
        for stage in self._stages:
            # A subquery's plan is logged only after its stages have run.
            self._name(stage)
            if stage.read is not None:
                writers |= dict.fromkeys(self._written_by(stage), stage)
                self._count_keys(stage, writers)
        if not (self._plan and self._stages):
            return []
        self._fill_in(self._plan)
        query = LoggedQuery(
            application,
            self.id,
            self._label,
            self._columns,
            self._plan,
            cores,
            Counter(host for stage in self._stages for host in stage.hosts),
            self.input_rows,
            self._stages[-1].obstacle,
        )
        return [query]

    @property
    def _label(self) -> str:
        described = line_of(self.description) or self.description.partition(" at ")[0]
        return " ".join(described.split())[:60]

    def _written_by(self, stage: StageRun) -> list[int]:
        return sorted(self._exchanges.keys() & stage.values.keys())

    def _name(self, stage: StageRun) -> None:
        """Say what the stage's shuffle is for, if it is one of this query's."""
        for accumulator in self._written_by(stage):
            operation = self._exchanges[accumulator][0].operation
            stage.wrote.operation = operation._replace(obstacle=stage.obstacle)
            stage.wrote.call_site = line_of(stage.wrote.name) or self._label
            stage.wrote.query = self.id

    def _count_keys(self, reader: StageRun, writers: Mapping[int, StageRun]) -> None:
        """Note how many groups a stage made of the records that it read."""
        for accumulator, writer in writers.items():
            if not any(writer.wrote is shuffle for shuffle in reader.read or ()):
                continue
            written = writer.values[accumulator]
            for _, groups, read, values_grow in self._exchanges[accumulator]:
                # Groups that were made of only some of the records say nothing of the rest.
                is_whole = reader.values.get(read or -1, written) >= written
                if is_whole and groups is not None and groups in reader.values:
                    writer.wrote.overlap = Overlap(written, reader.values[groups], values_grow)

    def _fill_in(self, plan: Operator) -> None:
        counted_in = defaultdict(list)
        for stage in self._stages:
            for accumulator in stage.values:
                counted_in[accumulator].append(stage)
        for operator in plan.walk():
            operator.take_counts(self._values)
            accumulators = operator.accumulators
            operator.runs = counted_in.get(
                accumulators.get("rows", accumulators.get("read", -1)), []
            )
            for writer in counted_in.get(accumulators.get("written", -1), ()):
                operator.shuffle = writer.wrote
                writer.wrote.uncompressed = operator.counts.get("size")


def _exchanges(plan: Operator) -> Iterator[tuple[int, _Exchange]]:
    pending: list[tuple[Operator, Operator | None, bool]] = [(plan, None, False)]
    while pending:
        operator, reader, limited = pending.pop()
        if "written" in operator.accumulators:
            yield operator.accumulators["written"], _exchange(operator, reader, limited)
        elif operator.is_foreign_writer:
            foreign = _Exchange(Operation("foreign", operator.name))
            yield from ((number, foreign) for number in operator.accumulators.values())
        # Under a limit, an aggregate stops before it has put out all its groups.
        limited = operator.name in _LIMITS or (limited and operator.name != "Exchange")
        reader = reader if operator.keeps_rows else operator
        pending += ((child, reader, limited) for child in operator.children)


def _exchange(exchange: Operator, reader: Operator | None, limited: bool) -> _Exchange:
    name, above = exchange.name, reader.name if reader else ""
    found = re.search(r"partitioning\((.*), \d+\)", exchange.text)
    keys = re.sub(r"#\d+L?| (ASC|DESC) NULLS \w+", "", found[1]) if found else ""
    if "Exchange" not in name:
        return _Exchange(Operation("other", name))
    if name != "Exchange":
        return _Exchange(Operation("foreign", name, keys))
    if re.search("RoundRobin|REPARTITION_|REBALANCE_", exchange.text):
        return _Exchange(Operation("repartition", name, keys))
    if "rangepartitioning" in exchange.text:
        return _Exchange(Operation("sort", "Sort", keys))
    writer = exchange.inputs[0].core if exchange.inputs else exchange
    if reader and above in AGGREGATES and writer.name in AGGREGATES:
        return _Exchange(
            Operation("aggregation", above, keys),
            None if limited else reader.accumulators.get("rows"),
            exchange.accumulators.get("read"),
            values_grow(writer),
        )
    kind = next((kind for kind, names in _READERS.items() if re.search(names, above)), "other")
    return _Exchange(Operation(kind, above or name, keys))


def values_grow(partial_aggregate: Operator) -> bool:
    """Whether a merged value may be larger than its inputs, as a list is."""
    functions = re.findall(r"\b(?:partial|merge)_(\w+)\(", partial_aggregate.text)
    # A long plan's text leaves some functions out, but a hash aggregate's all have a width.
    may_hide_one = (
        partial_aggregate.name != "HashAggregate" and "more field" in partial_aggregate.text
    )
    return may_hide_one or not all(map(_FIXED_WIDTH.fullmatch, functions))
