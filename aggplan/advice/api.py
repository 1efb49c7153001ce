"""Advice on any number of logs, each read by itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import starmap

from ..errors import InputError
from ..formats.io.storage import Entry
from ..formats.sizes.logs import find_logs
from ..model.progress import Progress, no_progress
from ..model.wording import count_of, listed
from ..run.local.pool import RunAll, process_pool, usable_cores
from .hosts import Network
from .one_log import LogAdvice, advise_log
from .values import Advice, ApplicationAdvice, LeftOut
from .work import pair_up

# Starting the workers takes about as long as reading this many bytes of a plain log.
_WORTH_WORKERS = 5_000_000


def advise(
    locations: Sequence[str],
    network: Network,
    runs_per_month: float | None = None,
    progress: Progress = no_progress,
    before: Sequence[str] = (),
) -> Advice:
    """A log that cannot be read is left out, unless none can."""
    earlier_logs = find_logs(before)
    # The earlier logs may lie in the folder of the later ones.
    earlier_places = {log.identity for log in earlier_logs}
    later_logs = [log for log in find_logs(locations) if log.identity not in earlier_places]
    results = _read_all([*later_logs, *earlier_logs], network, progress)
    given = {*locations, *before}
    strangers = [log for log, result in results.items() if not (result.is_log or log in given)]
    for log in strangers:
        del results[log]
    runs, twice = _applications(locations, later_logs, results)
    pairs = None
    if before:
        earlier_runs, earlier_twice = _applications(before, earlier_logs, results)
        if not network.topology and any(run.boundary == "host" for run in earlier_runs):
            raise InputError("--before needs to know where the hosts were. Give --topology.")
        pairs, twice = pair_up(earlier_runs, runs), twice + earlier_twice
    stock = [run for run in runs if not run.facts.was_planned]
    unlisted = [host for result in results.values() for host in result.unlisted]
    notes = [
        *_naming("Not logs, and passed over", strangers),
        *_naming("Counted once, as another log is of the same application", twice),
        *_naming("Not in the topology, and each taken for a rack and zone of its own", unlisted),
        *_mixed_boundaries(stock),
        *(network.topology.notes if network.topology else ()),
        *_notes_once(results),
    ]
    left_out = [LeftOut(log, result.fault) for log, result in results.items() if result.fault]
    return Advice(
        applications=stock,
        planned=[run for run in runs if run.facts.was_planned],
        pairs=pairs,
        logs=len(results) - len(left_out),
        incomplete=sum(result.is_incomplete for result in results.values()),
        left_out=left_out,
        notes=notes,
        runs_per_month=runs_per_month,
        network=network,
    )


def _read_all(logs: Sequence[Entry], network: Network, progress: Progress) -> dict[str, LogAdvice]:
    results = {}
    with ExitStack() as stack:
        run_all: RunAll = starmap
        if (workers := _workers(logs)) > 1:
            run_all = stack.enter_context(process_pool(workers))
        progress("logs", 0, len(logs))
        advised = run_all(advise_log, ((log.location, network) for log in logs))
        for log, result in zip(logs, advised, strict=True):
            results[log.location] = result
            progress("logs", len(results), len(logs))
    return results


def _workers(logs: Sequence[Entry]) -> int:
    if Entry("-") in logs:
        return 1
    size = sum(log.size for log in logs)
    return min(usable_cores(), len(logs)) if size > _WORTH_WORKERS else 1


def _applications(
    locations: Sequence[str], logs: Sequence[Entry], results: Mapping[str, LogAdvice]
) -> tuple[list[ApplicationAdvice], list[str]]:
    """Those of some logs, each once. Also gives the logs that only repeat another."""
    found = [results[log.location] for log in logs if log.location in results]
    faults = [result.fault for result in found if result.fault]
    if len(faults) == len(found):
        nothing = f"{listed(locations)} holds no Spark event log, job history or Rumen trace"
        ending = " that is not also given to --before." if results and not logs else "."
        raise InputError("\n".join(faults[:8]) or nothing + ending)
    return _each_once(run for result in found for run in result.applications)


def _each_once(runs: Iterable[ApplicationAdvice]) -> tuple[list[ApplicationAdvice], list[str]]:
    """Of two logs of one application, the longer counts."""
    kept: dict[tuple[str, str], ApplicationAdvice] = {}
    twice = []
    for run in runs:
        first = kept.setdefault(key := (run.facts.id, run.facts.attempt), run)
        if first is not run:
            kept[key], other = sorted((first, run), key=lambda a: -len(a.stages or a.work))
            twice.append(other.log)
    return list(kept.values()), twice


def _notes_once(results: Mapping[str, LogAdvice]) -> list[str]:
    """A remark that holds for many logs is given once, with their number."""
    logs_of = defaultdict(list)
    for log, result in results.items():
        for remark in result.remarks:
            logs_of[remark].append(log)
    general = dict.fromkeys(note for result in results.values() for note in result.notes)
    return [*general, *starmap(_remark_on, logs_of.items())]


def _remark_on(remark: str, logs: Sequence[str]) -> str:
    if len(logs) > 1:
        return f"{count_of(len(logs), 'log')} ({listed(logs, 2)}): {remark}"
    return remark if logs[0] in remark.split() else f"{logs[0]}: {remark}"


def _mixed_boundaries(applications: Sequence[ApplicationAdvice]) -> list[str]:
    counts = Counter(run.boundary for run in applications)
    parts = (f"between {noun}s in {count_of(n, 'application')}" for noun, n in counts.items())
    return [f"The total adds up bytes {', and '.join(parts)}."] if len(counts) > 1 else []


def _naming(heading: str, names: Sequence[str]) -> list[str]:
    return [f"{heading}: {listed(names)}."] if names else []
