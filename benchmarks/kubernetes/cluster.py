"""Kubernetes in the lab: the control plane on the head, and a node on every other host."""

import json
import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aggplan import Topology
from benchmarks import lab
from benchmarks.lab import Lab, LabError

from .images import PAUSE, write_pause_image

HEAD = "head"
ZONE_LABEL = "topology.kubernetes.io/zone"
# The first address of the services' range is the API's. The head holds it, so no proxy is needed.
SERVICES, API = "10.80.0.0/24", "10.80.0.1"
API_URL = f"https://{API}:443"
CNI_PLUGINS = Path("/usr/lib/cni")
PROGRAMS = (
    *("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "coredns"),
    *("kubelet", "kubectl", "containerd", "ctr", "runc", "busybox", "openssl", "javac"),
)
WAIT_SECONDS = 300


def why_unavailable() -> str | None:
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    if not CNI_PLUGINS.is_dir():
        missing.append(str(CNI_PLUGINS))
    if missing:
        return f"the Kubernetes lab needs {', '.join(missing)}: see docs/benchmarks/clusters.md"
    return lab.why_unavailable()


class Kubernetes:
    """Each rack of the lab's topology is a zone."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.folder = lab, lab.folder / "kubernetes"
        self.folder.mkdir()
        self.nodes = [host for host in lab.topology.hosts if host != HEAD]
        self._pod_subnets = {node: f"10.79.{n}.0/24" for n, node in enumerate(self.nodes)}
        self._kubeconfig = self.folder / "kubeconfig"
        # With none of the caller's variables, which may name a proxy or another cluster.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "KUBECONFIG": str(self._kubeconfig),
        }
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, label_pods: bool) -> None:
        self._add_routes()
        write_pause_image(self.folder / "pause.tar")
        self._start_control_plane(label_pods)
        for node in self.nodes:
            self._start_node(node)
        self.wait_for("the nodes", self._nodes_are_ready)

    def kubectl(self, *arguments: str | Path) -> str:
        return self.run("kubectl", *arguments)

    def run(
        self,
        *command: str | Path,
        cwd: Path | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Run an administrator's command on the head. Gives its output."""
        done = self.lab.run(HEAD, command, cwd=cwd, env={**self.environment, **(variables or {})})
        if done.returncode:
            raise LabError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def items(self, kind: str, *options: str) -> list[dict[str, Any]]:
        return json.loads(self.kubectl("get", kind, "--output", "json", *options))["items"]

    def load_image(self, archive: Path) -> None:
        """Put an image on every node, as a registry would."""
        for node in self.nodes:
            # The node's mounts are those of the `unshare` that started it.
            socket = f"/proc/{self._daemons[node].pid}/root/run/containerd/containerd.sock"
            self.run("ctr", "--address", socket, "-n", "k8s.io", "images", "import", archive)

    def wait_for(self, what: str, is_done: Callable[[], object], pause: float = 0.5) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not is_done():
            for name, process in self._daemons.items():
                if process.poll() is not None:
                    raise LabError(f"{name} ended:\n{self._log(name).read_text()[-3000:]}")
            if time.monotonic() > deadline:
                raise LabError(f"waited {WAIT_SECONDS} s for {what}")
            time.sleep(pause)

    def _add_routes(self) -> None:
        addresses = self.lab.addresses
        gateways = {API: HEAD} | {subnet: node for node, subnet in self._pod_subnets.items()}
        self.lab.configure(HEAD, f"address add {API}/32 dev lo")
        for host in addresses:
            others = ((target, via) for target, via in gateways.items() if via != host)
            routes = (f"route add {target} via {addresses[via]}" for target, via in others)
            self.lab.configure(host, *routes)

    def _start_control_plane(self, label_pods: bool) -> None:
        self._write_credentials()
        self._daemon("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
        self._daemon(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={self.lab.addresses[HEAD]}",
            "--secure-port=443",
            "--tls-cert-file=api.crt",
            "--tls-private-key-file=api.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-cluster-ip-range={SERVICES}",
            "--service-account-issuer=lab",
            "--service-account-key-file=api.key",
            "--service-account-signing-key-file=api.key",
            "--kubelet-preferred-address-types=InternalIP",
            # Streamed lists need a newer etcd than conda-forge has.
            f"--feature-gates=WatchList=false,PodTopologyLabelsAdmission={label_pods}",
        )
        ready = ["kubectl", "get", "--raw", "/readyz"]
        self.wait_for(
            "the API", lambda: self.lab.run(HEAD, ready, env=self.environment).returncode == 0
        )
        alone = (f"--kubeconfig={self._kubeconfig}", "--leader-elect=false", "--secure-port=0")
        plugins = f"--flex-volume-plugin-dir={self.folder / 'plugins'}"
        self._daemon("kube-controller-manager", *alone, plugins, "--root-ca-file=api.crt")
        self._daemon("kube-scheduler", *alone)
        zone = f"kubernetes cluster.local {{\nkubeconfig {self._kubeconfig} lab\n}}"
        (self.folder / "Corefile").write_text(f".:53 {{\nbind {API}\n{zone}\n}}\n")
        self._daemon("coredns")

    def _write_credentials(self) -> None:
        """One key serves the API and signs accounts' tokens. All but pods are administrators."""
        self.run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=lab"),
            *("-addext", f"subjectAltName=IP:{API},DNS:kubernetes.default.svc"),
            *("-keyout", "api.key", "-out", "api.crt"),
            cwd=self.folder,
        )
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        server = {"server": API_URL, "certificate-authority": str(self.folder / "api.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
            "current-context": "lab",
        }
        self._kubeconfig.write_text(json.dumps(config))

    def _daemon(self, program: str, *arguments: str) -> None:
        self._daemons[program] = self.lab.start(
            HEAD,
            [program, *arguments],
            cwd=self.folder,
            log=self._log(program),
            env=self.environment,
        )

    def _start_node(self, node: str) -> None:
        (folder := self.folder / node).mkdir()
        (folder / "containerd.toml").write_text(_containerd_config(folder))
        (folder / "kubelet.json").write_text(json.dumps(_kubelet_config(folder)))
        (folder / "cni").mkdir()
        (folder / "cni/pods.conflist").write_text(json.dumps(_network(self._pod_subnets[node])))
        command = [
            *("unshare", "--pid", "--kill-child", "--mount-proc"),
            *("sh", str(Path(__file__).with_name("node.sh")), str(self._kubeconfig)),
            f"--node-ip={self.lab.addresses[node]}",
            f"--node-labels={ZONE_LABEL}={self.lab.topology.rack_of(node)}",
        ]
        self._daemons[node] = self.lab.start(
            node, command, cwd=folder, log=self._log(node), env=self.environment
        )

    def _nodes_are_ready(self) -> bool:
        """A node is tainted until it is ready."""
        ready = [node for node in self.items("nodes") if not node["spec"].get("taints")]
        return len(ready) == len(self.nodes)

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"


@contextmanager
def kubernetes(topology: Topology, label_pods: bool = False) -> Iterator[Kubernetes]:
    """With `label_pods`, the API copies a node's zone to its pods, as newer releases do."""
    if reason := why_unavailable():
        raise LabError(reason)
    with Lab(topology) as network:
        cluster = Kubernetes(network)
        cluster.start(label_pods)
        yield cluster


def _containerd_config(folder: Path) -> str:
    return f"""
        version = 2
        # It would make a folder in /opt.
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE}"
        disable_cgroup = true
        disable_apparmor = true
        restrict_oom_score_adj = true
        cni = {{bin_dir = "{CNI_PLUGINS}", conf_dir = "{folder / "cni"}"}}
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
        runtime_type = "io.containerd.runc.v2"
        options = {{BinaryName = "{folder / "runc"}"}}
    """


def _kubelet_config(folder: Path) -> dict[str, Any]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "clusterDNS": [API],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        # For `kubectl logs`. Only the lab's own hosts can reach a node.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        # The machine's memory, disks and cgroups are not the node's to manage.
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": False,
        "failCgroupV1": False,
        "failSwapOn": False,
        "oomScoreAdj": int(Path("/proc/self/oom_score_adj").read_text()),
        "makeIPTablesUtilChains": False,
        "volumePluginDir": str(folder / "plugins"),
    }


def _network(subnet: str) -> dict[str, Any]:
    addresses = {"type": "host-local", "subnet": subnet}
    bridge = {"type": "bridge", "isDefaultGateway": True, "ipam": addresses}
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
