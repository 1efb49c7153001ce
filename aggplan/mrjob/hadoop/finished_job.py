"""A Hadoop job that has ended, as mrjob's runner reports it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...runtime.hadoop.streaming import COUNTERS

Counters = dict[str, dict[str, int]]

_JOB = "Job Counters"
_FRAMEWORK = "Map-Reduce Framework"


class FinishedJob(NamedTuple):
    status: int
    log: dict[str, Any]
    seconds: float = 0.0

    @property
    def counters(self) -> Counters:
        return self.log.get("counters", {})

    def count(self, name: str, group: str = COUNTERS) -> int:
        # Hadoop ends some groups' names with a space.
        groups = (counts for title, counts in self.counters.items() if title.strip() == group)
        return sum(counts.get(name, 0) for counts in groups)

    @property
    def map_seconds(self) -> float:
        """Of the mean task."""
        return self.count("Total time spent by all map tasks (ms)", _JOB) / 1000 / max(self.maps, 1)

    @property
    def maps(self) -> int:
        return self.count("Launched map tasks", _JOB)

    @property
    def shuffled(self) -> int:
        return self.count("Map output materialized bytes", _FRAMEWORK)

    @property
    def output_size(self) -> int:
        return self.count("Bytes Written", "File Output Format Counters")

    @property
    def only_reducers_failed(self) -> bool:
        failed_maps = self.count("Failed map tasks", _JOB)
        return self.count("Failed reduce tasks", _JOB) > 0 and failed_maps == 0

    def had_exit(self, status: int) -> bool:
        """Whether a task's command ended so. Hadoop drops the counters of a task that fails."""
        errors = (error.get("hadoop_error", {}) for error in self.log.get("errors", ()))
        sign = re.compile(rf"subprocess failed with code {status}\b")
        return any(sign.search(error.get("message", "")) for error in errors)


def as_one_job(jobs: Sequence[FinishedJob]) -> FinishedJob:
    """The last job, with the counters of all. Records are counted as one job would count."""
    first, last = jobs[0], jobs[-1]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        for group, counts in job.counters.items():
            totals[group].update(counts)
    counters = {group: dict(counts) for group, counts in totals.items() if group != COUNTERS}
    for group in counters:
        if group.startswith((_FRAMEWORK, "File Output Format")):
            counters[group] = dict(last.counters.get(group, {}))
    if _FRAMEWORK in counters:
        counters[_FRAMEWORK]["Map input records"] = first.count("Map input records", _FRAMEWORK)
    return last._replace(log=last.log | {"counters": counters})
