"""The one place where a plan is checked and priced, whoever made it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import InputError, did_you_mean
from ..model.chunk import Chunk, ChunkLike, locate_chunks
from ..model.merge import Merge
from ..model.plan import Plan
from ..model.size_models.content import BEST, OVERLAP
from ..model.size_models.custom import CUSTOM, SizeModelLike, as_size_model
from ..model.size_models.formulas import SizeModel
from ..model.topology import Topology
from ..model.units import parse_size
from .routing import router_for

# A saved plan does not hold what these models need, so its sizes are taken as written.
_UNSAVED_MODELS = (OVERLAP, BEST, CUSTOM)


def evaluate(
    topology: Topology,
    root: str,
    chunks: Iterable[ChunkLike],
    merges: Iterable[Merge],
    size_model: SizeModelLike | None = None,
    *,
    algorithm: str | None = None,
    objective: str | None = None,
) -> Plan:
    """Check a plan and price it. With a size model, the merges' sizes are worked out again."""
    merges = list(merges)
    topology, located = locate_chunks(topology, chunks, [root, *(merge.host for merge in merges)])
    checked = [_locate_merge(topology, merge) for merge in merges]
    check_tree(located, checked)
    name = size_model if isinstance(size_model, str) else None
    if size_model is not None and size_model not in _UNSAVED_MODELS:
        model = as_size_model(size_model, [chunk.size for chunk in located])
        checked, name = _resize(located, checked, model), model.name
    for merge in checked:
        if math.isnan(merge.size):
            raise InputError(f"merge {merge.id} has no size. Give one, or name a size_model.")
    plan = price(topology, locate_root(topology, root), located, checked)
    return replace(plan, size_model=name, algorithm=algorithm, objective=objective)


def price(topology: Topology, root: str, chunks: Sequence[Chunk], merges: Sequence[Merge]) -> Plan:
    """Check a tree on known hosts. Each transfer costs its size times its cheapest path."""
    index, router = topology.index, router_for(topology)
    to_root = router.distances_from(index[root]).tolist()
    unplanned = math.fsum([size * to_root[index[host]] for _, host, size in chunks])
    if not math.isfinite(unplanned):
        check_reach(topology, root, chunks)
    check_reach(topology, root, merges)
    cost = math.fsum(
        size * (to_root[index[a]] if b == root else router.distance(index[a], index[b]))
        for a, b, size in _checked_trips(root, chunks, merges)
    )
    return Plan(topology, root, tuple(chunks), tuple(merges), cost, unplanned_cost=unplanned)


def _checked_trips(
    root: str, chunks: Sequence[Chunk], merges: Sequence[Merge]
) -> list[tuple[str, str, float]]:
    """Each transfer's source, target and size. Every chunk must reach the root exactly once."""
    unused: dict[str, Chunk | Merge] = {chunk.id: chunk for chunk in chunks}
    trips = []
    try:
        for merge in merges:
            # Fetched together, the inputs' cache misses overlap.
            inputs, target = [*map(unused.pop, merge.inputs)], merge.host
            trips += [(p.host, target, p.size) for p in inputs if p.host != target]
            unused[merge.id] = merge
    except KeyError:
        check_tree(chunks, merges)
    if len(unused) > 1 or sum([len(m.inputs) - 1 for m in merges]) != max(len(chunks) - 1, 0):
        check_tree(chunks, merges)
    return trips + [(p.host, root, p.size) for p in unused.values() if p.host != root]


def locate_root(topology: Topology, root: str) -> str:
    try:
        return topology.host(str(root))
    except InputError as error:
        raise InputError(f"the root: {error}") from None


def check_reach(topology: Topology, root: str, parts: Sequence[Chunk | Merge]) -> None:
    index, component = topology.index, router_for(topology).component
    home = component[index[root]]
    if any(component[index[host]] != home for host in {part.host for part in parts}):
        part = next(part for part in parts if component[index[part.host]] != home)
        raise InputError(
            f'{type(part).__name__.lower()} {part.id} on "{part.host}" cannot reach the root '
            f'"{root}": no links of {topology.name} join them. Add a link, or choose another root.'
        )


def _locate_merge(topology: Topology, merge: Merge) -> Merge:
    try:
        size = math.nan if merge.size is None else parse_size(merge.size)
        return Merge(merge.id, topology.host(merge.host), tuple(merge.inputs), size)
    except InputError as error:
        raise InputError(f"merge {merge.id}: {error}") from None


def check_tree(chunks: Sequence[Chunk], merges: Sequence[Merge]) -> None:
    """Every chunk must end up in the last merge, exactly once."""
    unused = dict.fromkeys(chunk.id for chunk in chunks)
    known = set(unused)
    for merge in merges:
        if merge.id in known:
            raise InputError(f'the id "{merge.id}" is used twice. Give each part its own.')
        if not merge.inputs:
            raise InputError(f"merge {merge.id} has no inputs. Remove it.")
        for name in merge.inputs:
            if name not in known:
                raise InputError(
                    f'merge {merge.id} takes "{name}", which is not a chunk or an earlier merge.'
                    + did_you_mean(name, unused)
                )
            if name not in unused:
                raise InputError(f'merge {merge.id} takes "{name}" again: it would count twice.')
            del unused[name]
        known.add(merge.id)
        unused[merge.id] = None
    if len(unused) > 1:
        raise InputError(f'"{next(iter(unused))}" never reaches the root. Add it to a merge.')


def _resize(chunks: Sequence[Chunk], merges: Sequence[Merge], model: SizeModel) -> list[Merge]:
    summaries = {chunk.id: model.summary(chunk) for chunk in chunks}
    resized = []
    for merge in merges:
        inputs = [summaries.pop(name) for name in merge.inputs]
        summaries[merge.id] = model.merge(inputs) if len(inputs) > 1 else inputs[0]
        resized.append(merge._replace(size=model.size(summaries[merge.id])))
    return resized
