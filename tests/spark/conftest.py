import uuid
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from pyspark.sql import SparkSession

from .fixtures import spark_context

__all__ = ["spark_context"]


@pytest.fixture(scope="session")
def session(spark_context, tmp_path_factory):
    settings = {"shuffle.partitions": "4", "warehouse.dir": str(tmp_path_factory.mktemp("tables"))}
    made = SparkSession(spark_context, options={f"spark.sql.{k}": v for k, v in settings.items()})
    # Its first use adds a setting to the context.
    made.catalog.currentDatabase()
    return made


@pytest.fixture
def spark(session, sc):
    """The shared session. Its settings are put back afterwards."""
    before = {row.key: row.value for row in session.sql("set").collect()}
    yield session
    for key, value in session.sql("set").collect():
        if key not in before:
            session.conf.unset(key)
        elif value != before[key]:
            session.conf.set(key, before[key])


@pytest.fixture
def sc(spark_context, session):
    """The shared context. No test may leave anything cached in it, or a setting changed."""
    settings = sorted(spark_context.getConf().getAll())
    cached = set(spark_context._jsc.getPersistentRDDs().keys())
    yield spark_context
    assert set(spark_context._jsc.getPersistentRDDs().keys()) == cached
    assert sorted(spark_context.getConf().getAll()) == settings


@pytest.fixture
def result_limit(sc):
    """Sets `spark.driver.maxResultSize`, which the driver reads again for each stage."""
    before = sc._conf.get("spark.driver.maxResultSize")
    yield lambda limit: sc._conf.set("spark.driver.maxResultSize", limit)
    sc._conf.set("spark.driver.maxResultSize", before)


@pytest.fixture
def cache(sc):
    kept = []

    def fill(rdd):
        kept.append(rdd.cache())
        rdd._jrdd.count()
        return rdd

    yield fill
    for rdd in kept:
        rdd.unpersist()


@dataclass
class Work:
    jobs: int = 0
    stages: int = 0


@pytest.fixture
def counted(sc):
    """Counts, by Spark's own tracker, the jobs of a block and the stages that ran tasks."""

    @contextmanager
    def count():
        work, group = Work(), str(uuid.uuid4())
        sc.setLocalProperty("spark.jobGroup.id", group)
        try:
            yield work
        finally:
            sc.setLocalProperty("spark.jobGroup.id", None)
        sc._jsc.sc().listenerBus().waitUntilEmpty()
        tracker = sc.statusTracker()
        jobs = [tracker.getJobInfo(job) for job in tracker.getJobIdsForGroup(group)]
        stages = map(tracker.getStageInfo, {stage for job in jobs for stage in job.stageIds})
        ran = {stage.stageId for stage in stages if stage and stage.numCompletedTasks}
        work.jobs, work.stages = len(jobs), len(ran)

    return count
