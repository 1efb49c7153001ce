"""Queries typed into `spark-sql`, which has only the lines that `aggplan settings` prints."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.lab import LabError

from .cluster import HEAD, SparkCluster
from .queries import KEYS, TABLES, tpch_queries
from .workloads import PARTITIONS

GROUP_BY = f"""
    select count(*), bit_xor(xxhash64(k, a, b)) from (
        select xxhash64({KEYS["even"]}) k, sum(xxhash64(id, 1) % 1000000) a, count(*) b
        from range(0, 9600000, 1, {PARTITIONS}) group by 1)"""
SETTINGS = {
    "spark.sql.shuffle.partitions": 24,
    "spark.sql.files.openCostInBytes": 128 << 20,
    "spark.sql.catalogImplementation": "in-memory",
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.ui.enabled": "false",
}


def measure(cluster: SparkCluster, data: Path) -> None:
    lab, properties = cluster.lab, cluster.lab.folder / "aggplan.conf"
    topology = lab.folder / "topology.json"
    topology.write_text(json.dumps(lab.topology.to_dict()))
    settings = SETTINGS | {"spark.cores.max": len(cluster.workers) * cluster.cores}
    printed = subprocess.check_output(
        [sys.executable, "-m", "aggplan", "settings", "--topology", topology], text=True
    )
    own = (f"{key} {value}\n" for key, value in settings.items())
    properties.write_text("".join([printed, "spark.executor.memory 700m\n", *own]))
    environment = cluster.environment(HEAD)
    program = Path(environment["SPARK_HOME"], "bin/spark-sql")
    lab.unshape()
    before = lab.traffic()
    shell = lab.start(
        HEAD,
        [program, "--master", cluster.url, "--properties-file", properties],
        cwd=lab.folder,
        env=environment,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )

    def run(statement: str) -> float:
        """Gives the MB across racks."""
        assert shell.stdin and shell.stdout
        start = lab.traffic()
        print(*statement.strip().rstrip(";").split(), ";", file=shell.stdin, flush=True)
        if not any("Time taken" in line for line in shell.stdout):
            raise LabError(f"spark-sql ended at: {statement}")
        return (lab.traffic() - start).cross_rack / 1e6

    for table in TABLES:
        run(f"create temporary view {table} using parquet options (path '{data / table}')")
    print(f"\nspark-sql: {(lab.traffic() - before).cross_rack / 1e6:.1f} MB across racks to start")
    for name, query in {"GROUP BY": GROUP_BY, "TPC-H 17": tpch_queries()[17]}.items():
        for enabled in ("false", "true"):
            run(f"set spark.aggplan.enabled={enabled}")
            print(f"  {name}, enabled={enabled}: {run(query):.1f} MB", flush=True)
    shell.communicate("exit;\n")
