"""The model of a whole step's time on Hadoop, from its first job's start to its last job's end."""

import math
from collections import defaultdict
from collections.abc import Sequence

from mrjob.compat import jobconf_from_dict

from ...runtime.hadoop.streaming import WRITTEN
from ..step.forecast import Forecast
from ..step.timing import between_racks, job_startup
from .finished_job import FinishedJob

# Measured: see docs/benchmarks/hadoop.md.
_JOB_HISTORY = 700e3
"""The bytes that a job writes about itself, with the replicas that its output has."""


def step_seconds(
    forecast: Forecast, shuffle: float, jobs: Sequence[FinishedJob], shipped: int
) -> float:
    """`shuffle` is the planner's figure, which has the start of every job after the second.

    No model knows how long a job's own code takes, so a map task's time is the measured mean.
    """
    first, fusion, topology = jobs[0], forecast.fusion, forecast.topology
    is_fused = first.count(WRITTEN) > 0
    lanes = fusion.lanes if is_fused else 1
    waves = max(first.maps * lanes / fusion.slots, 1)
    maps = first.map_seconds * waves
    # Reducers of a stock job fetch the earlier waves' outputs while the later ones run.
    hidden = 0 if is_fused else min(maps, shuffle) * (1 - 1 / math.ceil(waves))
    files = shipped + _replicated(forecast, jobs[-1].output_size)
    starts = job_startup(topology) * min(len(jobs), 2)
    return starts + maps + shuffle - hidden + between_racks(topology, files)


def _replicated(forecast: Forecast, output: int) -> float:
    """What the busiest rack sends, since HDFS puts each second replica in another rack."""
    shuffle = forecast.shuffle()
    if not shuffle or str(jobconf_from_dict(forecast.jobconf, "dfs.replication")).strip() == "1":
        return 0.0
    by_rack: dict[str | None, float] = defaultdict(float)
    for host, share in shuffle.reducers.items():
        by_rack[shuffle.topology.rack_of(host)] += share
    return output * max(by_rack.values()) + _JOB_HISTORY
