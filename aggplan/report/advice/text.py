"""What `aggplan advise` prints, as text in 80 columns."""

from collections.abc import Iterator

from ...advice.values import Advice
from ...model.units import format_size
from ..text import WIDTH, paragraphs, plain, table, wrap_notes, wrap_text
from .answer import answer
from .figures import saved_bytes, stage_label
from .sections import Section, Table, closing, findings, totals

_MOST_SITES, _MOST_STAGES = 10, 20


def describe_advice(advice: Advice) -> str:
    sections = [*findings(advice, _MOST_SITES), *_largest_shuffles(advice), *closing(advice)]
    return paragraphs(
        wrap_text(" ".join(answer(advice))),
        _table(totals(advice)),
        *(block for section in sections for block in _blocks(section)),
    )


def _blocks(section: Section) -> Iterator[list[str]]:
    heading = [section.title]
    if section.table:
        yield [*heading, *_table(section.table), *wrap_notes(section.sentences)]
        return
    for rank, item in enumerate(section.items, 1):
        indent = " " * len(f"{rank}. ")
        commands = (f"{indent}  {plain(command)}" for command in item.commands)
        yield [
            *heading,
            *wrap_text(item.title, f"{rank}. "),
            *wrap_text(item.text, indent),
            *commands,
        ]
        heading = []
    yield [*heading, *wrap_notes(section.sentences)]


def _table(found: Table) -> list[str]:
    """The names in the first column are cut to the room that the others leave."""
    if not found.rows:
        return []
    _, *figures = zip(found.headings, *found.rows, strict=True)
    room = max(WIDTH - sum(max(map(len, column)) + 2 for column in figures), 12)
    return table(found.headings, ([plain(name, room), *rest] for name, *rest in found.rows))


def _largest_shuffles(advice: Advice) -> list[Section]:
    """The page has a chart in its place."""
    stages, several = advice.total.members, len(advice.applications) > 1
    shown = sorted(stages, key=lambda stage: -stage.crossed.zones)[:_MOST_STAGES]
    rows = [
        (
            stage.call_site,
            stage_label(stage, several),
            stage.operation.kind,
            format_size(stage.crossed.zones),
            saved_bytes(stage.saved) if stage.applies else "-",
        )
        for stage in shown
    ]
    title = "Shuffles and broadcasts"
    if len(shown) < len(stages):
        title = f"The {len(shown)} largest of {len(stages):,} {title.lower()}. --json has all."
    headings = ("call site", "stage", "kind", ">crossed", ">saving")
    return [Section(title, Table(headings, rows))] if rows else []
