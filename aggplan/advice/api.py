"""Advice on any number of logs, each read by itself."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import groupby, starmap
from typing import NamedTuple

from ..errors import InputError
from ..formats.io.storage import Entry
from ..formats.sizes.logs import find_logs, is_named_like_a_log, read_log
from ..formats.sizes.map_outputs import NoLogError, NoShuffleError
from ..model.progress import Progress, no_progress
from ..model.wording import count_of, listed
from ..run.job import usable_cores
from ..run.local.pool import RunAll, process_pool
from .hosts import Hosts, Network
from .shuffles import LoggedShuffle, advise_shuffle
from .values import Advice, ApplicationAdvice, LeftOut

# Starting the workers takes about as long as reading this many bytes of a plain log.
_WORTH_WORKERS = 5_000_000


class _LogAdvice(NamedTuple):
    applications: Sequence[ApplicationAdvice] = ()
    notes: Sequence[str] = ()
    unlisted: Sequence[str] = ()
    fault: str | None = None
    is_log: bool = True


def advise(
    locations: Sequence[str],
    network: Network,
    runs_per_month: float | None = None,
    progress: Progress = no_progress,
) -> Advice:
    """A log that cannot be read is left out, unless none can."""
    found = find_logs(locations)
    logs, results = [entry.location for entry in found], {}
    with ExitStack() as stack:
        run_all: RunAll = starmap
        if (workers := _workers(found)) > 1:
            run_all = stack.enter_context(process_pool(workers))
        progress("logs", 0, len(logs))
        for log, result in zip(
            logs, run_all(_advise_log, ((log, network) for log in logs)), strict=True
        ):
            results[log] = result
            progress("logs", len(results), len(logs))
    others = [log for log, each in results.items() if not each.is_log and log not in locations]
    for log in others:
        del results[log]
    left_out = [LeftOut(log, each.fault) for log, each in results.items() if each.fault]
    if len(left_out) == len(results):
        nothing = f"{listed(locations)} holds no Spark event log, job history or Rumen trace."
        raise InputError("\n".join(each.reason for each in left_out[:8]) or nothing)
    applications, twice = _each_once(a for each in results.values() for a in each.applications)
    unlisted = [host for each in results.values() for host in each.unlisted]
    notes = [
        *_naming("Not logs, and passed over", others),
        *_naming("Counted once, as another log is of the same application", twice),
        *_naming("Not in the topology, and each taken for a rack and zone of its own", unlisted),
        *_mixed_boundaries(applications),
        *(network.topology.notes if network.topology else ()),
        *dict.fromkeys(note for each in results.values() for note in each.notes),
    ]
    read = len(results) - len(left_out)
    return Advice(applications, read, left_out, notes, runs_per_month, network.flags)


def _advise_log(log: str, network: Network) -> _LogAdvice:
    applications: list[ApplicationAdvice] = []
    remarks: list[str] = []
    notes: dict[str, None] = {}
    unlisted: dict[str, None] = {}
    try:
        with closing(read_log(log, remarks)) as found:
            # A trace holds many jobs, one after the other.
            for _, own in groupby(found, key=lambda shuffle: id(shuffle.application)):
                shuffles = [LoggedShuffle.condensed(s) for s in own if not s.is_upper_level]
                if not (shuffles := [shuffle for shuffle in shuffles if shuffle.held]):
                    continue
                facts = shuffles[0].facts.application
                if facts.was_planned:
                    raise InputError(f"{log}: aggplan planned this run. Give a stock run's log.")
                facts.id = facts.id or log
                hosts = _place(log, network, shuffles)
                stages = sorted((advise_shuffle(s, hosts) for s in shuffles), key=lambda s: s.stage)
                priced = hosts.cluster.topology.priced
                applications.append(
                    ApplicationAdvice(log, facts, hosts.boundary, priced, hosts.per_zone, stages)
                )
                notes |= dict.fromkeys(hosts.notes)
                unlisted |= dict.fromkeys(hosts.unlisted)
    except NoShuffleError:
        return _LogAdvice()
    except InputError as error:
        is_log = not isinstance(error, NoLogError) or is_named_like_a_log(log)
        return _LogAdvice(fault=str(error), is_log=is_log)
    named = (remark if log in remark else f"{log}: {remark}" for remark in remarks)
    return _LogAdvice(applications, [*notes, *named], list(unlisted))


def _place(log: str, network: Network, shuffles: Sequence[LoggedShuffle]) -> Hosts:
    workers = sorted({host for shuffle in shuffles for host in shuffle.hosts})
    roots, first = any(shuffle.facts.tree for shuffle in shuffles), shuffles[0].facts
    try:
        return network.place(first.application, workers, first.racks, roots)
    except InputError as error:
        raise InputError(f"{log}: {error}") from None


def _workers(logs: Sequence[Entry]) -> int:
    if Entry("-") in logs:
        return 1
    size = sum(log.size for log in logs)
    return min(usable_cores(), len(logs)) if size > _WORTH_WORKERS else 1


def _each_once(found: Iterable[ApplicationAdvice]) -> tuple[list[ApplicationAdvice], list[str]]:
    """Of two logs of one application, the longer counts. Also gives the logs that do not."""
    kept: dict[tuple[str, str], ApplicationAdvice] = {}
    twice = []
    for each in found:
        first = kept.setdefault(key := (each.facts.id, each.facts.attempt), each)
        if first is not each:
            kept[key], other = sorted((first, each), key=lambda a: -len(a.stages))
            twice.append(other.log)
    return list(kept.values()), twice


def _mixed_boundaries(applications: Sequence[ApplicationAdvice]) -> list[str]:
    counts = Counter(each.boundary for each in applications)
    parts = (f"between {noun}s in {count_of(n, 'application')}" for noun, n in counts.items())
    return [f"The total adds up bytes {', and '.join(parts)}."] if len(counts) > 1 else []


def _naming(heading: str, names: Sequence[str]) -> list[str]:
    return [f"{heading}: {listed(names)}."] if names else []
