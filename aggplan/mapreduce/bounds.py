"""How soon a job could finish, given the hosts of only some of its tasks.

Simulating the placed tasks alone, as the paper does, gives no bound: under max-min sharing a
further flow can speed others up. These bounds count the bytes that must cross each cut.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..model.topology import Topology
from ..network.simulation.timing import NetworkModel
from .workload import Workload


class Cuts:
    """Regions of the network: each node with the trees that hang off it, and each host alone."""

    def __init__(self, topology: Topology, network: NetworkModel, hosts: Sequence[int]) -> None:
        parent, size = network.router.parent, network.router.size
        self.width: dict[int, float] = defaultdict(float)
        """The bytes per second that can enter a region, or leave it."""
        for number, link in enumerate(topology.links):
            a, b = topology.index[link.a], topology.index[link.b]
            for near, far in ((a, b), (b, a)):
                self.width[size + near] += network.capacities[2 * number]
                if parent[far] != near:
                    self.width[near] += network.capacities[2 * number]
        self.around: dict[int, list[int]] = {}
        """The regions that hold each host, itself first."""
        for host in hosts:
            chain = [host]
            while parent[chain[-1]] >= 0:
                chain.append(parent[chain[-1]])
            self.around[host] = [size + host, *(node for node in chain if node in self.width)]

    def ports(self, host: int) -> float:
        return self.width[self.around[host][0]]


class Bound:
    """Holds for any routes and both kinds of sharing."""

    def __init__(
        self,
        topology: Topology,
        network: NetworkModel,
        job: Workload,
        source: int,
        hosts: Sequence[int],
    ) -> None:
        self.cuts = cuts = Cuts(topology, network, [source, *hosts])
        self._job, self._source_regions = job, set(cuts.around[source])
        self._room = Counter(region for host in hosts for region in cuts.around[host])
        self._speed = {host: network.capacities[network.first_processor + host] for host in hosts}
        self._output = job.split_size * job.expansion
        widths = sorted(map(cuts.ports, hosts), reverse=True)
        fastest = max(self._speed.values())
        mapping = job.split_size / fastest
        self._first_output = _first_split(topology, network, job, cuts.ports(source)) + mapping
        self._after_split = mapping + self._output / widths[0]
        self._floor = max(
            job.input_size / cuts.ports(source) + self._after_split,
            self._first_output + self._output / widths[job.mappers - 1],
            *(
                self._first_output + size * job.mappers * (1 / width + 1 / fastest)
                for size, width in zip(job.chunk_sizes, widths, strict=False)
            ),
        )

    def __call__(self, reducers: Sequence[int], mappers: Sequence[int]) -> float:
        """For every placement that starts with these reducers and has these mappers."""
        job, around, width = self._job, self.cuts.around, self.cuts.width
        sizes = job.chunk_sizes
        senders = Counter([region for host in mappers for region in around[host]])
        taken: dict[int, int] = defaultdict(int)
        wanted: dict[int, float] = defaultdict(float)
        for host, size in zip(reducers, sizes, strict=False):
            for region in around[host]:
                taken[region] += 1
                wanted[region] += size

        shuffles = [0.0]
        for host, size in zip(reducers, sizes, strict=False):
            fetched = size * job.mappers
            shuffles.append(fetched / self.cuts.ports(host) + fetched / self._speed[host])
        outside = {
            region: max(
                len(mappers) - senders[region],
                job.mappers - self._room[region] + taken.get(region, 0),
            )
            for region in (*wanted, *self._source_regions)
        }
        shuffles += [outside[region] * size / width[region] for region, size in wanted.items()]
        placed = sum(sizes[: len(reducers)])
        shuffles += [n * (placed - wanted.get(r, 0)) / width[r] for r, n in senders.items()]
        inputs = (outside[r] * job.split_size / width[r] for r in self._source_regions)
        return max(self._floor, self._first_output + max(shuffles), max(inputs) + self._after_split)


def _first_split(topology: Topology, network: NetworkModel, job: Workload, ports: float) -> float:
    """No split arrives sooner: until one has, the others each take a least rate from the source."""
    degree = Counter(end for link in topology.links for end in link.ends)
    capacities = network.capacities[: network.first_processor : 2]
    least = ports / job.mappers
    for link, capacity in zip(topology.links, capacities, strict=True):
        # A link to a dead end carries one split, unless the source is there.
        users = 1 if 1 in (degree[link.a], degree[link.b]) else job.mappers
        least = min(least, capacity / users)
    others = least * (job.mappers - 1)
    latest_start = network.router.most_hops * max(link.latency for link in topology.links)
    crowded = (job.split_size - others * latest_start) / (ports - others)
    return max(crowded, job.split_size / min(ports, max(capacities)))
