"""The first sentences of the advice."""

from ...advice.amounts import Crossing
from ...advice.options import AGGPLAN, ONE_ZONE, first_step
from ...advice.values import NEGLIGIBLE, Advice
from ...model.units import format_money, format_size
from ...model.wording import count_of
from ..change import Change
from .figures import across, crossed, saved_bytes, saved_share


def answer(advice: Advice) -> list[str]:
    """The first is the headline."""
    sentences = []
    if advice.pairs is not None:
        sentences += _measured_saving(advice)
    elif advice.planned:
        sentences += _planned_runs(advice)
    if advice.total.members or not sentences:
        sentences += _forecast(advice)
    return [*sentences, *gaps(advice)]


def gaps(advice: Advice) -> list[str]:
    """What the figures lack."""
    sentences = []
    if missing := len(advice.left_out):
        logs = count_of(advice.logs + missing, "log")
        sentences.append(f"The total leaves out {missing:,} of {logs}.")
    if advice.incomplete and advice.logs == 1:
        sentences.append("The log is incomplete, so the job may have sent more.")
    elif advice.incomplete:
        logs = count_of(advice.logs, "log")
        sentences.append(f"Events are missing from {advice.incomplete:,} of {logs}.")
    return sentences


def _forecast(advice: Advice) -> list[str]:
    total = advice.total
    least = NEGLIGIBLE * total.crossed.zones
    unexplained = total.of_kind("unknown").crossed.zones
    whole = f"the {format_size(total.crossed.zones)} that {crossed(advice)}"
    if total.saved.high.zones > least:
        verb = "would" if total.saved.low.zones > least else "might"
        saving = f"{saved_bytes(total.saved)} of {whole}: {saved_share(total)}"
        sentences = [f"aggplan {verb} save {saving}."]
        if unexplained > least:
            sentences.append(f"It cannot tell for {format_size(unexplained)} of those bytes.")
        return [*_rival(advice), *sentences]
    jobs = "this job" if advice.logs == 1 and len(advice.applications) < 2 else "these jobs"
    cannot_tell = f"aggplan cannot tell whether it would help {jobs}"
    if unexplained > least:
        verdict = (
            f"{cannot_tell}: nothing shows what {format_size(unexplained)} of {whole} was for."
        )
    elif advice.incomplete == advice.logs:
        verdict = f"{cannot_tell}."
    elif not total.members:
        verdict = f"aggplan would not help {jobs}: there is no shuffle."
    elif not total.crossed.zones:
        verdict = f"aggplan would not help {jobs}: nothing {crossed(advice)}."
    else:
        share = f"under {NEGLIGIBLE:.0%}" if total.saved.high.zones else "none"
        verdict = f"aggplan would not help {jobs}: it would save {share} of {whole}."
    return [verdict, *_rival(advice)]


def _rival(advice: Advice) -> list[str]:
    """A sentence on the rival that is better advice than aggplan, if there is one."""
    first = first_step(advice)
    if first is None or first.name == AGGPLAN:
        return []
    if first.name == ONE_ZONE:
        zone = advice.spread[0].boundary
        return [
            f"First try to keep each job in one {zone}: one has enough hosts, "
            f"and that saves all {saved_bytes(first.saved)}."
        ]
    return [f"First switch to zstd: it would save an estimated {saved_bytes(first.saved)}."]


def _planned_runs(advice: Advice) -> list[str]:
    work = [piece for run in advice.planned for piece in run.work]
    measured = Crossing.total(piece.crossed for piece in work)
    stock = Crossing.total(piece.stock for piece in work)
    runs = count_of(len(advice.planned), "run")
    return [
        f"In {runs} that aggplan planned, {format_size(measured.zones)} {crossed(advice)}.",
        f"By the model, stock would have sent {format_size(stock.zones)}.",
        "To measure the saving, give the log of a stock run to --before.",
    ]


def _measured_saving(advice: Advice) -> list[str]:
    pairs = advice.pairs or ()
    if not (compared := sum(not pair.obstacle for pair in pairs)):
        return ["Nothing in the logs before can be compared with the logs after."]
    before, after = advice.compared
    change = Change(before.zones, after.zones)
    if change.gains or change.loses:
        verb = "fell" if change.gains else "rose"
        sizes = f"from {format_size(before.zones)} to {format_size(after.zones)}"
        sentences = [f"The bytes {across(advice)} {verb} {sizes} a run: {change}."]
    else:
        sentences = [f"The bytes {across(advice)} stayed at {format_size(after.zones)} a run."]
    if advice.priced and (dollars := before.dollars - after.dollars):
        money = format_money(abs(dollars) * (advice.runs_per_month or 1))
        period = "a month" if advice.runs_per_month else "a run"
        sentences.append(f"That {'saves' if dollars > 0 else 'adds'} {money} {period}.")
    if compared < len(pairs):
        sentences.append(
            f"This leaves out {len(pairs) - compared:,} of {len(pairs):,} queries and lines, "
            "which cannot be compared."
        )
    return sentences
