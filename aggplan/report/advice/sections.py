"""The findings of the advice, as sections that the text and the page both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...advice.options import (
    AGGPLAN,
    BOTH,
    ONE_ZONE,
    ZSTD,
    Option,
    ranked_options,
    remedy,
    zstd_settings,
)
from ...advice.values import Advice, Pair, StageAdvice, StageTotals
from ...model.units import format_money, format_size
from ...model.wording import count_of
from ..change import Change
from .figures import (
    across,
    operation_of,
    saved_bytes,
    saved_money,
    signed,
    span,
    stage_label,
    unit_of,
)


class Table(NamedTuple):
    headings: Sequence[str]
    """As in `text.table`."""
    rows: Sequence[Sequence[str]]


class Item(NamedTuple):
    """One of a numbered list."""

    title: str
    text: str
    commands: Sequence[str] = ()


class Section(NamedTuple):
    title: str
    table: Table | None = None
    items: Sequence[Item] = ()
    sentences: Sequence[str] = ()


def totals(advice: Advice) -> Table:
    """What the logs show, beside the saving."""
    total, runs = advice.total, advice.runs_per_month
    crossed, saved = total.crossed, total.saved
    rows = [(f"Bytes {across(advice)}", format_size(crossed.zones), saved_bytes(saved))]
    if crossed.racks != crossed.zones:
        across_racks = span(saved.low.racks, saved.high.racks, format_size)
        rows.append(("Bytes across racks", format_size(crossed.racks), across_racks))
    if advice.priced:
        rows.append(("Charges", format_money(crossed.dollars), saved_money(saved)))
    if runs and advice.priced:
        label = f"Charges a month, at {count_of(runs, 'run')}"
        rows.append((label, format_money(crossed.dollars * runs), saved_money(saved, runs)))
    elif runs:
        label = f"Bytes a month, at {count_of(runs, 'run')}"
        rows.append((label, format_size(crossed.zones * runs), saved_bytes(saved, runs)))
    return Table(("", ">as it ran", ">aggplan would save"), rows if total.members else [])


def findings(advice: Advice, most: int) -> list[Section]:
    """A list holds at most `most` call sites, and a table three times as many rows."""
    sections = [
        _before_and_after(advice, 3 * most),
        _planned_runs(advice, 3 * most),
        _choices(advice),
        _call_sites(advice, most),
        Section("Where aggplan does not apply", sentences=list(map(_refusal, advice.refusals))),
    ]
    return [section for section in sections if section.table or section.items or section.sentences]


def closing(advice: Advice) -> list[Section]:
    sections = [
        Section("Left out", sentences=[log.reason for log in advice.left_out]),
        Section("Notes", sentences=[*_notes(advice), *advice.notes]),
    ]
    return [section for section in sections if section.sentences]


def _before_and_after(advice: Advice, most: int) -> Section:
    pairs = advice.pairs or ()
    several = len({pair.program for pair in pairs}) > 1

    def label(pair: Pair) -> str:
        return f"{pair.program}: {pair.label}" if several else pair.label

    def row(pair: Pair) -> list[str]:
        sides = [work.crossed.zones if work else None for work in (pair.before, pair.after)]
        sizes = ["-" if size is None else format_size(size) for size in sides]
        if pair.saved is None:
            return [label(pair), *sizes, "-", "not compared"]
        change = Change(*(size or 0 for size in sides))
        return [label(pair), *sizes, signed(pair.saved.zones, format_size), str(change)]

    def size(pair: Pair) -> float:
        return max(work.crossed.zones for work in (pair.before, pair.after) if work)

    shown = sorted(pairs, key=size, reverse=True)[:most]
    headings = ("query or line", ">before", ">after", ">saved", "change")
    reasons = [f"{label(pair)}: {pair.obstacle}" for pair in shown if pair.obstacle]
    return Section(
        f"Before and after: bytes {across(advice)} in one run",
        Table(headings, list(map(row, shown))) if shown else None,
        sentences=[*reasons, *_rest(len(shown), len(pairs))],
    )


def _planned_runs(advice: Advice, most: int) -> Section:
    runs = advice.planned if advice.pairs is None else ()
    work = [
        (f"{run.facts.id}: {piece.label}" if len(runs) > 1 else piece.label, piece)
        for run in runs
        for piece in run.work
    ]
    work.sort(key=lambda labelled: -labelled[1].stock.zones)
    rows = [
        (
            label,
            format_size(piece.crossed.zones),
            format_size(piece.stock.zones),
            str(Change(piece.stock.zones, piece.crossed.zones)),
        )
        for label, piece in work[:most]
    ]
    headings = ("query or line", ">measured", ">stock (modelled)", "change")
    return Section(
        f"Planned runs: bytes {across(advice)}",
        Table(headings, rows) if rows else None,
        sentences=_rest(len(rows), len(work)),
    )


def _rest(shown: int, in_all: int) -> list[str]:
    return (
        [f"These are the {shown} largest of {in_all:,}. --json has all."] if shown < in_all else []
    )


def _choices(advice: Advice) -> Section:
    options = [option for option in ranked_options(advice) if option.saved.high.zones]
    items = [
        Item(f"{_name(advice, option)}: {_saves(advice, option)}", *_how(advice, option))
        for option in options
    ]
    sentences = []
    if advice.total.crossed.zones and not advice.placed.members:
        sentences.append("To see what keeping each job in one zone would save, give --topology.")
    return Section("Your choices, by saving", items=items, sentences=sentences)


def _name(advice: Advice, option: Option) -> str:
    if option.name == ONE_ZONE:
        return f"Keep each job in one {advice.spread[0].boundary}"
    return {AGGPLAN: "aggplan", ZSTD: "zstd", BOTH: "aggplan on top of zstd"}[option.name]


def _saves(advice: Advice, of: Option | StageTotals) -> str:
    saving = saved_bytes(of.saved)
    if isinstance(of, StageTotals):
        saving += f" of {format_size(of.crossed.zones)}"
    if advice.priced and of.saved.high.dollars:
        saving += f", or {saved_money(of.saved, advice.runs_per_month or 1)}"
        saving += " a month" if advice.runs_per_month else ""
    return saving


def _how(advice: Advice, option: Option) -> tuple[str, list[str]]:
    """What an option takes or gives up, and the commands that turn it on."""
    if option.name == ZSTD:
        text = (
            "This is an estimate: no log shows how far another codec would shrink its bytes. "
            "zstd takes more processor time."
        )
        return text, [zstd_settings(advice)]
    if option.name == BOTH:
        return "This is an estimate, as for zstd alone.", []
    if option.name == ONE_ZONE:
        return _one_zone(advice), []
    remedies = (remedy(advice.network, site.largest) for site in advice.call_sites)
    text = "This is modelled for the objective cost, which may make a job slower."
    if any(site.largest.query is not None for site in advice.call_sites):
        text += " Put what aggplan settings prints into spark-defaults.conf."
    return text, list(dict.fromkeys(remedies))


def _one_zone(advice: Advice) -> str:
    widest = advice.spread[0]
    zone, hosts = widest.boundary, widest.hosts.values()
    job = "The job" if len(advice.applications) == 1 else f"The widest job, {widest.facts.id},"
    return (
        f"That {zone} must have room for the whole job. {job} ran on {sum(hosts):,} hosts, "
        f"of which at most {max(hosts):,} were in one {zone}. "
        f"If the {zone} fails or runs out of machines, the job stops. "
        f"Input that is stored in other {zone}s must still cross, and may cross more than now."
    )


def _call_sites(advice: Advice, most: int) -> Section:
    sites, sentences = advice.call_sites, []
    if rest := sites[most:]:
        saved = StageTotals([stage for site in rest for stage in site.members]).saved
        sentences = [f"{count_of(len(rest), 'more call site')} would save {saved_bytes(saved)}."]
    items = [_call_site(advice, site) for site in sites[:most]]
    return Section("Where aggplan would save most", items=items, sentences=sentences)


def _call_site(advice: Advice, site: StageTotals) -> Item:
    stage, reason = site.largest, site.largest.reason
    title = ", ".join(filter(None, [stage.call_site, operation_of(stage)]))
    if len({member.reason for member in site.members}) > 1:
        reason = f"In the largest: {reason[0].lower()}{reason[1:]}"
    return Item(
        f"{title}, in {site.program}" if site.program else title,
        f"Saves {_saves(advice, site)}, in {count_of(len(site.members), unit_of(stage))}. {reason}",
    )


def _refusal(group: StageTotals) -> str:
    first, size = group.largest, format_size(group.crossed.zones)
    sentence = (
        f"{size} in {count_of(len(group.members), unit_of(first))}. {first.operation.refusal}"
    )
    if group.blocked.high.zones:
        sentence += f" Otherwise it would save {saved_bytes(group.blocked)}."
    return sentence


def _notes(advice: Advice) -> Iterator[str]:
    if advice.pairs is not None:
        yield (
            "A planned run's bytes are measured by aggplan, with an estimate for the messages of "
            "its added stages. A stock run's are worked out from its tasks, and the sizes of its "
            "broadcasts are estimated from their rows."
        )
    if not advice.total.members:
        return
    yield (
        "The bytes are those of shuffles, trees and SQL's broadcasts. A log does not show where "
        "input, output and other broadcasts went."
    )
    if any(_can_be_observed(stage) for site in advice.call_sites for stage in site.members):
        yield (
            "To narrow an aggregation's range, run the job once with aggplan submit --observe, "
            "and give the log of that run."
        )
    if noted := [stage for stage in advice.total.members if stage.notes]:
        yield (
            f"--json and --report have a note on {count_of(len(noted), 'shuffle')}. "
            f"That on {stage_label(noted[0], with_application=True)}: {noted[0].notes[0]}"
        )
    if any(site.largest.engine == "hadoop" for site in advice.call_sites):
        yield "On Hadoop, aggplan plans only jobs that are written with mrjob."
    if advice.priced and not advice.total.crossed.dollars:
        yield "At these prices, nothing that crossed is charged for."
    elif not advice.priced and advice.placed.members:
        yield "For the charges, add --prices aws, azure or gcp, or a file of your prices."
    elif advice.priced and not advice.runs_per_month:
        yield "For a month's charges, add --runs-per-month."


def _can_be_observed(stage: StageAdvice) -> bool:
    is_keyed = stage.engine == "spark" and stage.operation.kind == "aggregation"
    return is_keyed and stage.saved.low.zones < 0.9 * stage.saved.high.zones
