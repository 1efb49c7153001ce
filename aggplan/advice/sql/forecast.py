"""One query's moves, from its scans up, in the order in which `PlanStage.scala` makes them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from ...formats.sizes.spark.operators import AGGREGATES, Operator
from ...model.shuffle_plan import Traffic
from ...planners.sql.broadcasts import plan_broadcast
from ...planners.sql.joins import FALSE_POSITIVES, JoinPlanner, JoinSide
from ...planners.sql.workers import Workers, in_sequence, scaled
from ..amounts import NOTHING, Crossing
from ..hosts import Hosts
from .broadcasts import logged_broadcast
from .filters import Filter, filters_for
from .matches import Matches
from .partitions import in_stage, path_to_keys, sees_partitions
from .plans import (
    Above,
    Join,
    Step,
    columns_in,
    columns_under,
    derived,
    grouping_and_functions,
    join_of,
    reads_in_stage,
    rows_of,
)

_MOST_FILTERS, _MOST_KEYS = 4, 10_000_000
_STAGES_OF_A_MOVE = 3
_SMALL_TABLE = 30_000
"""A table of so few rows always gives a filter. A larger one must not dwarf what it filters."""
_KEEP_KEYS = ("Project", "Filter", "Sort")

Anticipated = Mapping[Operator, float]
"""For each join further up that filters have anticipated, the share of rows that they let pass."""


class StockShuffle(NamedTuple):
    held: Mapping[str, float]
    crossed: Crossing
    combined: Crossing
    """What would cross once it is combined in each rack."""


@dataclass
class Outcome:
    """What would become of one exchange."""

    crossed: Crossing = NOTHING
    moves: list[str] = field(default_factory=list)
    passing: float = 1.0
    """The share of its rows that filters would let through."""
    is_seen_later: bool = False
    """Whether a later stage can tell its partitions apart, so that nothing here may change."""


@dataclass
class _Input:
    """An input of an operator, as the moves so far have left it."""

    operator: Operator
    anticipated: Anticipated
    side: JoinSide = field(default_factory=lambda: JoinSide({}))
    outcome: Outcome | None = None
    """None unless it is a shuffle."""
    as_stock: Crossing = NOTHING
    """What would cross if the operator now read it as stock does."""

    @property
    def reading(self) -> str:
        """How adaptive execution reads the shuffle, such as "AQEShuffleRead local"."""
        read = self.operator.inputs[0] if self.operator.name == "Sort" else self.operator
        return read.text if read.name == "AQEShuffleRead" else ""

    @property
    def can_shrink(self) -> bool:
        is_whole = "local" not in self.reading and "skewed" not in self.reading
        return bool(self.outcome) and is_whole and "hashpartitioning" in self.operator.core.text

    def shrink(self, move: str, share: float, added: Crossing) -> None:
        assert self.outcome
        self.side, self.as_stock = self.side.shrunk(share), self.as_stock.times(share)
        self.finish(move, added)

    def finish(self, move: str | None, crossed: Crossing) -> None:
        if self.outcome:
            self.outcome.crossed = Crossing.total([self.outcome.crossed, crossed])
            self.outcome.moves += [move] if move else []


class QueryForecast:
    """`hopeful` picks one end of the range, where the log leaves open how keys are spread."""

    def __init__(
        self,
        plan: Operator,
        shuffles: Mapping[str, StockShuffle],
        hosts: Hosts,
        workers: Workers,
        hopeful: bool,
    ) -> None:
        self._shuffles, self._hosts, self._workers = shuffles, hosts, workers
        self._hopeful, self._matches = hopeful, Matches(plan, clustered=hopeful)
        self._readers = Counter(_identity(op) for op in plan.walk() if op.name.endswith("Exchange"))
        self._visited: set[int] = set()
        self._last_planner = JoinPlanner(workers, (), 1)
        self.outcomes: dict[str, Outcome] = {}
        """By the stage that wrote the shuffle, or that collected the broadcast."""
        self._visit(plan, ())

    def _visit(self, operator: Operator, above: Above) -> Anticipated:
        """Plans all below the operator, and then its own reads."""
        is_exchange = operator.name.endswith("Exchange")
        if is_exchange and _identity(operator) in self._visited:
            return {}
        if is_exchange:
            self._visited.add(_identity(operator))
        for subquery in operator.children:
            if subquery not in operator.inputs:
                self._visit(subquery, ())
        inputs = [
            _Input(child, self._visit(child, (Step(operator, side), *above)))
            for side, child in enumerate(operator.inputs)
        ]
        if not operator.keeps_rows:
            self._plan_reads(operator, inputs, above)
        anticipated = {join: share for i in inputs for join, share in i.anticipated.items()}
        anticipated.pop(operator, None)
        if operator.name == "BroadcastExchange":
            self._copy(operator, math.prod(anticipated.values()))
        return anticipated

    def _plan_reads(self, operator: Operator, inputs: list[_Input], above: Above) -> None:
        if not any(found.operator.core.shuffle for found in inputs):
            return
        steps = (Step(operator, 0), *above)
        is_seen_later = sees_partitions(steps[len(in_stage(steps)) :])
        for found in inputs:
            self._take_shuffle(found, is_seen_later)
        reads = [found for found in inputs if found.outcome]
        if reads and not is_seen_later:
            join = join_of(operator)
            if join and join.is_shuffled:
                self._write_side(inputs, join)
            for found in sorted(reads, key=lambda read: read.side.size):
                self._filter(operator, inputs, inputs.index(found), above)
            if join and join.is_shuffled:
                self._combine_before(operator, inputs, join, above)
                if self._join_in_place(operator, inputs, join, above):
                    return
            elif join and self._read_where_it_lies(reads[0], steps):
                return
        for found in reads:
            found.finish(None, found.as_stock)

    def _take_shuffle(self, found: _Input, is_seen_later: bool) -> None:
        exchange = found.operator.core
        if not (exchange.shuffle and (stock := self._shuffles.get(exchange.shuffle.id))):
            return
        left = math.prod(found.anticipated.values())
        found.side = JoinSide(stock.held).shrunk(left)
        crossed = stock.crossed if is_seen_later else stock.combined
        found.as_stock = crossed.times(left / self._readers[_identity(exchange)])
        found.outcome = self.outcomes.setdefault(exchange.shuffle.id, Outcome())
        found.outcome.is_seen_later |= is_seen_later

    def _planner(self, operator: Operator, inputs: Sequence[_Input], above: Above) -> JoinPlanner:
        sides, join = [found.side for found in inputs], join_of(operator)
        if join and join.is_shuffled and all(side.held for side in sides):
            for number, side in enumerate(sides):
                rows = self._most_to_reshuffle(inputs, join, number, above)
                if rows is not None:
                    result = rows * self._row_bytes(operator)
                    sides[number] = side._replace(may_stay=True, result_bytes=result)
        tasks = max((run.tasks for run in operator.runs), default=len(self._workers.cores))
        planner = JoinPlanner(self._workers, sides, max(tasks, 1))
        # Most moves are declined, and then the next one asks the same again.
        if planner != self._last_planner:
            self._last_planner = planner
        return self._last_planner

    def _write_side(self, inputs: Sequence[_Input], join: Join) -> None:
        """A side that is no shuffle is written as one, so that its size and its keys are known."""
        for number, (found, other) in enumerate(zip(inputs, inputs[::-1], strict=True)):
            helps = join.drops_unmatched(1 - number) or join.splits(1 - number)
            if found.outcome or not (helps and other.can_shrink):
                continue
            below = sum(map(self._stock_bytes, reads_in_stage(found.operator)))
            left = math.prod(found.anticipated.values())
            if 0 < below * left <= 2 * other.side.size:
                size = rows_of(found.operator) * self._row_bytes(found.operator) * left
                found.side = JoinSide(scaled(self._workers.cores, size), is_partitioned=True)

    def _filter(
        self, operator: Operator, inputs: Sequence[_Input], number: int, above: Above
    ) -> None:
        found = inputs[number]
        if not found.can_shrink or found.side.size < self._workers.min_saving:
            return
        steps = (Step(operator, number), *above)
        offered = filters_for(found.operator.core, steps, self._matches, self._is_reused)
        sources = {
            f: held for f in offered if (held := self._source(f, inputs, number)) is not None
        }
        filters = sorted(sources, key=lambda f: rows_of(f.source))[:_MOST_FILTERS]
        if not filters:
            return
        planner = self._planner(operator, inputs, above)
        shrinking = planner.shrinking(number)
        making = {f: planner.making_filter(f.narrowed_keys, sources[f]) for f in filters}

        def newly_anticipated(chosen: Sequence[Filter]) -> dict[Operator, float]:
            passing = {join: share for f in chosen for join, share in f.passing.items()}
            return {join: passing[join] for join in passing if join not in found.anticipated}

        def share(chosen: Sequence[Filter]) -> float:
            matching = math.prod(newly_anticipated(chosen).values())
            return matching + (1 - matching) * FALSE_POSITIVES

        def added(chosen: Sequence[Filter]) -> Traffic:
            return in_sequence(shrinking, *(making[f] for f in chosen))

        choices = {
            chosen: in_sequence(added(chosen), planner.with_shrunk(number, share(chosen)).traffic)
            for count in range(1, len(filters) + 1)
            for chosen in combinations(filters, count)
        }
        worthwhile = [chosen for chosen, traffic in choices.items() if planner.is_worth(traffic)]
        if worthwhile and found.outcome:
            best = min(worthwhile, key=lambda c: self._workers.rank(choices[c], len(c)))
            found.outcome.passing = share(best)
            found.shrink("filter", share(best), self._with_messages(added(best)))
            found.anticipated = {**found.anticipated, **newly_anticipated(best)}

    def _source(
        self, candidate: Filter, inputs: Sequence[_Input], number: int
    ) -> Mapping[str, float] | None:
        """Where a filter's source lies, if it can be used. The driver has a broadcast."""
        source, most = candidate.source, inputs[number].side.size
        if candidate.narrowed_keys > _MOST_KEYS:
            return None
        if source.name == "BroadcastExchange":
            return {}
        if candidate.is_direct:
            # Both sides have the same partitions, so a sample reads little of the source.
            held, most = inputs[1 - number].side.held, 8 * most
        else:
            stock = self._shuffles.get(source.shuffle.id) if source.shuffle else None
            held = stock.held if stock else {}
        is_small = rows_of(source) <= _SMALL_TABLE or sum(held.values()) <= most
        return held if held and is_small else None

    def _combine_before(
        self, operator: Operator, inputs: Sequence[_Input], join: Join, above: Above
    ) -> None:
        for number, found in enumerate(inputs):
            if not (found.can_shrink and _needs_only_keys(operator, join, number, above)):
                continue
            exchange, places = found.operator.core, self._places
            keys = max(self._matches.distinct(exchange, join.keys[number]), 1)
            rows_of_a_key = max(rows_of(exchange) / keys, 1)
            # A key's rows may lie together, or be strewn over the racks.
            strewn = places * (1 - (1 - 1 / places) ** rows_of_a_key)
            share = (math.sqrt(strewn) if self._hopeful else strewn) / rows_of_a_key
            planner = self._planner(operator, inputs, above)
            added = planner.shrinking(number)
            if planner.is_worth(in_sequence(added, planner.with_shrunk(number, share).traffic)):
                found.shrink("combine", share, self._with_messages(added))

    def _join_in_place(
        self, operator: Operator, inputs: Sequence[_Input], join: Join, above: Above
    ) -> bool:
        planner = self._planner(operator, inputs, above)
        if not (in_place := planner.in_place):
            return False
        # The decision goes by the most that the result could be. The log has what it was.
        staying = planner.sides[in_place.side]
        bound = self._hosts.crossing(planner.reshuffling(staying))
        joining = self._hosts.crossing(in_place.traffic).less(bound)
        if path := path_to_keys(above):
            last = path[-1].operator.inputs[path[-1].side]
            repeats = self._places if last.core.name in AGGREGATES else 1
            result = rows_of(last) * repeats * self._row_bytes(operator)
            bound = bound.times(min(result / max(staying.result_bytes, 1), 1))
        copied, stays = inputs[1 - in_place.side], inputs[in_place.side]
        stays.finish("place", bound)
        (copied if copied.outcome else stays).finish("place", joining)
        return True

    def _read_where_it_lies(self, found: _Input, steps: Above) -> bool:
        """Where adaptive execution has made a broadcast join of a shuffled one."""
        matters = found.side.size >= self._workers.min_saving
        if "local" in found.reading and matters and path_to_keys(steps) == ():
            found.finish("place", NOTHING)
            return True
        return False

    def _copy(self, exchange: Operator, left: float) -> None:
        if not (broadcast := logged_broadcast(exchange)):
            return
        plan = plan_broadcast(self._workers, broadcast.size * left)
        outcome = Outcome(self._with_messages(plan.traffic), ["copy"] if plan.waves else [], left)
        self.outcomes[broadcast.collecting.wrote.id] = outcome

    def _with_messages(self, traffic: Traffic) -> Crossing:
        """A move's traffic, and what it takes to run its stages on a host of each rack."""
        racks = self._workers.by_place(self._workers.outer_tier).values()
        messages = self._hosts.messages({hosts[0]: _STAGES_OF_A_MOVE for hosts in racks})
        return Crossing.total([self._hosts.crossing(traffic), messages])

    def _most_to_reshuffle(
        self, inputs: Sequence[_Input], join: Join, number: int, above: Above
    ) -> float | None:
        """The rows that must be shuffled again if the side stays. None if it may not stay."""
        path = path_to_keys(above)
        if path is None or not join.splits(number):
            return None
        if not path:
            return 0
        between = [s.operator for s in path[:-1] if s.operator.name not in _KEEP_KEYS]
        if len(between) > 1 or any(operator.name not in AGGREGATES for operator in between):
            return None
        if join.only_looks_up:
            return self._rows(inputs[number])
        copied = inputs[1 - number]
        of_a_copied_row = {*columns_under(copied.operator), *join.keys[number]}
        grouping = {c for op in between for c in columns_in(grouping_and_functions(op)[0])}
        if between and join.is_inner and grouping <= of_a_copied_row:
            return self._rows(copied) * self._places
        return None

    def _rows(self, found: _Input) -> float:
        return found.side.size / max(self._row_bytes(found.operator), 1)

    def _row_bytes(self, operator: Operator) -> float:
        """A row is taken to be as large as one of the widest shuffle that it was made from."""
        reads = reads_in_stage(operator)
        return max((self._stock_bytes(read) / max(rows_of(read), 1) for read in reads), default=0)

    def _stock_bytes(self, exchange: Operator) -> float:
        return exchange.shuffle.written if exchange.shuffle else 0

    def _is_reused(self, operator: Operator) -> bool:
        return operator.name.endswith("Exchange") and self._readers[_identity(operator)] > 1

    @property
    def _places(self) -> int:
        return len(self._workers.by_place(self._workers.outer_tier))


def _identity(exchange: Operator) -> int:
    """The same for each reuse of an exchange."""
    return min(exchange.accumulators.values(), default=id(exchange))


def _needs_only_keys(operator: Operator, join: Join, side: int, above: Above) -> bool:
    """Whether all rows of the side that have the same key could be merged into one."""
    own = columns_under(operator.inputs[side]) - set(join.keys[side])
    if join.has_condition and own.intersection(columns_in(operator.text)):
        return False
    if join.only_looks_up and side == 1:
        return True
    others = columns_under(operator.inputs[1 - side])
    for step in in_stage(above):
        parent = step.operator
        if parent.name in AGGREGATES:
            grouping, functions = map(columns_in, grouping_and_functions(parent))
            return not (own.intersection(grouping) or others.intersection(functions))
        if join_of(parent):
            others |= columns_under(parent.inputs[1 - step.side])
        elif parent.name not in _KEEP_KEYS:
            return False
        if parent.name == "Project":
            own, others = own.union(derived(parent, own)), others.union(derived(parent, others))
        elif own.intersection(columns_in(parent.text)):
            return False
    return False
