"""Cheapest paths. Nodes are numbered as in the topology; link i is arcs 2i (a to b) and 2i + 1."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from ..model.topology import Topology, eigrp_metric
from .graphs import sparse_graph, strip_leaves
from .spreading import Core, Exit, PathsTo, Route

_CACHED_CELLS = 8_000_000
_CACHED_ROUTES = 500_000
_BEAM_WIDTH = 8
_SMALL_CORE = 2000
_TIE_BREAK = 1e-7


@lru_cache(maxsize=4)
def router_for(topology: Topology) -> "Router":
    return Router(topology)


class Router:
    """Distances and routes, without all pairs.

    Most of a cluster is trees that hang off a small core. Paths in those trees are climbed;
    only the core is searched.
    """

    def __init__(self, topology: Topology) -> None:
        index, links = topology.index, topology.links
        self.size = len(topology.nodes)
        self.a = np.array([index[link.a] for link in links], dtype=np.int64)
        self.b = np.array([index[link.b] for link in links], dtype=np.int64)
        self.costs = np.array([link.cost for link in links], dtype=float)
        self.graph = sparse_graph(self.size, self.a, self.b, self.costs)
        self._links = links
        stripped, self.parent, self._weight = strip_leaves(self.graph)
        self.has_choices = len(links) > len(stripped)
        """Whether any two nodes are joined in more than one way, parallel links included."""
        self._depth = [0] * self.size
        for node in reversed(stripped):
            self._depth[node] = self._depth[self.parent[node]] + 1
        self._core_nodes = [node for node in range(self.size) if not self._depth[node]]
        self._core = {node: number for number, node in enumerate(self._core_nodes)}
        self._core_graph = self._on_core(self.costs)
        self._rows: dict[int, np.ndarray] = {}
        self._reach = float(np.median(self.costs)) if links else 0.0
        self._paths: dict[int, PathsTo] = {}
        self._no_load = [0.0] * (2 * len(links))
        self._fixed_routes: dict[tuple[int, int], Route] = {}

    @property
    def is_tree(self) -> bool:
        """Whether there is at most one path between any two nodes."""
        return self._core_graph.nnz == 0

    @property
    def most_hops(self) -> int:
        """No route has more arcs than this."""
        return 2 * max(self._depth) + len(self._core) - 1

    @cached_property
    def component(self) -> list[int]:
        """Two nodes reach each other if their entries are equal."""
        return connected_components(self.graph, directed=False)[1].tolist()

    def distances_from(self, sources: int | Sequence[int] | np.ndarray) -> np.ndarray:
        """The cost per byte from each source to every node."""
        return dijkstra(self.graph, indices=sources)

    def distance(self, source: int, target: int) -> float:
        """The cost per byte of the cheapest path."""
        parent, depth, weight = self.parent, self._depth, self._weight
        total = 0.0
        while source != target:
            if depth[source] >= depth[target]:
                if not depth[source]:
                    return total + self._core_distance(self._core[source], self._core[target])
                total += weight[source]
                source = parent[source]
            else:
                total += weight[target]
                target = parent[target]
        return total

    def routes(self, trips: Sequence[tuple[int, int, float]]) -> list[Route]:
        """Arcs for each (source, target, bytes). Of equal paths, a lightly loaded one is taken."""
        spreads = self.has_choices and len(trips) > 1
        load, width = (self._no_load.copy(), _BEAM_WIDTH) if spreads else (self._no_load, 1)
        fixed, routes = self._fixed_routes, []
        if len(fixed) > _CACHED_ROUTES:
            fixed.clear()
        for source, target, size in trips:
            route = fixed.get((source, target)) or self._route(source, target, load, width)
            routes.append(route)
            if spreads:
                for arc in route:
                    load[arc] += size
        return routes

    def _on_core(self, weights: np.ndarray) -> csr_array:
        number = np.full(self.size, -1)
        number[self._core_nodes] = np.arange(len(self._core_nodes))
        a, b = number[self.a], number[self.b]
        inside = (a >= 0) & (b >= 0)
        return sparse_graph(len(self._core_nodes), a[inside], b[inside], weights[inside])

    def _core_distance(self, source: int, target: int) -> float:
        for start, end in ((target, source), (source, target)):
            if start in self._rows and (known := self._rows[start][end]) < math.inf:
                return float(known)
        # In a large core, most transfers are short: look nearby before looking everywhere.
        nearby = len(self._core) > _SMALL_CORE and target not in self._rows
        for limit in (8 * self._reach, math.inf) if nearby else (math.inf,):
            row = dijkstra(self._core_graph, indices=target, limit=limit)
            if row[source] < math.inf:
                break
        self._make_room(self._rows, _CACHED_CELLS)
        self._rows[target] = row
        return float(row[source])

    def _make_room(self, rows: dict, cells: int) -> None:
        if len(rows) * len(self._core) > cells:
            rows.clear()

    @cached_property
    def _lengths(self) -> np.ndarray:
        """Costs, with ties going to the faster path, so that free links are used sensibly."""
        metrics = np.array([eigrp_metric(link.bandwidth, link.latency) for link in self._links])
        paid = self.costs[self.costs > 0]
        least = paid.min() if len(paid) else 1
        return self.costs + metrics / metrics.max(initial=0) * _TIE_BREAK * least

    @cached_property
    def _uplinks(self) -> list[Route]:
        """Each node's arc towards the core, or the shortest of its parallel ones."""
        parent = self.parent
        uplinks: list[Route] = [()] * self.size
        for link, (a, b) in enumerate(zip(self.a.tolist(), self.b.tolist(), strict=True)):
            if parent[a] == b:
                uplinks[a] += (2 * link,)
            elif parent[b] == a:
                uplinks[b] += (2 * link + 1,)
        for node, arcs in enumerate(uplinks):
            if len(arcs) > 1:
                least = min(self._lengths[arc // 2] for arc in arcs)
                uplinks[node] = tuple(arc for arc in arcs if self._lengths[arc // 2] == least)
        return uplinks

    @cached_property
    def _searched_core(self) -> Core:
        number = self._core
        core = Core(self._on_core(self._lengths), [[] for _ in number], [-1] * len(self._no_load))
        links = zip(self.a.tolist(), self.b.tolist(), self._lengths.tolist(), strict=True)
        for link, (a, b, length) in enumerate(links):
            if a in number and b in number:
                for arc, tail, head in ((2 * link, a, b), (2 * link + 1, b, a)):
                    core.exits[number[tail]].append(Exit(arc, number[head], length))
                    core.heads[arc] = number[head]
        return core

    def _route(self, source: int, target: int, load: list[float], width: int) -> Route:
        parent, depth, uplinks = self.parent, self._depth, self._uplinks
        near, far, forced = source, target, True
        up: Route = ()
        down: Route = ()
        # An arc and its reverse differ in the last bit.
        while near != far and (depth[near] or depth[far]):
            descends = depth[far] > depth[near]
            arc, *others = uplinks[far if descends else near]
            if others:
                forced, arc = False, min(arc, *others, key=lambda arc: load[arc ^ descends])
            if descends:
                down, far = (arc ^ 1, *down), parent[far]
            else:
                up, near = (*up, arc), parent[near]
        if near != far:
            across, only = self._paths_to(self._core[far]).lightest(self._core[near], load, width)
            up, forced = up + across, forced and only
        if forced:
            self._fixed_routes[source, target] = up + down
        return up + down

    def _paths_to(self, end: int) -> PathsTo:
        if end not in self._paths:
            self._make_room(self._paths, _CACHED_CELLS // 4)
            self._paths[end] = PathsTo(end, self._searched_core)
        return self._paths[end]
