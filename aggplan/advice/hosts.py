"""Where the hosts of a logged application were."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..discovery.labels import Labels, labelled_topology
from ..discovery.places import Cluster, SeenHost, locate, reported_topology
from ..errors import InputError
from ..formats import read_topology
from ..formats.sizes.map_outputs import Application
from ..formats.topology.tiers import with_assumed_uplinks
from ..model.shuffle_plan import Traffic
from ..model.topology import Topology
from ..model.wording import listed
from ..network.profiles import as_profile
from ..network.uplinks import Uplinks
from ..planners.keyed.shuffle import shares_by_host
from .amounts import Crossing

_MESSAGES_OF_A_STAGE = 55_000
"""Its code and its tasks, for one host. docs/benchmarks/advice.md has the measurement."""
_NO_DRIVER = "the driver"
_BETWEEN_HOSTS = (
    "Where a log names no racks or zones, the figures are the bytes between hosts, and have no "
    "price. Give --topology for those between zones."
)


@dataclass(frozen=True)
class Hosts:
    cluster: Cluster
    boundary: str
    """What `Crossing.zones` counts the bytes between: "zone", "rack" or "host"."""
    per_zone: Mapping[str, int]
    """How many of the application's hosts are in each of those."""
    room: int
    """The most hosts that the topology has in one of those."""
    unlisted: Sequence[str]
    notes: Sequence[str]

    @property
    def priced(self) -> bool:
        return self.cluster.topology.priced

    @cached_property
    def uplinks(self) -> Uplinks:
        return Uplinks(self.cluster.topology, as_profile("spark").link_efficiency)

    @cached_property
    def price_of_a_byte(self) -> float:
        """Of one that crosses a zone, when all hosts send to all."""
        shares = shares_by_host(list(self.cluster.hosts.values()))
        traffic = self.uplinks.traffic([(shares, shares)])
        return traffic.cost / (self._across_zones(traffic) or 1)

    def messages(self, stages: Mapping[str, float]) -> Crossing:
        """What the driver sends to run this many stages on each of the topology's hosts."""
        driver = self.cluster.driver
        sent = (
            ({driver: count * _MESSAGES_OF_A_STAGE}, {host: 1.0}) for host, count in stages.items()
        )
        return self.crossing(self.uplinks.traffic(sent))

    def crossing(self, traffic: Traffic) -> Crossing:
        dollars = traffic.cost if self.priced else 0.0
        return Crossing(traffic.cross_rack_bytes, self._across_zones(traffic), dollars)

    def _across_zones(self, traffic: Traffic) -> float:
        return traffic.cross_zone_bytes if self.boundary == "zone" else traffic.cross_rack_bytes


@dataclass(frozen=True)
class Network:
    """What the user says of the network."""

    topology: Topology | None = None
    links: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `read_topology`, for the hosts of a log where there is no topology."""
    flags: Sequence[tuple[str, str]] = ()
    """Both as they were typed: the name and the value of each option."""

    def place(
        self,
        application: Application,
        workers: Sequence[str],
        racks: Mapping[str, str],
        with_driver: bool,
    ) -> Hosts:
        """`with_driver` is whether anything may have gone to the driver, or come from it."""
        seen = [SeenHost(host).in_rack(racks.get(host)) for host in workers]
        driver = SeenHost(application.driver or _NO_DRIVER).in_rack() if with_driver else seen[0]
        topology, notes = self.topology, []
        if topology is None and any(any(host.labels) for host in seen):
            found = reported_topology(seen, driver)
            topology = with_assumed_uplinks(read_topology(found, **self.links))
        elif topology is None:
            own_racks = {host.name: Labels(rack=host.name) for host in (*seen, driver)}
            topology, notes = labelled_topology(own_racks, None, "the log"), [_BETWEEN_HOSTS]
        # By now, the names and addresses in a log may be those of other machines.
        cluster = locate(topology, seen, driver, dns=False)
        if set(workers) <= set(cluster.unlisted):
            raise InputError(
                f"none of its hosts is in {topology.name}: {listed(workers, 3)}. "
                "Give the topology of its cluster, or add the cluster's subnets."
            )
        zones = {chain[1] for chain in topology.locations.values() if len(chain) > 2}
        if len(zones) == 1 and not topology.priced:
            zones.clear()
        boundary = "host" if notes or not topology.racks else "zone" if zones else "rack"
        unlisted = list(cluster.unlisted)
        is_known = topology.find_host(driver.name) or topology.subnet_of(driver.name)
        if not (is_known or driver.name in workers):
            unlisted.append(driver.name)
        place_of = cluster.topology.zone_of if zones else cluster.topology.rack_of
        per_zone = Counter(map(place_of, set(map(cluster.host, workers))))
        machines = set(topology.hosts).difference(topology.subnets)
        room = max(Counter(map(place_of, machines)).values(), default=0)
        return Hosts(cluster, boundary, per_zone, room, unlisted, notes)
