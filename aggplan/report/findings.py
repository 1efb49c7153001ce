"""What a plan gains or loses against the baseline. The text and the HTML reports both show it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ..model.comparison import Comparison, Row
from ..model.topology import Topology
from ..model.units import format_cost, format_duration, format_size
from .change import Change


class Figures(NamedTuple):
    finish_time: float
    cross_rack_bytes: float
    cost: float


class Measure(NamedTuple):
    """How to speak of one figure."""

    label: str
    clause: str
    format: Callable[[float], str]
    of: Callable[[Figures | Row], float]

    def show(self, figures: Figures | Row) -> str:
        return self.format(self.of(figures))

    def largest(self, *groups: Iterable[Figures | Row]) -> float:
        return max(self.of(figures) for group in groups for figures in group)


class Case(NamedTuple):
    """The plan and the baseline under one assumption."""

    name: str
    planned: Figures | Row
    baseline: Figures | Row


class Finding(NamedTuple):
    measure: Measure
    change: str
    """Such as "40% less", "10% to 40% less" or "no change"."""
    gains: bool
    loses: bool


class Summary(NamedTuple):
    headline: str
    cases: Sequence[Case]
    findings: list[Finding]
    money: str | None


class Measures(NamedTuple):
    time: Measure
    bytes: Measure
    cost: Measure


def measures(topology: Topology) -> Measures:
    where = f"across {topology.rack_noun}s" if topology.racks else "between hosts"
    cost, dollars = attrgetter("cost"), partial(format_cost, priced=True)
    return Measures(
        Measure("Finish time", "takes {} time", format_duration, attrgetter("finish_time")),
        Measure(
            f"Bytes {where}",
            f"moves {{}} data {where}",
            format_size,
            attrgetter("cross_rack_bytes"),
        ),
        Measure("Transfer charges", "costs {}", dollars, cost)
        if topology.priced
        else Measure("Link cost", "has {} link cost", format_cost, cost),
    )


def summarize_comparison(comparison: Comparison) -> Summary:
    """The first case is the best, if the size model is unknown."""
    assumed = {"": comparison}
    if comparison.without_overlap:
        assumed = {"All keys shared": comparison, "No keys shared": comparison.without_overlap}
    cases = [Case(name, case.planned, case.baseline) for name, case in assumed.items()]
    return summarize(comparison.planned.plan.topology, cases)


def summarize(topology: Topology, cases: Sequence[Case]) -> Summary:
    """With several cases, every change is a range."""
    findings = [_finding(measure, cases) for measure in measures(topology)]
    *spoken, cost = findings
    # A cost without a unit means little to most readers, unless it tells another story.
    if topology.priced or (cost.gains, cost.loses) not in {(f.gains, f.loses) for f in spoken}:
        spoken.append(cost)
    money = _money(cost, cases) if topology.priced else None
    return Summary(_headline(spoken), cases, findings, money)


def _changes(measure: Measure, cases: Sequence[Case]) -> list[Change]:
    return [Change(measure.of(case.baseline), measure.of(case.planned)) for case in cases]


def _finding(measure: Measure, cases: Sequence[Case]) -> Finding:
    changes = sorted(_changes(measure, cases), key=lambda change: change.ratio)
    best, worst = changes[0], changes[-1]
    gains, loses = best.gains, worst.loses
    small, large = (worst, best) if gains else (best, worst)
    if not (gains or loses):
        change = "no change"
    elif gains and loses:
        change = f"from {worst} to {best}"
    elif small.percent == large.percent:
        change = str(large)
    else:
        change = f"{small.percent} to {large}" if large.percent else f"{small.percent} or more"
    return Finding(measure, change, gains, loses)


def _headline(findings: Sequence[Finding]) -> str:
    gains = _clauses([f for f in findings if f.gains and not f.loses])
    losses = _clauses([f for f in findings if f.loses])
    if gains:
        return f"The plan {gains}, but {losses}." if losses else f"The plan {gains}."
    if any(finding.gains for finding in findings):
        return f"The plan may win or lose here: it {losses}."
    return f"The plan loses here: it {losses}." if losses else "The plan saves nothing here."


def _clauses(findings: Sequence[Finding]) -> str:
    clauses = [finding.measure.clause.format(finding.change) for finding in findings]
    return " and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def _money(cost: Finding, cases: Sequence[Case]) -> str | None:
    """The difference in dollars, over enough runs that it is more than cents."""
    if cost.gains == cost.loses:
        return None
    amounts = sorted(abs(before - after) for before, after in _changes(cost.measure, cases))
    runs = 1 if amounts[-1] >= 1 else 1000
    dollars = " to ".join(dict.fromkeys(cost.measure.format(runs * amount) for amount in amounts))
    per = "a run" if runs == 1 else f"in {runs:,} runs"
    return f"Saves {dollars} {per}." if cost.gains else f"Adds {dollars} {per}."
