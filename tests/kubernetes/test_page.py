"""The commands of docs/clusters/kubernetes.md, on a cluster that has nothing of Spark's yet."""

import json
import os
import shutil
import sys
from pathlib import Path

from aggplan.extension.build import cache_folder
from benchmarks.kubernetes.cluster import API_URL, kubernetes
from benchmarks.kubernetes.spark import (
    IMAGE,
    MANIFESTS,
    QUERIES,
    SparkOnKubernetes,
    write_properties,
)
from tests.conftest import PROJECT
from tests.test_docs import BLOCK

from .conftest import (
    FEW_REDUCERS,
    FOUR_NODES,
    GROUP_BY,
    ON_KUBERNETES,
    ROWS,
    merging_hosts,
    planned_records,
    warnings_of,
)

pytestmark = ON_KUBERNETES
PAGE = (PROJECT / "docs/clusters/kubernetes.md").read_text()


def shell_of(spark, application):
    """The reader's shell, in the application's folder."""
    _, main_class, program = QUERIES
    variables = spark.variables() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(PROJECT),
        "AGGPLAN_CACHE": str(cache_folder()),
        "API_SERVER": API_URL,
        "IMAGE": IMAGE,
        "RECORDS": (application.folder / "records").as_uri(),
        "MAIN_CLASS": main_class,
        "PROGRAM": program,
        "ARGUMENTS": str(application.folder),
    }
    return lambda text: spark.cluster.run(
        "bash", "-ec", text, cwd=application.folder, variables=variables
    )


def test_the_page_takes_a_sql_job_to_a_saving_and_back_to_stock():
    build, grant, submit, see = [text for _, kind, text in BLOCK.findall(PAGE) if kind == "sh"]
    with kubernetes(FOUR_NODES) as cluster:
        spark = SparkOnKubernetes(cluster)
        application = spark.new_application()
        folder, shell = application.folder, shell_of(spark, application)
        shutil.copytree(MANIFESTS, folder / "manifests")
        write_properties(folder / "spark.conf", spark.lab_settings(application, 4) | FEW_REDUCERS)

        shell(build)
        spark.load_image(folder / "aggplan.jar")
        shell(grant)
        shell(submit)
        application.wait_for_executors(4)
        ours = application.ask(GROUP_BY)
        application.ask("SET spark.aggplan.enabled=false")
        stock = application.ask(GROUP_BY)
        application.finish()

        assert ours.text == stock.text == ROWS
        assert ours.crossed < stock.crossed / 2
        [record] = planned_records(application)
        assert record["rack_noun"] == "zone"
        assert {"b1", "b2"} & merging_hosts(record) and merging_hosts(record) <= {*cluster.nodes}
        assert ours.crossed / 2 < record["cross_rack_bytes"] <= ours.crossed
        totals = json.loads(shell(see))
        assert totals["bytes"] < totals["stock_bytes"]
        assert 0 < totals["dollars"] < totals["stock_dollars"]
        assert "7078/jars/aggplan.jar" not in application.log()
        assert not warnings_of(application) and "forbidden" not in application.log().lower()
