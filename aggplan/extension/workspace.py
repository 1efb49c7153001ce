"""A temporary folder, and child processes, that do not outlive this process however it ends.

No handler sees a SIGKILL. So this file also runs as a second process, the sweeper, which waits for
the pipe from the first to close.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil


class Workspace:
    def __init__(self, prefix: str, parent: Path | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        # In a session of its own, it survives a signal to the whole process group.
        self._sweeper = subprocess.Popen(
            [sys.executable, "-P", __file__, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sweeper.communicate()

    def start(self, command: Sequence[str | Path], **options: Any) -> subprocess.Popen[Any]:
        """As `subprocess.Popen`. If the child still runs when the workspace ends, it is killed."""
        child = subprocess.Popen(command, **options)
        print(child.pid, file=self._sweeper.stdin, flush=True)
        return child


def _sweep(folder: str) -> None:
    children = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            # A `Process` notices if its id has passed to another process.
            children.append(psutil.Process(int(line)))
    running = []
    for child in children:
        with suppress(psutil.Error):
            running += [child, *child.children(recursive=True)]
    for process in running:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(running, timeout=1)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _sweep(sys.argv[1])
