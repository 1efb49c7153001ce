"""A plan as nested nodes with numbered hosts: the form that is searched and timed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..model.plan import Plan
from ..model.size_models.formulas import Summary


@dataclass(slots=True, eq=False, repr=False)
class Tree:
    """A chunk, or a merge with everything under it. Never changed, so trees share subtrees."""

    host: int
    size: float
    id: str = ""
    """Set on chunks, and on merges that come from a plan."""
    summary: Summary = None
    inputs: tuple["Tree", ...] = ()
    level: int = 0
    """0 for a chunk, and one more than its highest input for a merge."""
    cost: float = 0.0
    """Of all the transfers below it."""
    own_bytes: float | None = None
    """The inputs' size, if they are known to be chunks of its own host. It saves visiting them."""

    def merges(self) -> Iterator["Tree"]:
        """Every merge, inputs first. Plans can be thousands deep, so this does not recurse."""
        found, pending = [], [self] if self.inputs else []
        while pending:
            found.append(merge := pending.pop())
            if merge.level != 1:
                pending += [part for part in merge.inputs if part.inputs]
        return reversed(found)


def rooted_trees(plans: Iterable[Plan]) -> list[tuple[Tree, int]]:
    """The tree and the root of each plan that has chunks."""
    return [(tree, plan.topology.index[plan.root]) for plan in plans if (tree := tree_of(plan))]


def tree_of(plan: Plan) -> Tree | None:
    """The plan's tree, without costs. None if it has no chunks."""
    index = plan.topology.index
    trees = {chunk.id: Tree(index[chunk.host], chunk.size, chunk.id) for chunk in plan.chunks}
    for merge in plan.merges:
        inputs = tuple([trees[name] for name in merge.inputs])
        level = 1 + max([part.level for part in inputs])
        trees[merge.id] = Tree(index[merge.host], merge.size, merge.id, inputs=inputs, level=level)
    return None if plan.result is None else trees[plan.result.id]
