"""What has been seen of a step, as the keyed planner takes it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...model.chunk import Chunk
from ...model.shuffle_plan import ShufflePlan
from ...model.size_models.formulas import SizeModel
from ...model.topology import Topology
from ...model.units import format_duration
from ...planners.keyed.shuffle import Shuffle, shares_by_host, spread_reducers
from ...runtime.hadoop.line_parts import BUCKETS
from ...runtime.sketch import Sketch
from .timing import PROFILE, job_startup

PLAN_ANYWAY = "To plan it for the fewest bytes anyway, give --agg-objective cost."
_SHORT_LINE = 15
"""The bytes of the lines that the profile's merge speed was measured on."""
_LONG_LINE_SPEED = 40e6
# Measured: see docs/benchmarks/hadoop.md.
_TRIAL_TIME = 0.3
"""How long the reducer's trial takes, as a share of the time that the profile gives a merge."""


def hadoop_shuffle(
    topology: Topology,
    chunks: Sequence[Chunk],
    model: SizeModel,
    reducers: int,
    line_size: float,
    slice_size: float,
    compression: float = 1.0,
) -> Shuffle:
    """YARN has yet to place the reducers, so they are spread over the hosts that run maps."""
    hosts = {chunk.host for chunk in chunks}
    shares = shares_by_host(spread_reducers(topology, hosts, reducers))
    speed = _merge_speed(line_size)
    # The planner gives merges and reducers one speed, so the trial counts as a level's start.
    trial = _TRIAL_TIME * sum(chunk.size for chunk in chunks) / len(hosts) / speed
    profile = replace(
        PROFILE,
        stage_startup=job_startup(topology) + trial,
        merge_speed=speed,
        link_efficiency=PROFILE.link_efficiency * compression,
    )
    return Shuffle(topology, chunks, model, shares, [1] * BUCKETS, profile, slice_size=slice_size)


def mean_line_size(size: float, sketches: Iterable[Sketch]) -> float:
    """Of combined map outputs with these bytes in all, which have a line for each key."""
    return size / max(sum(sketch.distinct_keys for sketch in sketches), 1)


def why_not_faster(plan: ShufflePlan, shuffle: Shuffle) -> str:
    """The reason for leaving a step alone under the `time` objective."""
    seconds = format_duration(job_startup(shuffle.topology))
    return (
        f"A further level would not make it faster: it adds a Hadoop job of about {seconds}. "
        f"{plan.reason} {PLAN_ANYWAY}"
    )


def _merge_speed(line_size: float) -> float:
    """Python's time goes into lines as well as bytes, so long lines merge faster."""
    by_line = (1 / PROFILE.merge_speed - 1 / _LONG_LINE_SPEED) * _SHORT_LINE
    return 1 / (1 / _LONG_LINE_SPEED + by_line / max(line_size, _SHORT_LINE))
