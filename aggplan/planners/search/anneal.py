"""Local search by small random moves, which may go uphill a little at first."""

from ...network.tree import Tree
from ..problem import Problem
from ..scoring import Score, Scorer, has_limits
from .moves import RandomMoves
from .tidy import fuse

_FIRST_MARGIN = 0.08
_SMOOTHING = 0.2
_FEWEST_TRIES = 20


def anneal(scorer: Scorer, start: Score, steps: int, moves: int) -> Score:
    """The best tree by the scorer's rank, within so many of its steps and so many moves."""
    if not is_worth_annealing(scorer, steps):
        return start
    by_time = scorer.goal.objective == "time"
    neighbours, first_step = RandomMoves(scorer.problem, start.tree), scorer.steps
    best = current = start

    def energy(score: Score) -> float:
        return score.finish + _SMOOTHING * score.mean_end if by_time else score.cost

    for move in range(moves):
        progress = max(move / moves, (scorer.steps - first_step) / steps)
        if progress >= 1:
            break
        if (tree := neighbours.propose(current.critical)) is None:
            continue
        # The more parts there are, the less any one of them should be allowed to cost.
        scale = _FIRST_MARGIN * min(1, 6 / len(scorer.problem.held))
        margin = scale * (1 - progress) ** 2 * neighbours.random.expovariate(1)
        if (score := scorer.try_to_beat(tree, current, margin)) is None:
            continue
        if scorer.rank(score) < scorer.rank(best):
            best = score
        bar = current.excess, energy(current) * (1 + margin)
        if best is score or (score.excess, energy(score)) <= bar:
            current = score
            neighbours.accept(tree)
            scorer.steps += len(scorer.problem.leaves) // 50
    return best


def is_worth_annealing(scorer: Scorer, steps: int) -> bool:
    return steps >= _FEWEST_TRIES * scorer.hosts


def tidied(scorer: Scorer, score: Score) -> Score:
    """With merges that follow each other on a host made one, unless that is worse."""
    fused = fuse(scorer.problem, score.tree)
    if fused is score.tree:
        return score
    if scorer.is_large and scorer.network.merges_are_free and not has_limits(scorer.problem):
        # The transfers and what they wait for are the same, so it need not be simulated again.
        return score._replace(tree=fused, critical=())
    return min(filter(None, (scorer.try_to_beat(fused, score), score)), key=scorer.rank)


def cheapen(problem: Problem, tree: Tree, steps: int) -> Tree:
    """Keep each move that lowers the cost. It needs no table of distances, so it suits any size."""
    neighbours = RandomMoves(problem, tree)
    while steps > 0:
        steps -= 10 + tree.level
        moved = neighbours.propose()
        if moved and problem.cost(moved) < problem.cost(tree) * (1 - 1e-12):
            neighbours.accept(tree := moved)
            steps -= len(problem.leaves) // 10
    return tree
