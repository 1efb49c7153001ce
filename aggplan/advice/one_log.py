"""The advice on one log."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import groupby

from ..errors import InputError
from ..formats.sizes.logs import is_named_like_a_log, read_log
from ..formats.sizes.map_outputs import (
    Application,
    MapOutputs,
    NoLogError,
    NoShuffleError,
    event_at,
)
from ..formats.sizes.spark.log import Found
from ..formats.sizes.spark.records import Recorded
from ..formats.sizes.spark.sql import LoggedQuery
from .hosts import Hosts, Network
from .shuffles import LoggedShuffle
from .sql.queries import advise_stages
from .values import ApplicationAdvice
from .work import work_of

_UNMEASURED = (
    "The run could not tell where some of its hosts were, or only simulated them. "
    "Their exchanges are counted as stock would have sent them."
)


@dataclass
class LogAdvice:
    applications: list[ApplicationAdvice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Notes that need the log's name."""
    unlisted: list[str] = field(default_factory=list)
    fault: str | None = None
    is_log: bool = True
    is_incomplete: bool = False


class _Run:
    """All that a log holds of one application."""

    def __init__(self, found: Iterable[Found]) -> None:
        self.shuffles: list[LoggedShuffle] = []
        self.queries: list[LoggedQuery] = []
        self.records: list[Recorded] = []
        for item in found:
            self.facts = _application_of(item)
            if isinstance(item, LoggedQuery):
                self.queries.append(item)
            elif isinstance(item, Recorded):
                self.records.append(item)
            elif isinstance(item, MapOutputs) and not item.is_upper_level:
                self.shuffles.append(LoggedShuffle.condensed(item))
        self.shuffles = [shuffle for shuffle in self.shuffles if shuffle.held]
        self.facts.was_planned |= any(record.planned for record in self.records)

    def workers(self) -> set[str]:
        """The hosts that shuffled, or that ran a query."""
        of_shuffles = {host for shuffle in self.shuffles for host in shuffle.hosts}
        return of_shuffles.union(*(query.hosts for query in self.queries))

    def place(self, network: Network) -> Hosts:
        trees = any(shuffle.facts.tree for shuffle in self.shuffles)
        racks = self.shuffles[0].facts.racks if self.shuffles else {}
        workers = sorted(self.workers()) or [self.facts.driver or "the driver"]
        return network.place(self.facts, workers, racks, with_driver=trees or bool(self.queries))


def advise_log(log: str, network: Network) -> LogAdvice:
    advice = LogAdvice()
    try:
        with closing(read_log(log, advice.remarks)) as found:
            # A trace holds many jobs, one after the other.
            for _, items in groupby(_all_of(found), lambda item: id(_application_of(item))):
                _add(advice, log, _Run(items), network)
    except InputError as error:
        is_log = not isinstance(error, NoLogError) or is_named_like_a_log(log)
        return LogAdvice(fault=str(error), is_log=is_log)
    return advice


def _add(advice: LogAdvice, log: str, run: _Run, network: Network) -> None:
    facts = run.facts
    facts.id = facts.id or log
    advice.is_incomplete |= bool(facts.gaps)
    if facts.was_planned and not run.records:
        raise InputError(
            f"{log}: aggplan planned this run, but left no records in its log. "
            "Run it again with this release, or give a stock run's log."
        )
    if not (run.workers() or run.records):
        return
    try:
        hosts = run.place(network)
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    # A plan that Spark cannot have written, or one too deep, shows only now.
    with event_at(log):
        stages = [] if facts.was_planned else advise_stages(run.shuffles, run.queries, hosts)
    if not (work := work_of(stages, run.records, run.queries, hosts)):
        return
    if any(record.measured is None and record.kind != "broadcast" for record in run.records):
        advice.remarks.append(_UNMEASURED)
    boundary, priced, notes = hosts.boundary, hosts.priced, hosts.notes
    if facts.was_planned and boundary == "host":
        # The run knew its racks, though this command does not.
        boundary, notes = run.records[0].rack_noun, []
    if facts.was_planned:
        priced |= any(piece.stock.dollars for piece in work)
    advice.applications.append(
        ApplicationAdvice(log, facts, boundary, priced, hosts.per_zone, hosts.room, stages, work)
    )
    advice.notes += (note for note in notes if note not in advice.notes)
    advice.unlisted += sorted(set(hosts.unlisted).difference(advice.unlisted))


def _all_of(found: Iterator[Found]) -> Iterator[Found]:
    """A log with no shuffle may still have broadcasts, records or gaps."""
    with suppress(NoShuffleError):
        yield from found


def _application_of(item: Found) -> Application:
    return item if isinstance(item, Application) else item.application
