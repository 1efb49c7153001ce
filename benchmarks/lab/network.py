"""A namespace for each node, a bridge in each switch, and a shaped cable for each link."""

import signal
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any, Self

import networkx

from aggplan.model.topology import Topology
from aggplan.model.units import parse_bandwidth

from .namespace import LabError, Namespace, why_unavailable

SUBNET = IPv4Network("10.77.0.0/16")
QUEUE = "100ms"


@dataclass(frozen=True)
class Traffic:
    """Bytes on the wire. Subtract two readings to get what lies between them."""

    topology: Topology
    sent: Mapping[tuple[str, str], int]
    """By (from, to), for both directions of each link."""

    def __sub__(self, earlier: "Traffic") -> "Traffic":
        return Traffic(self.topology, {way: n - earlier.sent[way] for way, n in self.sent.items()})

    @property
    def per_tier(self) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for link, tier in zip(self.topology.links, self.topology.tiers, strict=True):
            totals[tier] += self.sent[link.a, link.b] + self.sent[link.b, link.a]
        return dict(totals)

    @property
    def cross_rack(self) -> int:
        """What left a rack. Each byte counts once, though it also enters another rack."""
        racks, hosts = self.topology.racks, self.topology.locations
        return sum(n for (a, b), n in self.sent.items() if a in racks and b not in hosts)

    @property
    def cross_rack_delivered(self) -> int:
        """What entered a rack: `cross_rack`, less the packets that a full queue dropped."""
        racks, hosts = self.topology.racks, self.topology.locations
        return sum(n for (a, b), n in self.sent.items() if b in racks and a not in hosts)


