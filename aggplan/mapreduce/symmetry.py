"""Hosts that the network cannot tell apart, so that a search need try only one of them."""

from collections.abc import Hashable, Iterator, Sequence

from ..model.topology import Topology
from ..network.routing import Router


class Symmetry:
    """Equal subtrees of a tree. Where routes are chosen, their order tells all hosts apart."""

    def __init__(self, topology: Topology, router: Router) -> None:
        self._parent = parent = [-1] * router.size if router.has_choices else router.parent
        uplinks = {}
        children: list[list[int]] = [[] for _ in parent]
        for link in topology.links:
            a, b = topology.index[link.a], topology.index[link.b]
            for below, above in ((a, b), (b, a)):
                if parent[below] == above:
                    uplinks[below] = link.bandwidth, link.latency
                    children[above].append(below)
        downwards = [node for node, above in enumerate(parent) if above < 0]
        for node in downwards:
            downwards += children[node]
        shapes: dict[Hashable, int] = {}
        self._shape = [0] * len(parent)
        for node in reversed(downwards):
            traits = topology.nodes[node].kind, topology.nodes[node].speed, uplinks.get(node, node)
            below_it = tuple(sorted(self._shape[child] for child in children[node]))
            self._shape[node] = shapes.setdefault((traits, below_it), len(shapes))

    def distinct(self, hosts: Sequence[int], taken: Sequence[int]) -> Iterator[int]:
        """The first free host of each kind, where the taken ones tell their surroundings apart."""
        marked = {node for host in taken for node in self._upwards(host)}
        seen: set[tuple[int, ...]] = {(~host,) for host in taken}
        for host in hosts:
            kind = []
            for node in self._upwards(host):
                kind.append(~node if node in marked else self._shape[node])
                if node in marked:
                    break
            if tuple(kind) not in seen:
                seen.add(tuple(kind))
                yield host

    def _upwards(self, node: int) -> Iterator[int]:
        while node >= 0:
            yield node
            node = self._parent[node]
