"""Spark applications in cluster mode on the lab's Kubernetes."""

import itertools
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyspark

from aggplan.extension.settings import spark_settings
from benchmarks.lab import LabError

from .cluster import API_URL, Kubernetes
from .images import SPARK_HOME, java_home, write_spark_image

PROJECT = Path(__file__).parents[2]
MANIFESTS = PROJECT / "manifests"
SPARK = Path(pyspark.__file__).parent
IMAGE = "lab.invalid/spark:1"
NAMESPACE = "spark"
QUERIES = ("--class", "Queries", f"local://{SPARK_HOME}/queries.jar")
SUMS = (f"local://{SPARK_HOME}/sums.py",)
JAR = f"local://{SPARK_HOME}/jars/aggplan.jar"
WITH_AGGPLAN = spark_settings(JAR, {"objective": "cost", "prices": "aws"}, {}, None) | {
    "spark.kubernetes.jars.avoidDownloadSchemes": "local"
}
# A dozen JVMs share this machine's few cores.
_JAVA_OPTIONS = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"


class Answer(NamedTuple):
    text: str
    crossed: int
    """Bytes that left a zone meanwhile, by the links' counters."""


class Application:
    """A driver that answers requests, which it finds as files in a shared folder."""

    def __init__(self, cluster: Kubernetes, folder: Path) -> None:
        self.cluster, self.folder = cluster, folder
        self.name = folder.name
        self._sent = 0
        folder.mkdir(parents=True)

    def ask(self, request: str) -> Answer:
        before = self.cluster.lab.traffic()
        self.send(request)
        text = self.receive()
        return Answer(text, (self.cluster.lab.traffic() - before).cross_rack)

    def send(self, request: str) -> None:
        (draft := self.folder / "request").write_text(request)
        draft.rename(self.folder / f"{self._sent}.request")
        self._sent += 1

    def receive(self) -> str:
        answer = self.folder / f"{self._sent - 1}.answer"
        self.wait_for("an answer", answer.exists)
        return answer.read_text()

    def wait_for(self, what: str, is_done: Callable[[], object]) -> None:
        """It fails if the driver does."""
        looks = itertools.count(1)

        def check() -> object:
            # Asking the API takes far more of the cores than `is_done` does.
            if next(looks) % 50 == 0 and self.phase() == "Failed":
                raise LabError(f"the driver failed:\n{self.log()[-5000:]}")
            return is_done()

        self.cluster.wait_for(what, check, pause=0.1)

    def wait_for_executors(self, count: int) -> None:
        """Until this many have registered, those that have left too."""
        self.wait_for("executors", lambda: self.log().count("Registered executor") >= count)

    def finish(self) -> None:
        self.send("")
        self.cluster.wait_for("the driver's end", lambda: self.phase() in ("Succeeded", "Failed"))
        if self.phase() == "Failed":
            raise LabError(f"the driver failed:\n{self.log()[-5000:]}")

    def phase(self) -> str:
        [driver] = self.pods("driver")
        return driver["status"]["phase"]

    def pods(self, role: str) -> list[dict[str, Any]]:
        selector = f"spark-app-name={self.name},spark-role={role}"
        return self.cluster.items("pods", "--namespace", NAMESPACE, "--selector", selector)

    def log(self) -> str:
        """The driver's, read on its node so that it crosses no link."""
        files = self.cluster.folder.glob(f"*/log/pods/{NAMESPACE}_{self.name}-*-driver_*/*/0.log")
        lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
        # The node starts each line with its time, its stream and a flag.
        return "\n".join(line.split(" ", 3)[-1] for line in lines)

    def records(self) -> list[dict[str, Any]]:
        files = (self.folder / "records").glob("*.jsonl")
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]


