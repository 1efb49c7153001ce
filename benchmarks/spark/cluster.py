"""A Spark standalone cluster in the lab: a master on the head, and a worker on every other host."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pyspark

from aggplan import Topology
from aggplan.extension.build import extension_jar
from aggplan.spark import broadcast_settings
from benchmarks.lab import Lab, LabError

from .driver import Driver

HEAD = "head"
PROJECT = Path(__file__).parents[2]
START_SECONDS = 300

# Two dozen JVMs share this machine's few cores. Each side of a comparison runs under the same.
JAVA_OPTIONS = (
    "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
)


class SparkCluster:
    """`variables` has further environment variables for some hosts. `settings` are for all."""

    def __init__(
        self,
        lab: Lab,
        cores: int = 2,
        variables: Mapping[str, Mapping[str, str]] | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.lab, self.cores, self._variables = lab, cores, variables or {}
        self.workers = [host for host in lab.topology.hosts if host != HEAD]
        self.url = f"spark://{lab.addresses[HEAD]}:7077"
        self._launched = 0
        defaults = {"spark.executor.memory": "700m", **(settings or {})}
        lines = (f"{key} {value}\n" for key, value in defaults.items())
        (lab.folder / "spark-defaults.conf").write_text("".join(lines))
        # Without Spark's zipped copy of PySpark, which every Python worker would compile anew.
        self._home = lab.folder / "spark"
        self._home.mkdir()
        for part in ("bin", "jars"):
            (self._home / part).symlink_to(Path(pyspark.__file__).parent / part)

    def environment(self, host: str) -> dict[str, str]:
        """What a process on the host needs to use this cluster."""
        scratch = self.lab.folder / host
        scratch.mkdir(exist_ok=True)
        inherited = {key: value for key, value in os.environ.items() if "SPARK" not in key}
        return inherited | {
            "SPARK_HOME": str(self._home),
            "SPARK_CONF_DIR": str(self.lab.folder),
            "SPARK_LOCAL_DIRS": str(scratch),
            "SPARK_DAEMON_MEMORY": "200m",
            "PYSPARK_PYTHON": sys.executable,
            "JAVA_TOOL_OPTIONS": f"{JAVA_OPTIONS} -Djava.io.tmpdir={scratch}",
            "TMPDIR": str(scratch),
            "OPENBLAS_NUM_THREADS": "1",
            **self._variables.get(host, {}),
        }

    def start(self) -> None:
        self._daemon(HEAD, "master.Master", "--host", self.lab.addresses[HEAD])
        self._await_log("ALIVE", 1)
        self.start_workers(*self.workers)

    def start_workers(self, *hosts: str) -> None:
        for host in hosts:
            room = ["--cores", str(self.cores), "--memory", "1g"]
            work = str(self.lab.folder / host / "work")
            self._daemon(host, "worker.Worker", *room, "--work-dir", work, self.url)
        self._launched += len(hosts)
        self._await_log("Registering worker", self._launched)

    @contextmanager
    def driver(
        self,
        settings: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
        executors: int | None = None,
    ) -> Iterator[Driver]:
        """An application, once it has this many executors. By default, one on every worker."""
        conf = {"spark.master": self.url, "spark.ui.enabled": "false", **(settings or {})}
        log = self.lab.folder / "driver.log"
        environment = {**self.environment(HEAD), **(variables or {})}
        with Driver.started(self.lab, HEAD, environment, PROJECT, log, conf) as driver:
            driver.await_executors(len(self.workers) if executors is None else executors)
            yield driver

    def broadcast_settings(self) -> dict[str, str]:
        # The lab's names resolve only inside it.
        with patch("socket.gethostbyname", self.lab.addresses.get):
            return broadcast_settings(self.lab.topology, self.lab.folder)

    def executor_processes(self, host: str) -> list[int]:
        return [pid for pid, line in self.lab.processes(host).items() if "ExecutorBackend" in line]

    def kill_executor(self, host: str) -> None:
        """Its worker lives on, and starts another."""
        found = self.executor_processes(host)
        if not found:
            raise LabError(f"{host} has no executor to kill")
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _daemon(self, host: str, name: str, *arguments: str) -> None:
        command = [str(self._home / "bin/spark-class"), f"org.apache.spark.deploy.{name}"]
        log = self.lab.folder / f"{host}.log"
        self.lab.start(host, [*command, *arguments], log=log, env=self.environment(host))

    def _await_log(self, text: str, times: int) -> None:
        log, deadline = self.lab.folder / f"{HEAD}.log", time.monotonic() + START_SECONDS
        while log.read_text().count(text) < times:
            if time.monotonic() > deadline:
                raise LabError(f"the cluster did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)


@contextmanager
def spark_cluster(topology: Topology, cores: int = 2) -> Iterator[SparkCluster]:
    with Lab(topology) as lab:
        cluster = SparkCluster(lab, cores)
        cluster.start()
        yield cluster


def shipping_the_jar() -> dict[str, str]:
    """Executors then fetch aggplan's jar as they start, and not during the first measured call."""
    return {"spark.jars": str(extension_jar())}
