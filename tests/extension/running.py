"""Queries on the loopback cluster, as stock and with the extension."""

import json
from contextlib import contextmanager

ALL_MOVES = "filter,place,combine,copy"


@contextmanager
def configured(spark, settings):
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def as_stock(spark):
    return configured(spark, {"spark.aggplan.enabled": "false"})


@contextmanager
def recorded(spark, **settings):
    """With these settings of aggplan's. Gives a list that holds the records once the block ends."""

    def records(after):
        bridge = spark._jvm.org.apache.spark.sql.aggplan.Bridge
        return list(map(json.loads, bridge.records(spark._jsc.sc(), after).splitlines()))

    found, latest = [], max((record["number"] for record in records(0)), default=0)
    with configured(spark, {f"spark.aggplan.{key}": value for key, value in settings.items()}):
        yield found
    found += records(latest)


def moves_in(records):
    """It also checks that no move failed, since the rows would then be stock's for no merit."""
    assert not [record["reason"] for record in records if "A move failed" in record["reason"]]
    return {move for record in records for move in record["moves"]}


def rows(frame):
    """In any order. As text, NaN equals NaN."""
    return sorted(map(repr, frame.collect()))


def check(spark, query, **settings):
    """The query gives stock's rows. Gives its records."""
    with as_stock(spark):
        expected = rows(spark.sql(query))
    with recorded(spark, **settings) as records:
        assert rows(spark.sql(query)) == expected, query
    return records


def final_plan(frame):
    frame.collect()
    return frame._jdf.queryExecution().executedPlan().toString().partition("Initial Plan")[0]
