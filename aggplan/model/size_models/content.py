"""Size models that look at what chunks hold, not only at how large they are."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ...runtime.sketch import HASH_RANGE, Sketch, sketch_keys
from ..chunk import Chunk
from .formulas import Growth, SizeModel

OVERLAP = "overlap"
BEST = "best"
_MAX_SAMPLED_KEYS = 4096
_MAX_CELLS = 8_000_000
# Engines round the sizes that they report, so a smaller saving cannot be told from none.
_NO_SAVING = 0.85


class KeyOverlap(SizeModel):
    """Merged sizes from the keys that chunks share, so that similar chunks merge first.

    A chunk's bytes are spread over its sampled keys, and a merge keeps the largest share of each
    key. A chunk with no key in the sample is taken to share nothing.

    Args:
        keys: For each chunk's id, its distinct keys or a sketch of them.

    Example:
        >>> import aggplan
        >>> topology = aggplan.read_topology("topologies/three-racks.yaml")
        >>> chunks = [aggplan.Chunk("a", "h05", 20), aggplan.Chunk("b", "h06", 20)]
        >>> overlap = aggplan.KeyOverlap({"a": ["red", "green"], "b": ["green", "blue"]})
        >>> aggplan.plan(topology, chunks, "h01", overlap).merges[-1].size
        30.0
    """

    name = OVERLAP

    def __init__(self, keys: Mapping[str, Iterable[Hashable] | Sketch]) -> None:
        sketches = {
            chunk_id: given if isinstance(given, Sketch) else sketch_keys(given)
            for chunk_id, given in keys.items()
        }
        # Only under the lowest limit is every sketch complete.
        limit = min((sketch.limit for sketch in sketches.values()), default=HASH_RANGE)
        hashes = {name: np.array(sketch.hashes, np.int64) for name, sketch in sketches.items()}
        sampled = np.unique(np.concatenate([np.empty(0, np.int64), *hashes.values()]))
        room = min(_MAX_SAMPLED_KEYS, _MAX_CELLS // max(len(sketches), 1))
        sampled = sampled[sampled < limit][:room]
        self._width = len(sampled)
        columns = {name: sampled.searchsorted(values) for name, values in hashes.items()}
        self._columns = {name: found[found < self._width] for name, found in columns.items()}

    def summary(self, chunk: Chunk) -> tuple[np.ndarray, float]:
        if chunk.id not in self._columns:
            raise InputError(f'KeyOverlap has no keys for chunk "{chunk.id}". Give them by its id.')
        shares = np.zeros(self._width)
        if not len(columns := self._columns[chunk.id]):
            return shares, chunk.size
        shares[columns] = chunk.size / len(columns)
        return shares, 0.0

    def merge(self, summaries: Sequence[tuple[np.ndarray, float]]) -> tuple[np.ndarray, float]:
        shares, unshared = summaries[0]
        for other_shares, other_unshared in summaries[1:]:
            shares, unshared = np.maximum(shares, other_shares), unshared + other_unshared
        return shares, unshared

    def size(self, summary: tuple[np.ndarray, float]) -> float:
        return float(summary[0].sum()) + summary[1]

    def growth(self, sizes: Sequence[float]) -> Growth:
        return Growth.MAX_TO_SUM


class SampledMerges(SizeModel):
    """Merged sizes from a few real merges, each given as its inputs' sizes and its own.

    A merge of n chunks keeps the share of its input that those merges kept at about that n.
    """

    name = "sampled"
    proven = False

    def __init__(self, merges: Iterable[tuple[Sequence[float], float]]) -> None:
        kept: dict[int, list[float]] = {1: [1.0]}
        for inputs, size in merges:
            if (count := np.count_nonzero(inputs)) > 1 and size:
                share = size / sum(inputs)
                kept.setdefault(int(count), []).append(share if share < _NO_SAVING else 1.0)
        self._counts = np.log(sorted(kept))
        self._shares = [np.log(np.mean(kept[count])) for count in sorted(kept)]

    def summary(self, chunk: Chunk) -> tuple[int, float]:
        return int(chunk.size > 0), chunk.size

    def merge(self, summaries: Sequence[tuple[int, float]]) -> tuple[int, float]:
        return sum(count for count, _ in summaries), sum(size for _, size in summaries)

    def size(self, summary: tuple[int, float]) -> float:
        count, size = summary
        return size * float(np.exp(np.interp(np.log(max(count, 1)), self._counts, self._shares)))

    def growth(self, sizes: Sequence[float]) -> Growth:
        return Growth.GENERAL


class BestOf(SizeModel):
    """Merged sizes for choosing one winner: a merge is as large as its input of the lowest rank.

    Args:
        ranks: For each chunk's id, its rank. A chunk without one loses to all others.

    Example:
        >>> import aggplan
        >>> topology = aggplan.read_topology("topologies/three-racks.yaml")
        >>> chunks = [aggplan.Chunk("a", "h05", 900), aggplan.Chunk("b", "h06", 20)]
        >>> best = aggplan.BestOf({"a": 2, "b": 1})
        >>> aggplan.plan(topology, chunks, "h01", best).merges[-1].size
        20
    """

    name = BEST

    def __init__(self, ranks: Mapping[str, Any]) -> None:
        self._places = {key: n for n, key in enumerate(sorted(ranks, key=ranks.__getitem__))}

    def summary(self, chunk: Chunk) -> tuple[int, float]:
        # A chunk without a rank holds no record, and loses to all others.
        return self._places.get(chunk.id, len(self._places)), chunk.size

    def merge(self, summaries: Sequence[tuple[int, float]]) -> tuple[int, float]:
        return min(summaries)

    def size(self, summary: tuple[int, float]) -> float:
        return summary[1]

    def growth(self, sizes: Sequence[float]) -> Growth:
        return Growth.MIN_TO_MAX
