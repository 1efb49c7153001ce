"""HDFS and YARN in the lab: Apache's daemons, each host's in its own namespace."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aggplan import read_topology

from ..lab import Lab, LabError
from .jars import resolve_jars
from .settings import MASTER, write_home

TOPOLOGY = Path(__file__).parents[2] / "topologies" / "lab-hadoop.yaml"
START_SECONDS = 240

_NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
_RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
# Each of a worker's daemons, and what it logs once it has joined.
_WORKER_DAEMONS = {
    "org.apache.hadoop.hdfs.server.datanode.DataNode": "Successfully sent block report",
    "org.apache.hadoop.yarn.server.nodemanager.NodeManager": "Registered with ResourceManager",
}


class Cluster:
    """A running cluster. Its clients run on the master."""

    def __init__(self, lab: Lab, mapred_site: Mapping[str, object]) -> None:
        self.lab = lab
        self.jars = resolve_jars()
        self.home = lab.folder / "hadoop"
        self.workers = [host for host in lab.topology.hosts if host != MASTER]
        write_home(self.home, lab, self.jars, mapred_site)
        # Tasks get a bare Python: neither aggplan nor mrjob is installed in it.
        self.task_python = Path(sys.executable).resolve()
        self.environment = os.environ | {
            "PATH": f"{self.home / 'bin'}:{os.environ['PATH']}",
            "JAVA_HOME": str(Path(shutil.which("java") or "").resolve().parents[1]),
            "HADOOP_CONF_DIR": str(self.home / "conf"),
            "HADOOP_OPTS": f"-Dlab.host={MASTER}",
            "TMPDIR": str(self.home / "tmp"),
            "XDG_CACHE_HOME": str(self.home / "cache"),
        }

    def start(self) -> None:
        self.hadoop(_NAME_NODE, "-format", "-nonInteractive")
        daemons = [self._start(MASTER, main) for main in (_NAME_NODE, _RESOURCE_MANAGER)]
        self._await(daemons[0], MASTER, _NAME_NODE, "NameNode RPC up")
        self._await(daemons[1], MASTER, _RESOURCE_MANAGER, "Transitioned to active state")
        self.start_workers(self.workers)

    def start_workers(self, hosts: Sequence[str]) -> None:
        starts = [(self._start(h, main), h, main) for h in hosts for main in _WORKER_DAEMONS]
        for process, host, main in starts:
            self._await(process, host, main, _WORKER_DAEMONS[main])

    def run(
        self, command: Sequence[str | Path], **options: Any
    ) -> subprocess.CompletedProcess[Any]:
        """Run a client to its end."""
        options.setdefault("env", self.environment)
        return self.lab.run(MASTER, command, **options)

    def hadoop(self, *arguments: str | Path) -> str:
        """The output of a `hadoop` command that must succeed."""
        done = self.run([self.home / "bin" / "hadoop", *arguments])
        if done.returncode:
            raise LabError(f"hadoop {arguments[0]} failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def job_command(self, script: str | Path, *arguments: str | Path) -> list[str | Path]:
        """The command line that runs an mrjob script on the cluster."""
        return [
            *(sys.executable, script, "-r", "hadoop", "--no-conf"),
            *("--hadoop-bin", self.home / "bin" / "hadoop"),
            *("--hadoop-streaming-jar", self.jars.streaming),
            *("--python-bin", self.task_python),
            *arguments,
        ]

    def _log(self, host: str, main: str) -> Path:
        return self.home / f"{host}-{main.rpartition('.')[2]}.log"

    def _start(self, host: str, main: str) -> subprocess.Popen[Any]:
        environment = self.environment | {"HADOOP_OPTS": f"-Dlab.host={host}"}
        environment.pop("PYTHONPATH", None)
        log = self._log(host, main)
        log.unlink(missing_ok=True)
        command: list[str | Path] = [self.home / "bin" / "hadoop", main]
        return self.lab.start(host, command, cwd=self.home, log=log, env=environment)

    def _await(self, process: subprocess.Popen[Any], host: str, main: str, sign: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while sign not in (log := self._log(host, main).read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                raise LabError(f"{main} did not start on {host}:\n{log[-3000:]}")
            time.sleep(0.2)


@contextmanager
def running_cluster(mapred_site: Mapping[str, object] | None = None) -> Iterator[Cluster]:
    """Set the lab up, and tear it down however the block ends. `mapred_site` adds settings."""
    with Lab(read_topology(TOPOLOGY)) as lab:
        cluster = Cluster(lab, mapred_site or {})
        cluster.start()
        yield cluster
