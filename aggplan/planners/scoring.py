"""How good a tree is for a goal: first its limits, then its objective."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..model.units import format_cost, format_duration, format_size, rounded
from ..network.simulation.peaks import peak_fan_in, peak_memory
from ..network.simulation.simulator import Times, least_time
from ..network.simulation.timing import ActivityGraph, NetworkModel
from ..network.tree import Tree
from .problem import Problem

_SLACK = 1 + 1e-9
_QUICKLY_SCORED_HOSTS = 1000
# A tree with more transfers between racks takes seconds to route and simulate.
_QUICKLY_ROUTED = 4000


class Violation(NamedTuple):
    limit: str
    allowed: float
    needed: float
    host: int | None = None


class Score(NamedTuple):
    tree: Tree
    violations: list[Violation]
    finish: float
    cost: float
    mean_end: float = 0.0
    """Of all activities: it falls when a change helps off the critical path."""
    critical: tuple[Tree, ...] = ()
    """The transfers that the finish waits for."""

    @property
    def excess(self) -> float:
        """Distance from the limits: each limit's worst violation, plus a little for the rest."""
        shares = sorted((1 - v.allowed / v.needed, v.limit) for v in self.violations)
        worst = {limit: share for share, limit in shares}
        return sum(worst.values()) + sum([share for share, _ in shares]) / 1000


