"""Results go to standard output or to whole files, and all else to standard error."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, RunError

if TYPE_CHECKING:
    from ..model.comparison import Comparison
    from ..model.progress import Progress
    from ..run.record import RunRecord


def notify(*notes: str) -> None:
    from ..report.text import wrap_notes

    for line in wrap_notes(notes):
        print(line, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, ensure_ascii=False))


def check_target(target: str | None, *others: str | None) -> None:
    """Refuse, before any work, a file that cannot be written or that is needed for more."""
    if target is None:
        return
    path = Path(target)
    if path.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    if not path.resolve().parent.is_dir() and not path.exists():
        raise InputError(f"{target} cannot be written: its folder does not exist.")
    if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise InputError(f"{target} cannot be written: permission is denied.")
    if any(Path(other).resolve() == path.resolve() for other in filter(None, others)):
        raise InputError(f"{target} is used for something else in this command. Name another file.")


@contextmanager
def replacing(target: str) -> Iterator[Path]:
    """Gives a file to write, which then takes the target's place. A pipe is written as it is."""
    is_stream = Path(target).exists() and not Path(target).is_file()
    path = Path(target) if is_stream else Path(target).resolve()
    unfinished = path if is_stream else path.with_name(f".aggplan-{os.getpid()}.part")
    try:
        yield unfinished
        if not is_stream:
            if path.exists():
                shutil.copymode(path, unfinished)
            unfinished.replace(path)
    except OSError as error:
        raise RunError(f"{target} could not be written: {error.strerror}.") from error
    finally:
        if not is_stream:
            unfinished.unlink(missing_ok=True)


def write_whole(target: str, pieces: Iterable[str]) -> None:
    """The file is replaced only once all of its text is written."""
    with (
        replacing(target) as path,
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(pieces)


def write_report(
    target: str, comparison: "Comparison", title: str, record: "RunRecord | None" = None
) -> None:
    from ..report.html.pages import comparison_page

    write_whole(target, [comparison_page(comparison, title=title, record=record)])


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """A bar for each phase on a terminal, and nothing anywhere else."""
    if not sys.stderr.isatty():
        yield lambda phase, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    phases: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(phase: str, done: int, total: int) -> None:
            if phase not in phases:
                phases[phase] = bars.add_task(phase)
            bars.update(phases[phase], completed=done, total=total)

        yield show
