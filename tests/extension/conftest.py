import pytest

from .running import configured


@pytest.fixture
def spark(cluster_spark):
    """With no broadcast joins, and a partition for each few kB, as large tables would have."""
    settings = {
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.optimizer.runtime.bloomFilter.enabled": "false",
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": "16k",
        "spark.sql.adaptive.coalescePartitions.minPartitionSize": "2k",
    }
    with configured(cluster_spark, settings):
        yield cluster_spark


@pytest.fixture(scope="session")
def shop(cluster_spark, tmp_path_factory):
    """Views of `sales`, of its `items`, and of their `makers`."""
    sales = cluster_spark.range(0, 120_000, 1, 12)
    sales = sales.selectExpr("id", "pmod(xxhash64(id), 4000) item", "id % 97 amount")
    sales.createOrReplaceTempView("sales")
    makers = cluster_spark.range(0, 50, 1, 2).selectExpr("id maker", "id % 10 country")
    items = cluster_spark.range(0, 4000, 1, 3)
    items = items.selectExpr("id item", "id % 50 maker", "xxhash64(id) code")
    # From a file, or Spark would work a filter on `sales` out from the expressions.
    for name, frame in {"items": items, "makers": makers}.items():
        folder = str(tmp_path_factory.mktemp(name))
        frame.write.mode("overwrite").parquet(folder)
        cluster_spark.read.parquet(folder).createOrReplaceTempView(name)
