"""The cheapest tree that can be found: exact when that is quick, otherwise searched for."""

from collections.abc import Iterator
from contextlib import suppress

from ...errors import NotApplicableError
from ...network.tree import Tree
from ..bounds import lower_bound
from ..exact import exact
from ..problem import Guarantee, Problem, Solution
from ..published.greedy import camh, mcamh
from ..published.min_tree import min_tree
from ..published.min_walk import min_walk
from ..published.rech import rech_mst, rech_mstt, rech_mstt_max, rech_spt
from ..taxonomy import taxonomy
from .anneal import cheapen
from .backbone import merge_along
from .gather import gather
from .regraft import pass_steps, regraft
from .sites import Sites
from .steiner import short_steiner_tree
from .tidy import unchain

# Each of these is a second or two of work.
_EXACT_WORK = 2e9
_REGRAFT_STEPS = 1e9
_STEINER_STEPS = 8e6
_CHEAPEN_STEPS = 4e5
# Above this many hosts with chunks, a search could not visit them all, and only the taxonomy's
# algorithm and `gather` are run.
_SEARCHED_HOSTS = 800
_GREEDY_CHUNKS = 150


def cheapest(problem: Problem, effort: float) -> Solution:
    """Never costlier than `taxonomy`, so it keeps that algorithm's guarantee."""
    published = taxonomy(problem)
    if published.optimal and problem.model.proven:
        return Solution(unchain(problem, published.tree), published.guarantee)
    trees = [gather(problem), published.tree]
    with suppress(NotApplicableError):
        if (solution := exact(problem, _EXACT_WORK * effort)).optimal:
            return solution
        trees.append(solution.tree)
    if effort and not _meets_bound(problem, min(trees, key=problem.cost)):
        trees += _searched(problem, trees, effort)
    best = unchain(problem, min(trees, key=problem.cost))
    if _meets_bound(problem, best):
        return Solution(best, Guarantee.of_optimum("it meets the lower bound"))
    return Solution(best, published.guarantee)


def _meets_bound(problem: Problem, tree: Tree) -> bool:
    bound = lower_bound(problem)
    return bound is not None and problem.cost(tree) <= bound * (1 + 1e-10)


def _searched(problem: Problem, found: list[Tree], effort: float) -> list[Tree]:
    trees = list(found)
    smallest, largest = problem.size_range
    few_hosts = len(problem.held) <= _SEARCHED_HOSTS
    if problem.all_merge and not problem.router.is_tree:
        # With parts all of one size, the plan is a Steiner tree and nothing else.
        steps = _STEINER_STEPS * effort * (1 if smallest == largest else 0.03)
        trees.append(merge_along(problem, short_steiner_tree(problem, int(steps)), problem.held))
        if smallest == largest:
            return trees
    if not few_hosts:
        return trees
    sites = Sites(problem)
    whole_hosts = problem.model.merges_on_host_first(problem.sizes)
    parts = len(problem.held if whole_hosts else problem.leaves)
    steps = _REGRAFT_STEPS * effort
    thorough = pass_steps(parts, len(sites)) <= steps
    trees += _published_trees(problem, greedy=thorough and len(problem.leaves) <= _GREEDY_CHUNKS)
    starts = sorted({problem.cost(tree): tree for tree in trees}.values(), key=problem.cost)
    if thorough:
        return [*trees, regraft(problem, sites, starts, int(steps))]
    moves = _CHEAPEN_STEPS * effort * min(1, len(problem.held) / _SEARCHED_HOSTS * 2)
    return [*trees, cheapen(problem, starts[0], int(moves))]


def _published_trees(problem: Problem, greedy: bool) -> Iterator[Tree]:
    planners = [rech_mstt, rech_mstt_max, rech_spt, rech_mst, min_walk, min_tree]
    if greedy:
        planners += [camh, mcamh]
    for planner in planners:
        with suppress(NotApplicableError):
            yield planner(problem).tree
