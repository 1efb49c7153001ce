"""The levels of merges between a shuffle's maps and its reducers."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Slice(NamedTuple):
    """One task of a group. It merges the key ranges from `first` up to `end`."""

    host: str
    first: int
    end: int


class Group(NamedTuple):
    """The partial results of one executor, host, rack or zone, merged into one."""

    id: str
    place: str
    """The name of that executor, host, rack or zone."""
    inputs: tuple[str, ...]
    """Chunks, or groups of an earlier level."""
    slices: tuple[Slice, ...]
    size: float


class Level(NamedTuple):
    tier: str
    """What its groups are: "executor", "host", "rack", "zone" or "region"."""
    groups: tuple[Group, ...]


class Traffic(NamedTuple):
    """What the model gives for a shuffle, from the end of the maps to the end of the reducers."""

    seconds: float
    cost: float
    cross_rack_bytes: float
    cross_host_bytes: float
    cross_zone_bytes: float = 0.0
    """Where there are no zones, each rack is one."""


@dataclass(frozen=True)
class ShufflePlan:
    """Get one from `plan_shuffle`. With no levels, the reducers read the map outputs."""

    levels: tuple[Level, ...]
    traffic: Traffic
    stock: Traffic
    """The same shuffle with no levels."""
    reason: str = ""
    """Why these levels were chosen, or why none was."""

    @property
    def tiers(self) -> tuple[str, ...]:
        return tuple(level.tier for level in self.levels)

    def to_dict(self) -> dict[str, Any]:
        def group_dict(group: Group) -> dict[str, Any]:
            slices = [task._asdict() for task in group.slices]
            return group._asdict() | {"inputs": list(group.inputs), "slices": slices}

        return {
            "levels": [
                {"tier": tier, "groups": list(map(group_dict, groups))}
                for tier, groups in self.levels
            ],
            "traffic": self.traffic._asdict(),
            "stock": self.stock._asdict(),
            "reason": self.reason,
        }