class SparkOnKubernetes:
    """`data` are folders that every pod can read, as it could an object store."""

    def __init__(self, cluster: Kubernetes, data: Sequence[Path] = ()) -> None:
        self.cluster, self._data = cluster, data
        self._numbers = itertools.count()

    def load_image(self, extension: Path) -> None:
        write_spark_image(archive := self.cluster.folder / "spark.tar", IMAGE, SPARK, extension)
        self.cluster.load_image(archive)

    def new_application(self) -> Application:
        return Application(self.cluster, self.cluster.lab.folder / f"job{next(self._numbers)}")

    def lab_settings(
        self, application: Application, executors: int, python: bool = False
    ) -> dict[str, str]:
        """What any application needs in this lab, with or without aggplan."""
        settings = {
            "spark.app.name": application.name,
            "spark.executor.instances": str(executors),
            "spark.kubernetes.allocation.batch.size": str(max(1, executors)),
            "spark.kubernetes.submission.waitAppCompletion": "false",
            "spark.kubernetes.driver.node.selector.kubernetes.io/hostname": self.cluster.nodes[0],
            "spark.ui.enabled": "false",
        }
        for role in ("driver", "executor"):
            template = application.folder / f"{role}.json"
            template.write_text(json.dumps(self._pod(application, role, python)))
            settings[f"spark.kubernetes.{role}.podTemplateFile"] = str(template)
            settings[f"spark.kubernetes.{role}.request.cores"] = "10m"
            settings[f"spark.{role}.memory"] = "700m"
            settings[f"spark.{role}.extraJavaOptions"] = _JAVA_OPTIONS
        if python:
            settings["spark.pyspark.python"] = sys.executable
            settings["spark.kubernetes.driverEnv.PYTHONPATH"] = str(PROJECT)
            settings["spark.executorEnv.OPENBLAS_NUM_THREADS"] = "1"
        return settings

    @contextmanager
    def application(
        self, program: Sequence[str], executors: int, settings: Mapping[str, str] | None = None
    ) -> Iterator[Application]:
        """`program` is QUERIES or SUMS. The block starts once it has this many executors."""
        application = self.new_application()
        all_settings = self.lab_settings(application, executors, python=program == SUMS) | {
            "spark.kubernetes.namespace": NAMESPACE,
            "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
            "spark.kubernetes.container.image": IMAGE,
            "spark.aggplan.record": (application.folder / "records").as_uri(),
            **(settings or {}),
        }
        write_properties(file := application.folder / "spark.conf", all_settings)
        submit = [f"{SPARK}/bin/spark-submit", "--master", f"k8s://{API_URL}"]
        submit += ["--deploy-mode", "cluster", "--properties-file", str(file)]
        self.cluster.run(*submit, *program, application.folder, variables=self.variables())
        try:
            application.wait_for_executors(executors)
            yield application
            application.finish()
        finally:
            self.cluster.kubectl("delete", "pods", "--all", "--now", "--namespace", NAMESPACE)

    def variables(self) -> dict[str, str]:
        """For `spark-submit` on the head."""
        options = f"{_JAVA_OPTIONS} -Djava.io.tmpdir={self.cluster.folder}"
        return {"SPARK_HOME": str(SPARK), "SPARK_SUBMIT_OPTS": options}

    def _pod(self, application: Application, role: str, python: bool) -> dict[str, Any]:
        java = [java_home(), Path("/etc/ssl"), *Path("/etc").glob("java-*")]
        read_only = [*Path("/usr").glob("lib*"), *java, SPARK, *self._data]
        if python:
            read_only += [Path(sys.base_prefix), Path(sys.prefix), PROJECT]
        folders = dict.fromkeys(read_only, True) | {application.folder: False}
        volumes, mounts = [], []
        for number, (folder, is_read_only) in enumerate(folders.items()):
            name = f"machine-{number}"
            volumes.append({"name": name, "hostPath": {"path": str(folder)}})
            mounts.append({"name": name, "mountPath": str(folder), "readOnly": is_read_only})
        peers = {"spark-app-name": application.name, "spark-role": role}
        evenly = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": peers},
        }
        spec = {
            "volumes": volumes,
            "containers": [{"name": "spark", "volumeMounts": mounts}],
            "topologySpreadConstraints": [evenly],
        }
        return {"apiVersion": "v1", "kind": "Pod", "spec": spec}


def write_properties(file: Path, settings: Mapping[str, str]) -> None:
    file.write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