class Lab:
    """The network of a topology, for the length of a `with` block. It has no route out.

    The topology must be a tree with its hosts as leaves. Links between switches are shaped to
    their bandwidth; hosts' own links are not, and latency is not reproduced. Leaving the block
    kills every process in the lab and deletes `folder`.
    """

    folder: Path
    """Scratch space, which every host sees."""

    def __init__(self, topology: Topology) -> None:
        _check_tree(topology)
        self.topology = topology
        racks = dict.fromkeys(map(topology.rack_of, topology.hosts))
        self.subnets = dict(zip(racks, SUBNET.subnets(new_prefix=24), strict=False))
        """Each rack's addresses. All are on one bridged network."""
        self.addresses = {
            host: str(self.subnets[topology.rack_of(host)][n])
            for n, host in enumerate(topology.hosts, start=1)
        }
        self._nodes: dict[str, Namespace] = {}
        self._started: list[subprocess.Popen[Any]] = []

    def __enter__(self) -> Self:
        if reason := why_unavailable():
            raise LabError(reason)
        with ExitStack() as stack:
            stack.enter_context(_sigterm_as_exit())
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lab-")))
            stack.callback(self._reap)
            hosts_file = self.folder / "hosts"
            names = (f"{address} {host}\n" for host, address in self.addresses.items())
            hosts_file.write_text("".join(["127.0.0.1 localhost\n", *names]))
            for node in self.topology.nodes:
                self._nodes[node.name] = Namespace(node.name, hosts_file)
                stack.callback(self._nodes[node.name].close)
            self._connect()
            self.shape()
            self._teardown = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._teardown.close()

    def command(
        self, host: str, command: Sequence[str | Path], cwd: Path | None = None
    ) -> list[str]:
        """A command line that runs `command` on the host."""
        return self._nodes[host].wrap(command, cwd)

    def start(
        self,
        host: str,
        command: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        log: Path | None = None,
        **options: Any,
    ) -> subprocess.Popen[Any]:
        """Start a process on the host. Its output is added to `log`; `options` are Popen's."""
        with ExitStack() as stack:
            options = {"stdin": subprocess.DEVNULL, "start_new_session": True} | options
            if log is not None:
                output = stack.enter_context(log.open("ab"))
                options = {"stdout": output, "stderr": output} | options
            self._started.append(subprocess.Popen(self.command(host, command, cwd), **options))
        return self._started[-1]

    def run(
        self, host: str, command: Sequence[str | Path], *, cwd: Path | None = None, **options: Any
    ) -> subprocess.CompletedProcess[Any]:
        """Run a command on the host to its end. `options` are those of `subprocess.run`."""
        defaults: dict[str, Any] = {"capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(self.command(host, command, cwd), **(defaults | options))

    def configure(self, host: str, *lines: str) -> None:
        """Give `ip` some commands on the host, such as further addresses and routes."""
        self._nodes[host].configure("ip", *lines)

    def processes(self, host: str) -> dict[int, str]:
        """The command line of each process on the host, by process id."""
        found = {}
        for pid in self._nodes[host].pids():
            with suppress(OSError):
                line = Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
                found[pid] = line.replace("\0", " ").strip()
        return found

    def kill_host(self, host: str) -> None:
        """Kill every process on the host. Its address stays, and refuses connections."""
        self._nodes[host].kill()

    def shape(self, bandwidth: float | str | None = None) -> None:
        """Limit each link between switches to `bandwidth`, or to what the topology gives it."""
        for node, device, own_rate in self._uplink_ends():
            rate = own_rate if bandwidth is None else parse_bandwidth(bandwidth)
            # The bucket must hold a whole offloaded packet, and a few timer ticks' worth.
            burst = max(128 * 1024, rate / 8 * 0.004)
            limits = f"rate {rate:.0f}bit burst {burst:.0f} latency {QUEUE}"
            node.configure("tc", f"qdisc replace dev {device} root tbf {limits}")

    def unshape(self) -> None:
        """Let every link run as fast as the machine can."""
        for node, device, _ in self._uplink_ends():
            node.configure("tc", f"qdisc replace dev {device} root pfifo limit 10000")

    def traffic(self) -> Traffic:
        """What the interfaces have sent since the lab was built."""
        counters = {name: node.bytes_sent() for name, node in self._nodes.items()}
        sent = {
            (near, far): counters[near][_device(number)]
            for number, link in enumerate(self.topology.links)
            for near, far in ((link.a, link.b), (link.b, link.a))
        }
        return Traffic(self.topology, sent)

    def _connect(self) -> None:
        for name in self._nodes.keys() - self.addresses.keys():
            self._nodes[name].configure("ip", "link add switch type bridge", "link set switch up")
        for number, link in enumerate(self.topology.links):
            device, far = _device(number), self._nodes[link.b].pid
            cable = f"link add {device} type veth peer name {device} netns {far}"
            self._nodes[link.a].configure("ip", cable)
            for end in (link.a, link.b):
                if end in self.addresses:
                    plug = f"address add {self.addresses[end]}/{SUBNET.prefixlen} dev {device}"
                else:
                    plug = f"link set {device} master switch"
                self._nodes[end].configure("ip", plug, f"link set {device} up")

    def _uplink_ends(self) -> Iterator[tuple[Namespace, str, float]]:
        for number, link in enumerate(self.topology.links):
            if link.a not in self.addresses and link.b not in self.addresses:
                for end in (link.a, link.b):
                    yield self._nodes[end], _device(number), link.bandwidth

    def _reap(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()


def _device(link_number: int) -> str:
    return f"eth{link_number}"


def _check_tree(topology: Topology) -> None:
    graph = networkx.MultiGraph([link[:2] for link in topology.links])
    graph.add_nodes_from(topology.index)
    if not networkx.is_tree(graph) or any(graph.degree(host) != 1 for host in topology.hosts):
        raise LabError(f"{topology.name} must be a tree with hosts as its leaves: bridges loop.")


@contextmanager
def _sigterm_as_exit() -> Iterator[None]:
    """Let SIGTERM unwind the stack, so that scratch files go too."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
