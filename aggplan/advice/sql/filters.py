"""The filters that a shuffle could get from the joins above it, as `KeyLinks.scala` finds them."""

import math
from dataclasses import dataclass, field

from ...formats.sizes.spark.operators import AGGREGATES, Operator
from .matches import Matches
from .plans import (
    Above,
    Join,
    columns_in,
    columns_under,
    copies,
    descend,
    grouping_and_functions,
    join_of,
    rows_of,
)
from .stock import StockQuery

_KEEP_COLUMNS = ("Exchange", "BroadcastExchange", "AQEShuffleRead", "Filter", "Sort")


@dataclass(eq=False)
class Filter:
    """The keys of one table, which may itself be narrowed by the tables that it is joined to."""

    source: Operator
    keys: float
    """Before it is narrowed."""
    is_direct: bool
    """Whether the source is the other side of the shuffle's own join."""
    passing: dict[Operator, float] = field(default_factory=dict)
    """For each join that it anticipates, the share of rows that would pass. Its own is first."""

    @property
    def narrowed_keys(self) -> float:
        return self.keys * math.prod(list(self.passing.values())[1:])


def filters_for(shuffle: Operator, above: Above, query: StockQuery) -> list[Filter]:
    """Follows the shuffle's columns up, for as long as dropping a row can only drop rows."""
    filters: list[Filter] = []
    through: dict[str, Filter | None] = dict.fromkeys(columns_under(shuffle))
    """Each column that can be traced: None for the shuffle's own, else the filter that has it."""
    is_direct = True
    for operator, side in above:
        if join := join_of(operator):
            found = _at_join(operator, join, side, through, query.matches, is_direct)
            if found and found not in filters:
                filters.append(found)
            if not join.splits(side):
                break
        elif operator.name == "Project":
            through |= {new: through[old] for old, new in copies(operator) if old in through}
        elif operator.name in AGGREGATES:
            keys = columns_in(grouping_and_functions(operator)[0])
            through = {key: through[key] for key in keys if key in through}
        elif operator.name not in _KEEP_COLUMNS or query.reads(operator) > 1:
            break
        is_direct &= operator.keeps_rows
    return filters


def _at_join(
    operator: Operator,
    join: Join,
    side: int,
    through: dict[str, Filter | None],
    matches: Matches,
    is_direct: bool,
) -> Filter | None:
    """The filter that anticipates this join, if any can. Adds the columns that it brings."""
    other, is_direct = operator.inputs[1 - side], is_direct and join.is_shuffled
    traced = [(own, theirs) for own, theirs in join.key_pairs(side) if own in through]
    own_pairs = [pair for pair in traced if through[pair[0]] is None]
    pairs = own_pairs or [pair for pair in traced if through[pair[0]] is through[traced[0][0]]]
    their_keys = join.keys[1 - side] if is_direct else tuple(theirs for _, theirs in pairs)
    source = other.core if is_direct else _finished_stage(other, their_keys, matches)
    if not (join.drops_unmatched(side) and source and their_keys):
        return None
    found = None if own_pairs or is_direct else through[pairs[0][0]]
    if found is None:
        found = Filter(source, matches.distinct(other, their_keys), is_direct)
    if their_keys == join.keys[1 - side]:
        found.passing[operator] = matches.share(operator, join, side)
    else:
        found.passing[operator] = matches.coverage(other, their_keys)
    if join.is_inner:
        through |= {column: found for column in columns_under(other) if column not in through}
        through |= {theirs: None for _, theirs in own_pairs}
    return found


def _finished_stage(other: Operator, keys: tuple[str, ...], matches: Matches) -> Operator | None:
    """The smallest exchange that has these keys, and that needs no shuffle before it can run.

    It cannot anticipate a condition on an aggregate above it, such as HAVING.
    """
    if any(op.name == "Filter" and op.inputs[0].name in AGGREGATES for op in descend(other)):
        return None
    stages = (
        stage
        for stage in descend(other)
        if stage.name.endswith("Exchange")
        and not any(below.name == "Exchange" for below in descend(stage.inputs[0]))
        and any(matches.has_key(stage, key) for key in keys)
    )
    return min(stages, key=rows_of, default=None)
