"""What is measured on Kubernetes. No application is given a topology."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from aggplan import Topology, read_topology
from aggplan.extension.build import extension_jar
from benchmarks.lab import LabError

from .cluster import HEAD, kubernetes
from .spark import MANIFESTS, QUERIES, SPARK, SUMS, WITH_AGGPLAN, Answer, SparkOnKubernetes

SIX_NODES = read_topology(
    {"racks": {"zone-a": [HEAD, "a1", "a2"], "zone-b": ["b1", "b2"], "zone-c": ["c1", "c2"]}},
    bandwidth={"rack": "100Mbps"},
)
TPCH_QUERIES = (3, 5, 9, 17, 18)
VECTORS, VECTOR_BYTES = 48, 4_000_000
_TPCH_SETTINGS = {
    "spark.executor.cores": "2",
    "spark.sql.shuffle.partitions": "24",
    # Each file is a partition.
    "spark.sql.files.openCostInBytes": "128m",
    # Tables this small would all be broadcast, which those of a real warehouse are not.
    "spark.sql.autoBroadcastJoinThreshold": "100k",
}


@contextmanager
def spark_on_kubernetes(
    topology: Topology, data: Sequence[Path] = (), label_pods: bool = False
) -> Iterator[SparkOnKubernetes]:
    """With aggplan's jar in the image, and the roles of `manifests/`."""
    jar = extension_jar(SPARK)
    with kubernetes(topology, label_pods) as cluster:
        cluster.kubectl("apply", "--filename", MANIFESTS)
        spark = SparkOnKubernetes(cluster, data)
        spark.load_image(jar)
        yield spark


def tpch(
    spark: SparkOnKubernetes, tables: Path, queries: Mapping[int, str], planned: bool
) -> dict[int, Answer]:
    """One application, with an executor on each node. Stock does not load the extension."""
    settings = _TPCH_SETTINGS | (WITH_AGGPLAN if planned else {})
    with spark.application(QUERIES, len(spark.cluster.nodes), settings) as application:
        for table in filter(Path.is_dir, tables.iterdir()):
            application.ask(f"create temp view {table.name} using parquet options (path '{table}')")
        return {number: application.ask(sql) for number, sql in queries.items()}


def sums(spark: SparkOnKubernetes, pods: int, ways: Sequence[str]) -> list[float]:
    """A new application's calls, each "planned" or "stock". Gives their bytes over the floor."""
    floor = VECTOR_BYTES * (len(spark.cluster.lab.topology.racks) - 1)
    with spark.application(SUMS, pods, WITH_AGGPLAN) as application:
        answers = [application.ask(f"{way} {VECTORS} {VECTOR_BYTES}") for way in ways]
    if any(answer.text != "True" for answer in answers):
        raise LabError("a sum is wrong")
    return [answer.crossed / floor for answer in answers]
