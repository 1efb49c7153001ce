"""What the operators above a read need of its partitions, as `Query.scala` and `Need.scala` ask."""

import re
from itertools import takewhile

from ...formats.sizes.spark.operators import AGGREGATES, Operator
from .plans import Above, Step, is_partial, join_of

_WRITES = r"WriteFiles|Execute .*|(Append|Overwrite|Replace|Atomic|Create|WriteTo)\w+"
_BLIND = re.compile(
    rf"{_WRITES}|AdaptiveSparkPlan|Project|Filter|Sort|\w*Aggregate\w*|\w+Join.*|CartesianProduct"
    r"|\w*Exchange|AQEShuffleRead|Window\w*|Expand|Generate|Union|Coalesce|\w+Limit|Subquery\w*"
    r"|TakeOrderedAndProject|CollectMetrics|\w+EvalPython|FlatMap(Co)?GroupsIn\w+|MapGroups"
    r"|CoGroup|MapElements|AppendColumns\w*|SerializeFromObject|DeserializeToObject"
)
_TAKES_ANY_PARTITIONS = re.compile(
    rf"{_WRITES}|AdaptiveSparkPlan|Project|Filter|Expand|Generate|Union|\w+EvalPython"
    r"|TakeOrderedAndProject|Broadcast\w+Join|AQEShuffleRead|Subquery\w*"
)
_NONDETERMINISTIC = re.compile(
    r"\b(randn?|uuid|shuffle|monotonically_increasing_id|spark_partition_id)\(", re.IGNORECASE
)
_DEPENDS_ON_ORDER = re.compile(r"partial_(first|last|any_value|collect_|\w+_by|percentile)")


def in_stage(above: Above) -> Above:
    return tuple(takewhile(lambda step: not step.operator.name.endswith("Exchange"), above))


def sees_partitions(steps: Above) -> bool:
    """Whether any of these operators may tell partitions apart. One that is not known here may."""
    operators = [step.operator for step in steps if step.operator.name != "AdaptiveSparkPlan"]
    # Objects at the top of a plan go to an RDD.
    if operators and operators[-1].name == "DeserializeToObject":
        return True
    return any(
        not _BLIND.fullmatch(op.name) or _NONDETERMINISTIC.search(op.text) for op in operators
    )


def path_to_keys(above: Above) -> Above | None:
    """The steps up to the first that needs each key in one partition, with that one.

    It is empty if none in the stage does. It is None if the partitions must stay as they are.
    """
    steps = in_stage(above)
    if sees_partitions(steps) or any(step.operator.name.endswith("Limit") for step in steps):
        return None
    for count, step in enumerate(steps, 1):
        if _needs_keys(step.operator):
            return steps[:count]
        if not _takes_any_partitions(step.operator, steps[count : count + 1]):
            return None
    return ()


def _needs_keys(operator: Operator) -> bool:
    if join := join_of(operator):
        return join.is_shuffled
    return operator.name == "Window" or (operator.name in AGGREGATES and not is_partial(operator))


def _takes_any_partitions(operator: Operator, parent: tuple[Step, ...]) -> bool:
    if operator.name in AGGREGATES:
        return not _DEPENDS_ON_ORDER.search(operator.text)
    if operator.name == "Sort":
        # Any other sort is the user's, or a write's, and orders each of stock's partitions.
        return any(re.match("Sort.|Window", step.operator.name) for step in parent)
    return bool(_TAKES_ANY_PARTITIONS.fullmatch(operator.name))
