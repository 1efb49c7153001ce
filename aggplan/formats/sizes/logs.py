"""Finding the logs of jobs, and telling their formats apart."""

import os
import re
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

from ...errors import InputError
from ...model.wording import listed
from ..io.source import InputFile, Location, name_of, open_source
from ..io.storage import Entry, entries_in, entry_at
from .job_history import read_job_history
from .map_outputs import MapOutputs, NoLogError
from .spark.files import archive_events, directory_events, file_events, is_part
from .spark.log import Found, read_spark_log

_SPARK = re.compile(r'\{[^\n]*?"Event"\s*:')
_RUMEN = re.compile(r'[\[{].*?"(jobID|jobProperties|(map|reduce|other)Tasks)"\s*:', re.DOTALL)
_LOG_NAME = re.compile(r"(app|application|local)[-_]\d|spark-[0-9a-f]{32}|.*\.(jhist|inprogress)")
_LISTED = re.compile(r'"host"\s*:')


def find_logs(locations: Sequence[str]) -> list[Entry]:
    """Each log among the files and under the folders, once. A log may itself be a folder."""
    given = {place: Entry("-") if place == "-" else entry_at(place) for place in locations}
    if missing := [place for place, entry in given.items() if entry is None]:
        raise InputError(f"{listed(missing)}: there is no such file or folder. Check the path.")
    logs, seen = [], set()
    pending = [entry for entry in reversed(given.values()) if entry]
    while pending:
        entry = pending.pop()
        if entry.identity in seen:
            continue
        seen.add(entry.identity)
        inside = entries_in(entry.location) if entry.is_folder else []
        parts = [part for part in inside if is_part(part.name) and not part.is_folder]
        if parts:
            logs.append(entry._replace(size=sum(part.size for part in parts)))
        elif entry.is_folder:
            pending += (child for child in reversed(inside) if not _is_beside_logs(child.name))
        else:
            logs.append(entry)
    return logs


def is_named_like_a_log(location: str) -> bool:
    """Such a file that holds no log is damaged, and not just a stranger in the folder."""
    return bool(_LOG_NAME.match(Path(location).name))


def _no_log(file: InputFile) -> MapOutputs:
    raise NoLogError(f"{file.name} is not a Spark event log, a job history or a Rumen trace.")


def read_log(
    location: Location, notes: list[str], otherwise: Callable[[InputFile], MapOutputs] = _no_log
) -> Generator[Found, None, None]:
    """Each shuffle in turn, and all else that `read_spark_log` gives.

    What later stages show of one is filled in as they are read.
    """
    name = name_of(location)
    if os.fspath(location) != "-" and (entry := entry_at(name)) and entry.is_folder:
        yield from read_spark_log(directory_events(name, notes), name, notes)
        return
    with open_source(location) as source:
        opening = source.opening
        if source.head.startswith(b"PK\x03\x04"):
            yield from read_spark_log(archive_events(source, notes), name, notes)
        elif opening.startswith("Avro-"):
            yield from read_job_history(source)
        elif _SPARK.match(opening):
            yield from read_spark_log(file_events(source), name, notes)
        elif _RUMEN.match(opening) and not _LISTED.search(opening):
            from .rumen_trace import read_rumen_trace

            yield from read_rumen_trace(source)
        else:
            yield otherwise(source)
        notes += source.notes


def _is_beside_logs(name: str) -> bool:
    """Hidden files, markers, and the settings that Hadoop keeps with each history."""
    return name.startswith((".", "_")) or name.endswith(("_conf.xml", ".summary", "$folder$"))
