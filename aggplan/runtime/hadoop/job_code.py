"""Runs of a job's mapper, combiner or reducer that stock would not have made.

Each is a fork of a process that has imported the job. So it starts quickly, leaves no state
behind, and runs no `--setup` command again. It can have no outside effect.
"""

import gc
import os
import select
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, NoReturn

from ..effects import EffectRefused, refusing_effects
from .line_file import LineFile
from .streaming import COUNTER_LINE, output_lines

_FOLDER_PREFIX = "aggplan-run-"
_EFFECT_STATUS = 87
_POLL_SECONDS = 5


class CannotTry(Exception):
    """A trial or a sample showed nothing, for or against the job. The message says why."""


class HasEffect(CannotTry):
    """The job's code tried to do something that must not be repeated."""


@dataclass(frozen=True)
class JobCode:
    run_task: Callable[[str], None]
    """Runs "mapper", "combiner" or "reducer" on the standard streams."""
    folder: Path
    """Has the job's files."""
    environment: Mapping[str, str]
    on_progress: Callable[[], None] = lambda: None
    time_limit: int = 0
    """Seconds for each run, or 0 for no limit."""

    def mapper(self, lines: Iterable[bytes]) -> Iterable[bytes]:
        output, _ = self._run("mapper", lines)
        return output

    def combiner(self, lines: Iterable[bytes]) -> Iterable[bytes]:
        output, _ = self._run("combiner", lines)
        return output

    def reducer(self, lines: Iterable[bytes]) -> Iterable[bytes]:
        """Its counters are part of the job's result, so their totals follow its output."""
        output, log = self._run("reducer", lines)
        return chain(output, _counter_totals(log))

    def _run(self, task: str, lines: Iterable[bytes]) -> tuple[Iterator[bytes], LineFile]:
        """The output and the log. Raises CannotTry."""
        source, output, log = LineFile(lines), LineFile(), LineFile()
        streams = [source.file, output.file, log.file]
        with working_folder(self.folder) as scratch:
            has_ended, held_by_child = os.pipe()
            if (child := os.fork()) == 0:
                self._be_the_task(task, scratch, streams, held_by_child)
            os.close(held_by_child)
            status = self._wait_for(child, has_ended, streams)
        if status == 0:
            return _lines_written_to(output), log
        if status == _EFFECT_STATUS:
            raise HasEffect(f"Its {task} tries to {_last_line(log)}, so it cannot be run twice.")
        if status == -signal.SIGALRM:
            raise CannotTry(f"Its {task} took over {self.time_limit} seconds in a trial.")
        raise CannotTry(f"Its {task} failed in a trial: {_last_line(log) or f'status {status}'}")

    def _be_the_task(
        self, task: str, scratch: Path, streams: Sequence[IO[bytes]], held_open: int
    ) -> NoReturn:
        status = 1
        try:
            gc.freeze()  # or a collection would copy all of the parent's memory
            _redirect(streams, held_open)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(self.time_limit)
            os.chdir(scratch)
            tempfile.tempdir = str(scratch)
            os.environ.update({**self.environment, "TMPDIR": str(scratch)})
            with refusing_effects(scratch):
                self.run_task(task)
            sys.stdout.flush()
            sys.stderr.flush()
            status = 0
        except EffectRefused as effect:
            status = _EFFECT_STATUS
            print(f"\n{effect}", file=sys.stderr, flush=True)
        except BaseException as error:
            print("", *traceback.format_exception_only(error), file=sys.stderr, flush=True)
        finally:
            os._exit(status)

    def _wait_for(self, child: int, has_ended: int, streams: Sequence[IO[bytes]]) -> int:
        """As on Hadoop, only a task that reads or writes counts as alive."""
        poll = select.poll()
        poll.register(has_ended, select.POLLIN)
        seen = None
        try:
            while not poll.poll(_POLL_SECONDS * 1000):
                positions = [os.lseek(stream.fileno(), 0, os.SEEK_CUR) for stream in streams]
                if positions != seen:
                    self.on_progress()
                seen = positions
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            os.close(has_ended)
            _, status = os.waitpid(child, 0)
        return os.waitstatus_to_exitcode(status)


@contextmanager
def working_folder(shared: Path) -> Iterator[Path]:
    """A new folder with links to the job's files, so that two runs can write the same name."""
    files = [path for path in shared.iterdir() if not path.name.startswith(_FOLDER_PREFIX)]
    with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, dir=shared) as folder:
        for path in files:
            Path(folder, path.name).symlink_to(path)
        yield Path(folder)


def _redirect(streams: Sequence[IO[bytes]], kept: int) -> None:
    """Make these the standard streams, and cut off every file and socket that is open."""
    for standard, stream in enumerate(streams):
        os.dup2(stream.fileno(), standard)
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w")
    # Reading or writing a folder fails.
    unusable = os.open("/", os.O_RDONLY)
    for descriptor in {int(path.name) for path in Path("/dev/fd").iterdir()} - {0, 1, 2, kept}:
        os.dup2(unusable, descriptor)


def _lines_written_to(output: LineFile) -> Iterator[bytes]:
    output.file.seek(0)
    yield from output_lines(output.file)


def _counter_totals(log: Iterable[bytes]) -> list[bytes]:
    totals: Counter[bytes] = Counter()
    for line in log:
        name, _, amount = line.strip().rpartition(b",")
        if name.startswith(COUNTER_LINE) and amount.removeprefix(b"-").isdigit():
            totals[name] += int(amount)
    return [b"%s\t%d\n" % total for total in sorted(totals.items())]


def _last_line(log: Iterable[bytes]) -> str:
    last = b""
    for line in log:
        last = line.strip() or last
    return last.decode(errors="replace")[:200]
