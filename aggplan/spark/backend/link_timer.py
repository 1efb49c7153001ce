"""Timing transfers between chosen executors. The tasks start no Python worker."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ...discovery.measuring import Round, TimedRead
from ...errors import RunError
from .failures import SPARK_ERRORS
from .jvm import Executor, Jvm

TRIES = 3
"""Spark runs a task elsewhere if its executor stays busy."""


@contextmanager
def timed_rounds(jvm: Jvm, machines: Mapping[str, Executor]) -> Iterator[Round]:
    """Rounds between machines, each of which has one executor, or the driver, to act for it."""
    timer = jvm.package.LinkTimer(jvm.scala)

    def run(readers: Iterable[str], sources: Sequence[str]) -> dict[str, list[Any]]:
        """The fetches of each of Spark's hosts on which a task ran."""
        hosts = json.dumps([machines[name].host for name in sources])
        left, fetches = {machines[name] for name in readers}, {}
        for _ in range(TRIES):
            fetches.update(json.loads(timer.run(json.dumps([at.id for at in left]), hosts)))
            if not (left := {at for at in left if at.host not in fetches}):
                return fetches
        raise RunError(f"no task could be placed on {min(left).host}")

    def read(reader: str, sources: Sequence[str]) -> dict[str, TimedRead]:
        names, totals = {machines[name].host: name for name in sources}, dict[str, TimedRead]()
        for host, size, seconds in run([reader], sources)[machines[reader].host]:
            before = totals.get(names[host], TimedRead(0, 0))
            totals[names[host]] = TimedRead(before.size + size, max(before.seconds, seconds))
        if missing := set(sources) - totals.keys():
            raise RunError(f"{reader} could not read from {min(missing)}")
        return {name: totals[name] for name in sources}

    try:
        # Each stores the blocks that the others fetch.
        run(machines, [])
        yield read
    finally:
        with suppress(*SPARK_ERRORS):
            timer.remove()