class Scorer:
    """Scores trees for one problem. The `others`, such as other reducers' trees, run with them."""

    def __init__(self, problem: Problem, others: Sequence[tuple[Problem, Tree]] = ()) -> None:
        self.problem, self.goal = problem, problem.goal
        self._others = [(tree, other.root) for other, tree in others]
        self._others_cost = sum([other.cost(tree) for other, tree in others])
        self.network = NetworkModel(problem.topology, self.goal.profile)
        self.hosts = len(problem.held) * (1 + len(others))
        """About the fewest steps that a score takes."""
        self.is_large = self.hosts > _QUICKLY_SCORED_HOSTS
        self._bounds: dict[Tree, float] = {}
        self.steps = 0
        """The work done so far, in simulated activities."""
        nodes = enumerate(problem.topology.nodes)
        self._memory = {number: node.memory for number, node in nodes if node.memory is not None}

    def rank(self, score: Score) -> tuple[float, ...]:
        """Lower is better. Figures that differ only by rounding are ties."""
        figures = rounded(score.finish), rounded(score.cost)
        ordered = figures if self.goal.objective == "time" else figures[::-1]
        return score.excess, *ordered, score.tree.level

    def best(self, trees: Iterable[Tree]) -> list[Score]:
        """The scores, best first, leaving out trees that are seen early to lose."""
        scores: list[Score] = []
        outlooks: dict[Tree, float] = {}
        if self.is_large and self.network.router.has_choices and self.goal.objective == "time":
            # Equal paths leave the hosts' own links as the limit, so the bound shows the winner.
            outlooks = {tree: self._outlook(tree) for tree in trees}
            trees = sorted(outlooks, key=outlooks.__getitem__)
        for tree in trees:
            rival = min(scores, key=self.rank, default=None)
            if rival and not rival.violations and outlooks.get(tree, 0) > rival.finish * _SLACK:
                break
            if score := self.try_to_beat(tree, rival):
                scores.append(score)
        return sorted(scores, key=self.rank)

    def try_to_beat(self, tree: Tree, rival: Score | None, margin: float = 0) -> Score | None:
        """The tree's score, or None if it is seen early to be worse by more than `margin`."""
        goal, cost = self.goal, self.problem.cost(tree) + self._others_cost
        self.steps += 2
        bar = rival if rival and not rival.violations else None
        by_cost = goal.objective == "cost"
        rival_cost = bar.cost * (1 + margin) if bar and by_cost else math.inf
        if bar and cost > min(goal.budget, rival_cost) * _SLACK:
            return None
        deadline = bar.finish * (1 + margin) * _SLACK if bar and not by_cost else math.inf
        if (graph := self._graph_within(tree, deadline)) is None:
            return None
        self.steps += len(graph.activities)
        times = self.network.run(graph.activities)
        violations = [
            v for v in self._needs(tree, cost, graph, times) if v.needed > v.allowed * _SLACK
        ]
        mean_end = sum(times.ends) / max(len(times.ends), 1)
        return Score(tree, violations, times.finish, cost, mean_end, _critical(graph, times))

    def score(self, tree: Tree) -> Score:
        return self.best([tree])[0]

    def refusal(self, score: Score, subject: str) -> InputError:
        """The error for a tree that breaks limits, naming each of them."""
        worst = {v.limit: v for v in sorted(score.violations, key=lambda v: v.needed)}
        broken = "; ".join(map(self._describe, worst.values()))
        return InputError(f"{subject} {broken}. Raise that limit, or loosen another.")

    def no_tree_note(self, direct: Score, tiered: Score | None) -> str:
        """Why sending every chunk straight to its root is the answer."""
        profile = self.goal.profile
        note = f"Use no tree: without one the job takes {format_duration(direct.finish)}"
        if tiered:
            note += f", and merging by host and rack takes {format_duration(tiered.finish)}"
            note += " and breaks a limit" if tiered.violations else ""
        note += " (modelled)."
        if startup := profile.stage_startup:
            note += f" Each {profile.name} stage takes {format_duration(startup)} to start."
        return note

    def _graph_within(self, tree: Tree, deadline: float) -> ActivityGraph | None:
        """None if a quick bound shows that the tree finishes later."""
        network, may_lose = self.network, deadline < math.inf
        self.steps += len(self.problem.leaves) // 50
        if may_lose and self.is_large and self._least_finish(tree) > deadline:
            self.steps += self.hosts // 2
            return None
        graph = network.activity_graph([(tree, self.problem.root), *self._others])
        self.steps += len(graph.activities) // 3
        is_late = may_lose and least_time(graph.activities, network.capacities) > deadline
        return None if is_late else graph

    def _outlook(self, tree: Tree) -> float:
        """The finish time that a rival must exceed for this tree to be worth simulating."""
        switch, speeds = self.network.router.parent, self.network.node_speeds
        far = [
            part.size / speeds[merge.host]
            for merge in tree.merges()
            if merge.own_bytes is None
            for part in merge.inputs
            if switch[part.host] != switch[merge.host]
        ]
        # Among so many, some share a link, and that delays the finish by about one transfer.
        collision = sum(far) / len(far) if len(far) > _QUICKLY_ROUTED else 0.0
        return self._least_finish(tree) + collision

    def _least_finish(self, tree: Tree) -> float:
        if tree not in self._bounds:
            trees = [(tree, self.problem.root), *self._others]
            self._bounds[tree] = self.network.least_finish(trees)
        return self._bounds[tree]

    def _describe(self, violation: Violation) -> str:
        topology = self.problem.topology

        def shown(value: float) -> str:
            if violation.limit == "budget":
                return format_cost(value, topology.priced)
            return (
                format_size(value) if violation.limit in ("memory", "root_limit") else f"{value:g}"
            )

        allowed, needed = shown(violation.allowed), shown(violation.needed)
        where = "" if violation.host is None else f' on "{topology.nodes[violation.host].name}"'
        return f"needs {needed}{where} where {violation.limit} is {allowed}"

    def _needs(
        self, tree: Tree, cost: float, graph: ActivityGraph, times: Times
    ) -> Iterable[Violation]:
        goal, root = self.goal, self.problem.root
        trees = [tree, *(other for other, _ in self._others)]
        yield Violation("budget", goal.budget, cost)
        yield Violation("max_levels", goal.max_levels, max([top.level for top in trees]))
        if goal.root_limit < math.inf:
            arriving = (part.size for part, (_, to) in graph.transfers.items() if to == root)
            yield Violation("root_limit", goal.root_limit, sum(arriving))
        if goal.max_fan_in < math.inf:
            for merge in (merge for top in trees for merge in top.merges()):
                yield Violation("max_fan_in", goal.max_fan_in, len(merge.inputs), merge.host)
            for host, peak in peak_fan_in(graph, times).items():
                yield Violation("max_fan_in", goal.max_fan_in, peak, host)
        if goal.memory < math.inf or self._memory:
            for host, held in peak_memory(trees, graph, times).items():
                yield Violation(
                    "memory", min(goal.memory, self._memory.get(host, math.inf)), held, host
                )


def has_limits(problem: Problem) -> bool:
    goal = problem.goal
    limits = (goal.budget, goal.max_fan_in, goal.memory, goal.max_levels, goal.root_limit)
    return min(limits) < math.inf or any(n.memory is not None for n in problem.topology.nodes)


def _critical(graph: ActivityGraph, times: Times) -> tuple[Tree, ...]:
    """The last activity's latest prerequisite, and so on back to the start."""
    travelling = {number: part for part, (number, _) in graph.transfers.items()}
    chain, waits = [], range(len(times.ends))
    while waits:
        chain.append(last := max(waits, key=times.ends.__getitem__))
        waits = graph.activities[last].after  # type: ignore[assignment]
    return tuple(travelling[number] for number in chain if number in travelling)
