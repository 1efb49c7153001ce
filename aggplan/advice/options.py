"""aggplan beside its rivals, and how to turn each on."""

import json
import shlex
from typing import NamedTuple

from .amounts import Crossing, Saving
from .hosts import Network
from .values import NEGLIGIBLE, Advice, StageAdvice

AGGPLAN, ZSTD, BOTH, ONE_ZONE = "aggplan", "zstd", "aggplan and zstd", "one zone"

# The shares that zstd takes off. docs/benchmarks/advice.md has what they rest on.
_OFF_COMPRESSED_ROWS = (0.25, 0.5)
_OFF_UNKNOWN_VALUES = (0.0, 0.5)
_OFF_UNCOMPRESSED = (0.0, 0.85)
_STANDARD_INPUT = {"-": "TOPOLOGY-FILE"}


class Option(NamedTuple):
    name: str
    saved: Saving

    @property
    def is_estimate(self) -> bool:
        """No log shows what another codec would have made of its bytes."""
        return self.name in (ZSTD, BOTH)


def ranked_options(advice: Advice) -> list[Option]:
    """By the middle of each saving's range, the largest first."""
    total = advice.total
    options = [Option(AGGPLAN, total.saved)]
    zstd = Saving.total(_with_zstd(stage, Saving()) for stage in total.members)
    if zstd.high.zones:
        options.append(Option(ZSTD, zstd))
    if zstd.high.zones and total.saved.high.zones:
        both = Saving.total(_with_zstd(stage, stage.saved) for stage in total.members)
        options.append(Option(BOTH, both))
    if advice.spread and advice.placed.crossed.zones:
        options.append(Option(ONE_ZONE, Saving(advice.placed.crossed, advice.placed.crossed)))
    return sorted(options, key=lambda option: -option.saved.middle.zones)


def first_step(advice: Advice) -> Option | None:
    """The one thing to do first, if any is worth doing.

    One zone saves the most, but is named only if each job has room in one. zstd is named only if
    it surely saves something, since it may do nothing for values that the log does not describe.
    """
    fits_one_zone = all(sum(run.hosts.values()) <= run.room for run in advice.spread)
    least = NEGLIGIBLE * advice.total.crossed.zones
    for option in ranked_options(advice):
        if option.name == ONE_ZONE and fits_one_zone:
            return option
        if option.name == ZSTD and option.saved.low.zones > least:
            return option
        if option.name == AGGPLAN and option.saved.high.zones > least:
            return option
    return None


def zstd_settings(advice: Advice) -> str:
    settings = "--conf spark.io.compression.codec=zstd"
    if any(run.facts.codec == "none" for run in advice.applications):
        settings += " --conf spark.shuffle.compress=true"
    return settings


def remedy(network: Network, stage: StageAdvice) -> str:
    """The command or the line that would plan the stage as its saving assumes."""
    flags = [(name, _STANDARD_INPUT.get(value, value)) for name, value in network.flags]
    if stage.engine == "hadoop":
        options = _typed([flag for flag in flags if flag[0] == "topology"], "--agg-")
        return f"python JOB.py -r hadoop {options}  # with PlannedCombiners"
    if stage.query is not None:
        return f"aggplan settings {_typed(flags, '--')}"
    # Settings do not reach Python's RDDs. A block does, also in a notebook and through Livy.
    given = dict(flags)
    arguments = [json.dumps(given["topology"])] if "topology" in given else []
    links = {name: value for name, value in network.links.items() if value and name != "prices"}
    if arguments and links:
        keywords = (f"{name}={json.dumps(value)}" for name, value in links.items())
        arguments = [f"aggplan.read_topology({', '.join([*arguments, *keywords])})"]
    if "prices" in given:
        arguments.append(f"prices={json.dumps(given['prices'])}")
    arguments.append('objective="cost"')
    return f"with planned({', '.join(arguments)}):  # around the RDD code"


def _typed(flags: list[tuple[str, str]], prefix: str) -> str:
    pairs = [*flags, ("objective", "cost")]
    return " ".join(f"{prefix}{name} {shlex.quote(value)}" for name, value in pairs)


def _with_zstd(stage: StageAdvice, saved: Saving) -> Saving:
    """`saved`, and what zstd takes off the rest."""
    codec = stage.application.codec
    if codec in (None, "zstd") or stage.operation.kind == "foreign":
        return saved
    shares = _OFF_COMPRESSED_ROWS if stage.is_compressible else _OFF_UNKNOWN_VALUES
    if codec == "none":
        shares = _OFF_UNCOMPRESSED
    ends = (
        Crossing.total([end, stage.crossed.less(end).times(share)])
        for end, share in zip(saved, shares, strict=True)
    )
    return Saving(*ends)
