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
def shop(cluster_spark):
    """Views of `sales`, of its `items`, and of their `makers`."""
    tables = {
        "sales": "select id, pmod(xxhash64(id), 4000) item, id % 97 amount from range(0, 120000, 1, 12)",
        "items": "select id item, id % 50 maker, xxhash64(id) code from range(0, 4000, 1, 3)",
        "makers": "select id maker, id % 10 country from range(0, 50, 1, 2)",
    }
    for name, query in tables.items():
        cluster_spark.sql(query).createOrReplaceTempView(name)
