"""The lab keeps to itself."""

from pathlib import Path

import psutil
import pytest

from benchmarks.kubernetes.cluster import kubernetes
from benchmarks.kubernetes.images import PAUSE

from .conftest import FOUR_NODES, ON_KUBERNETES

pytestmark = [*ON_KUBERNETES, pytest.mark.slow]
PLACES = ("/opt", "/etc", "/run", "/var/lib", "/var/log", "/usr/libexec")
SETTINGS = ("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "net/ipv4/ip_forward")


def state_of_the_machine():
    return (
        {place: set(Path(place).iterdir()) for place in PLACES},
        {name: Path("/proc/sys", name).read_text() for name in SETTINGS},
        Path("/proc/self/mounts").read_text(),
        set(psutil.net_if_addrs()),
    )


def test_pods_stay_under_the_callers_limits_with_no_route_out_and_leave_nothing():
    before = state_of_the_machine()
    with kubernetes(FOUR_NODES) as cluster:
        cluster.wait_for("the default account", lambda: cluster.items("serviceaccounts"))
        cluster.kubectl("run", "idle", "--image", PAUSE)
        cluster.kubectl("wait", "pod/idle", "--for=condition=Ready", "--timeout=120s")
        started = psutil.Process().children(recursive=True)
        pods = [process for process in started if process.cmdline() == ["/bin/sleep", "inf"]]
        cgroups = {Path(f"/proc/{pod.pid}/cgroup").read_text() for pod in pods}
        assert cgroups == {Path("/proc/self/cgroup").read_text()}
        for host in FOUR_NODES.hosts:
            routes = cluster.lab.run(host, ["ip", "route"]).stdout.splitlines()
            assert routes and all(route.startswith("10.") for route in routes)
    assert not psutil.wait_procs(started, timeout=30)[1]
    assert not cluster.lab.folder.exists()
    assert state_of_the_machine() == before
