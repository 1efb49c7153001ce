"""What a log proves of the sizes that a shuffle's outputs would merge to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..formats.sizes.map_outputs import MapOutputs
from ..model.chunk import Chunk
from ..model.size_models.content import SampledMerges
from ..model.size_models.formulas import Growth, SizeModel
from ..model.topology import Topology

_LEVELS = 4
"""A host, and then its rack, zone and region."""


class Written(NamedTuple):
    """Some map outputs that are not empty."""

    maps: int
    size: float
    largest: float

    @classmethod
    def together(cls, parts: Iterable["Written"]) -> "Written":
        maps, sizes, largest = zip(*parts, strict=True)
        return cls(sum(maps), sum(sizes), max(largest))


MergedSizes = Callable[[Sequence[Written]], list[float]]
"""Given groups that hold all outputs between them, the size that each merges to."""


class Evidence(NamedTuple):
    basis: str
    """Where it comes from: "observed", "counts", "merges" or "none"."""
    reason: str
    best: MergedSizes
    worst: MergedSizes | None = None
    """None if merging may save nothing."""


def evidence_of(shuffle: MapOutputs, whole: Written) -> Evidence:
    overlap, tree = shuffle.overlap, shuffle.tree
    if any(read for read, _ in shuffle.samples):
        sampled = partial(_as_sampled, _sampled_model(shuffle.samples, whole.maps))
        return Evidence("observed", "The run merged a sample of its keys.", sampled, sampled)
    if tree and tree.merged:
        least, most = tree.merged
        change = "kept the partial results' size" if least == most else "made larger results"
        reason = f"Spark's own merges {change}."
        return Evidence("merges", reason, partial(_at_least, least), partial(_at_most, most))
    if overlap and 0 < overlap.keys <= overlap.records:
        size = whole.size * overlap.keys / overlap.records
        reason = f"The maps sent {overlap.records:,} records with {overlap.keys:,} distinct keys."
        if overlap.values_grow:
            reason += " Their values may grow as they merge, so the saving may be nothing."
        worst = None if overlap.values_grow else partial(_at_most, size)
        return Evidence("counts", reason, partial(_at_least, size), worst)
    reason = "The log does not show how far merging would shrink it, so the saving may be nothing."
    return Evidence("none", reason, partial(_at_least, 0))


class GroupSizes(SizeModel):
    """The merged size of each host, rack, zone and region, for the keyed planner."""

    name = "logged"

    def __init__(self, topology: Topology, held: Mapping[str, Written], sizes: MergedSizes) -> None:
        self._sizes: dict[frozenset[str], float] = {}
        for level in range(_LEVELS):
            groups = defaultdict(list)
            for host in held:
                groups[(host, *topology.locations[host])[: level + 1][-1]].append(host)
            merged = sizes([Written.together(map(held.__getitem__, g)) for g in groups.values()])
            self._sizes = (
                dict(zip(map(frozenset, groups.values()), merged, strict=True)) | self._sizes
            )

    def summary(self, chunk: Chunk) -> frozenset[str]:
        return frozenset([chunk.host])

    def merge(self, summaries: Sequence[frozenset[str]]) -> frozenset[str]:
        return frozenset().union(*summaries)

    def size(self, summary: frozenset[str]) -> float:
        return self._sizes[summary]

    def growth(self, sizes: Sequence[float]) -> Growth:
        return Growth.GENERAL


def _at_most(result: float, groups: Sequence[Written]) -> list[float]:
    """No group holds more keys than there are."""
    return [min(group.size, max(result, group.largest)) for group in groups]


def _at_least(result: float, groups: Sequence[Written]) -> list[float]:
    """Each group holds the keys of its largest map, and between them they hold all keys."""
    missing = result - sum(group.largest for group in groups)
    room = [most - g.largest for g, most in zip(groups, _at_most(result, groups), strict=True)]
    share = max(missing, 0) / sum(room) if any(room) else 0
    return [group.largest + share * spare for group, spare in zip(groups, room, strict=True)]


def _sampled_model(samples: Sequence[tuple[int, int]], maps: int) -> SampledMerges:
    """The largest sample is of all maps, so the others' sizes tell how many they are of."""
    of_all = max(read for read, _ in samples)
    counted = ((round(maps * read / of_all), read, size) for read, size in samples)
    return SampledMerges(([read / n] * n, size) for n, read, size in counted if n)


def _as_sampled(model: SampledMerges, groups: Sequence[Written]) -> list[float]:
    return [model.size((group.maps, group.size)) for group in groups]
