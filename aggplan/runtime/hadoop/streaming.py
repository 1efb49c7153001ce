"""What aggplan's tasks share with the launcher and with Hadoop Streaming: counters and lines."""

import base64
import json
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

COUNTERS = "aggplan"
READ, WRITTEN, MERGED = "Bytes read", "Bytes written", "Bytes made by merges"
PLACED = "Merges on their planned host"
WITHHELD = "Merges that left keys unmerged"
UNTRIED = "Merges that could not run their trial"
COUNTER_LINE = b"reporter:counter:"

UNSOUND_STATUS = 86
"""How a task exits if merging could change the result, so that no reducer starts."""
VERDICT = "aggplan: Not merged. "
"""Starts the line of a task's log that says why."""

_STATUS_SECONDS = 30
_BATCH_LINES = 32
_BLOCK_BYTES = 2**16


def encode_spec(spec: tuple[Any, ...]) -> str:
    # Hadoop splits a command at spaces and quotes, and knows no escapes.
    return base64.b64encode(json.dumps(spec).encode()).decode()


def decode_spec(text: str) -> list[Any]:
    return json.loads(base64.b64decode(text))


def same_host(one: str, other: str) -> bool:
    """Whether the names are equal, or one is the other with a domain."""
    shorter, longer = sorted(f"{name.casefold()}." for name in (one, other))
    return longer.startswith(shorter)


def output_lines(output: IO[bytes]) -> Iterator[bytes]:
    """A program's lines as Hadoop cuts them: a carriage return ends a line too."""
    while block := output.read1(_BLOCK_BYTES):  # type: ignore[attr-defined]
        if not block.endswith(b"\n"):
            block += output.readline()
        if b"\r" in block or not block.endswith(b"\n"):
            yield from (line + b"\n" for line in block.splitlines())
        else:
            yield from block.splitlines(keepends=True)


class TaskReporter:
    """A task's standard error, from which Hadoop reads its counters and its signs of life."""

    def __init__(self, log: IO[bytes] | None = None) -> None:
        self._log = log or sys.stderr.buffer
        self._reported_at = time.monotonic()

    def count(self, counter: str, amount: int = 1) -> None:
        self._say(f"{COUNTER_LINE.decode()}{COUNTERS},{counter},{amount:d}")

    def verdict(self, reason: Exception) -> None:
        self._say(f"{VERDICT}{reason}")

    def progress(self) -> None:
        """Hadoop ends a task that is silent for long, as one that sorts on disk would be."""
        if time.monotonic() - self._reported_at > _STATUS_SECONDS:
            self._reported_at = time.monotonic()
            self._say("reporter:status:combining")

    def with_progress(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        return chain.from_iterable(self._batches(iter(lines)))

    def _batches(self, lines: Iterator[bytes]) -> Iterator[list[bytes]]:
        while batch := list(islice(lines, _BATCH_LINES)):
            self.progress()
            yield batch

    def _say(self, text: str) -> None:
        self._log.write(f"{text}\n".encode(errors="backslashreplace"))
        self._log.flush()
