"""Savings, shuffles and boundaries in words."""

from collections.abc import Callable

from ...advice.amounts import Saving
from ...advice.values import Advice, StageAdvice, StageTotals
from ...model.units import format_money, format_size
from ..text import plain


def saved_bytes(saving: Saving, runs: float = 1) -> str:
    return span(saving.low.zones * runs, saving.high.zones * runs, format_size)


def saved_money(saving: Saving, runs: float = 1) -> str:
    low, high = (end.dollars * runs for end in saving)
    if not round(high, 2):
        return format_money(high) if high else "nothing"
    return span(round(low, 2), high, format_money)


def saved_share(stages: StageTotals) -> str:
    low, high = (end.zones / (stages.crossed.zones or 1) for end in stages.saved)
    return span(round(low, 2), high, "{:.0%}".format)


def span(low: float, high: float, show: Callable[[float], str]) -> str:
    if not high:
        return "nothing"
    return " to ".join(dict.fromkeys([show(low), show(high)])) if low else f"up to {show(high)}"


def signed(amount: float, show: Callable[[float], str]) -> str:
    return f"-{show(-amount)}" if amount < 0 else show(amount)


def crossed(advice: Advice) -> str:
    """Such as "crossed zones"."""
    return f"{'went between' if 'hosts' in advice.between else 'crossed'} {advice.between}"


def across(advice: Advice) -> str:
    """Such as "across zones"."""
    return f"{'between' if 'hosts' in advice.between else 'across'} {advice.between}"


def operation_of(stage: StageAdvice) -> str:
    name, keys = stage.operation.name, plain(stage.operation.keys, 40)
    return f"{name} by {keys}" if keys else name


def unit_of(stage: StageAdvice) -> str:
    return {"tree": "call", "broadcast": "broadcast"}.get(stage.operation.kind, "shuffle")


def stage_label(stage: StageAdvice, with_application: bool) -> str:
    """The ids of applications differ at their ends."""
    job = stage.application.id
    job = plain(job if len(job) <= 14 else f"~{job[-13:]}")
    if stage.engine != "spark":
        return job
    return f"{job} {stage.stage}" if with_application else str(stage.stage)
