"""Plans kept from one call to the next, for loops over a cached RDD."""

import functools
from collections.abc import Hashable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

from ..backend.jvm import Executor
from .forecast import SizeForecast
from .placing import PlacedPlan

_MAX_FUNCTIONS = 200


class KeptPlan(NamedTuple):
    """What a call leaves for the next one like it."""

    executors: tuple[Executor, ...]
    """Where each map ran."""
    forecast: SizeForecast
    placed: PlacedPlan | None
    """None if the call did not bear it out."""


def fingerprint(*functions: Any) -> frozenset[Hashable]:
    """The code behind some functions, without their data: alike in every turn of a loop.

    It only picks a plan. Two jobs that it confuses still get their right results.
    """
    found: set[Hashable] = set()
    seen: set[int] = set()
    todo = list(functions)
    while todo and len(seen) < _MAX_FUNCTIONS:
        if not callable(function := todo.pop()) or id(function) in seen:
            continue
        seen.add(id(function))
        if isinstance(function, FunctionType):
            found.add(function.__code__)
            todo += [_content(cell) for cell in function.__closure__ or ()]
        elif isinstance(function, MethodType):
            todo.append(function.__func__)
        elif isinstance(function, functools.partial):
            todo += [function.func, *function.args]
        else:
            named = isinstance(function, BuiltinFunctionType | type)
            found.add((function if named else type(function)).__qualname__)
    return frozenset(found)


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None
