"""How many of a join's rows have a match, from the rows that went in and came out.

Where those do not tell, as under an outer join or a further condition, it is estimated from how
many of the possible keys the other side still holds.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...formats.sizes.spark.operators import Operator
from .plans import Join, columns_in, copies, join_of, rows_of


class _Table(NamedTuple):
    rows: int
    left: float = 1.0
    """The share of its rows that filters and joins have kept."""


class Matches:
    """`clustered`: whether the rows of one key tend to be kept or dropped together."""

    def __init__(self, plan: Operator, clustered: bool) -> None:
        self._clustered = clustered
        self._equal_to: dict[str, str] = {}
        self._tables: dict[tuple[str, Operator], list[_Table]] = {}
        operators = list(plan.walk())
        for operator in operators:
            join = join_of(operator)
            for pair in join.key_pairs(0) if join else copies(operator):
                kept, other = map(self._key, pair)
                if kept != other:
                    self._equal_to[other] = kept
        self._possible: dict[str, int] = {}
        for table in operators:
            if not table.inputs and (rows := rows_of(table)):
                for key in map(self._key, columns_in(table.text)):
                    self._possible[key] = min(rows, self._possible.get(key, rows))

    def share(self, operator: Operator, join: Join, side: int) -> float:
        """Of the side's rows, the share whose keys are among the other side's."""
        other, keys = operator.inputs[1 - side], join.keys[1 - side]
        if join.has_condition or not (join.is_inner or (join.type == "LeftSemi" and side == 0)):
            return self.coverage(other, keys)
        matches_of_a_row = 1.0
        if join.is_inner and len(keys) == 1:
            matches_of_a_row = max(rows_of(other) / max(self.distinct(other, keys), 1), 1)
        rows = max(rows_of(operator.inputs[side]), 1)
        return min(rows_of(operator) / rows / matches_of_a_row, 1)

    def distinct(self, operator: Operator, keys: tuple[str, ...]) -> float:
        """How many different keys its rows have."""
        if len(keys) != 1 or not (possible := self._possible.get(self._key(keys[0]))):
            return rows_of(operator)
        return min(possible * self.coverage(operator, keys), rows_of(operator))

    def coverage(self, operator: Operator, keys: tuple[str, ...], left: float = 1) -> float:
        """The share of all keys that it has, once filters have `left` this share of its rows.

        The smallest table with a key is taken to have them all.
        """
        shares = [1.0]
        for key in map(self._key, keys):
            for table in self._tables_with(key, operator):
                rows_of_a_key = table.rows / self._possible[key]
                chances = math.sqrt(rows_of_a_key) if self._clustered else rows_of_a_key
                shares.append(1 - (1 - table.left * left) ** chances)
        return min(shares)

    def has_key(self, operator: Operator, column: str) -> bool:
        """Whether its rows come from a table with this column, or with one that is joined to it."""
        return bool(self._tables_with(self._key(column), operator))

    def _key(self, column: str) -> str:
        """The same for all columns that joins and copies make equal."""
        while column in self._equal_to:
            column = self._equal_to[column]
        return column

    def _tables_with(self, key: str, operator: Operator) -> list[_Table]:
        if (key, operator) not in self._tables:
            self._tables[key, operator] = list(self._find_tables(key, operator))
        return self._tables[key, operator]

    def _find_tables(self, key: str, operator: Operator) -> Iterator[_Table]:
        if not operator.inputs:
            if rows_of(operator) and key in map(self._key, columns_in(operator.text)):
                yield _Table(rows_of(operator))
            return
        join = join_of(operator)
        for side, child in enumerate(operator.inputs):
            if join and not join.splits(side):
                continue
            kept = _kept(operator, side) if join or operator.name == "Filter" else 1
            yield from (_Table(rows, left * kept) for rows, left in self._tables_with(key, child))


def _kept(operator: Operator, side: int) -> float:
    """At most this share of an input's rows come out."""
    return min(rows_of(operator) / max(rows_of(operator.inputs[side]), 1), 1)
