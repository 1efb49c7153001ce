"""A Spark driver inside the lab, which runs functions for the process that owns the lab."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext

from benchmarks.lab import Lab, LabError

CALL_SECONDS = 600


class Driver:
    def __init__(self, connection: Connection, log: Path) -> None:
        self._connection, self._log = connection, log

    @classmethod
    @contextmanager
    def started(
        cls,
        lab: Lab,
        host: str,
        environment: Mapping[str, str],
        folder: Path,
        log: Path,
        settings: Mapping[str, str],
    ) -> Iterator["Driver"]:
        ours, theirs = Pipe()
        with ours:
            with theirs:
                command = [sys.executable, "-m", __name__, str(theirs.fileno())]
                process = lab.start(
                    host, command, cwd=folder, log=log, env=environment, pass_fds=[theirs.fileno()]
                )
            ours.send(dict(settings))
            yield cls(ours, log)
        process.wait(CALL_SECONDS)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run `function(context, *arguments)` in the driver. It must be importable there."""
        self._connection.send((function, arguments))
        with suppress(EOFError, ConnectionError):
            if self._connection.poll(CALL_SECONDS):
                failure, result = self._connection.recv()
                if failure:
                    raise LabError(f"{function.__name__} failed in the driver:\n{failure}")
                return result
        raise LabError(f"the driver does not answer:\n{self._log.read_text()[-3000:]}")

    def await_executors(self, count: int) -> None:
        deadline = time.monotonic() + CALL_SECONDS
        while self.call(_executor_count) < count:
            if time.monotonic() > deadline:
                raise LabError(f"fewer than {count} executors came up")
            time.sleep(0.2)


def _executor_count(context: SparkContext) -> int:
    """Spark lists the driver too."""
    internals: Any = context
    return internals._jsc.sc().getExecutorMemoryStatus().size() - 1


def _serve(connection: Connection) -> None:
    conf = SparkConf().setAppName("lab").setAll(list(connection.recv().items()))
    with SparkContext(conf=conf) as context, suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send((None, function(context, *arguments)))
            except Exception:
                connection.send((traceback.format_exc(), None))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
