import json
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from operator import add, attrgetter

import pytest
from pyspark import RDD

from aggplan.run.record import RunRecord
from aggplan.spark import disable, enable, last_run, planned, runs


def test_planned_changes_stock_calls_in_its_thread_only(sc):
    stock, rdd, elsewhere = (RDD.treeAggregate, RDD.treeReduce), sc.parallelize(range(4), 2), []
    with pytest.raises(ZeroDivisionError), planned():
        assert rdd.treeAggregate(combOp=add, zeroValue=1, seqOp=max, depth=3) == 4
        assert len(last_run().plan.chunks) == 2
        with planned(objective="cost"):
            assert rdd.treeReduce(add) == 6
        assert last_run().plan.objective == "cost"
        other = threading.Thread(target=lambda: elsewhere.extend([rdd.treeReduce(add), last_run()]))
        other.start()
        other.join()
        raise ZeroDivisionError
    assert elsewhere == [6, None]
    assert (RDD.treeAggregate, RDD.treeReduce) == stock


def test_a_block_for_all_threads_plans_their_rdds_queries_and_new_sessions(spark, sc):
    def total(session):
        return session.range(0, 9, 1, 3).groupBy().sum()

    def on_a_new_thread(action):
        with ThreadPoolExecutor(1) as pool:
            result, record = pool.submit(lambda: (action(), last_run())).result()
        return result, record and (record.kind, record.call_site, [*map(tier, record.levels)])

    def in_its_own_block():
        with planned(levels=["rack"], simulate_hosts=True):
            return total(spark).first()[0]

    rdd, made_before, tier = sc.parallelize(range(9), 3), total(spark), attrgetter("tier")
    cases = [
        (lambda: rdd.treeReduce(add), "tree", []),
        (lambda: rdd.keyBy(bool).reduceByKey(add).values().sum(), "keyed", ["host"]),
        (lambda: made_before.collect()[0][0], "sql", ["host"]),
        (lambda: total(spark.newSession()).first()[0], "sql", ["host"]),
    ]
    with planned(levels=["host"], simulate_hosts=True, all_threads=True):
        for action, kind, tiers in cases:
            site = f"test_planned.py:{action.__code__.co_firstlineno}"
            assert on_a_new_thread(action) == (36, (kind, site, tiers))
        assert on_a_new_thread(in_its_own_block)[1][2] == ["rack"]
    assert on_a_new_thread(cases[-1][0]) == on_a_new_thread(cases[0][0]) == (36, None)


def test_queries_that_run_at_once_keep_their_own_call_sites(spark):
    def together(key):
        frame = spark.range(0, 9, 1, 3).selectExpr(f"id % {key} k").distinct()
        both.wait(60)
        return frame

    both = threading.Barrier(2)
    actions = [
        lambda: together(2).collect(),
        lambda: together(3).collect(),
    ]
    with planned(all_threads=True), ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda action: (len(action()), last_run().call_site), actions))
    sites = [f"test_planned.py:{action.__code__.co_firstlineno}" for action in actions]
    assert found == [(2, sites[0]), (3, sites[1])]


def test_a_block_that_met_nothing_to_plan_says_so(sc):
    made_before = sc.parallelize([(1, 1)], 1).reduceByKey(add, 1)
    with pytest.warns(RuntimeWarning, match="no aggregation to plan") as caught, planned():
        made_before.collect()
    assert caught.pop(RuntimeWarning).filename == __file__
    with warnings.catch_warnings(action="error", category=RuntimeWarning), planned():
        made_before.reduceByKey(add)


def test_any_action_or_write_is_recorded_under_its_own_line(spark, tmp_path):
    def counts():
        return spark.range(0, 9, 1, 3).selectExpr("id % 2 k").groupBy("k").count()

    actions = [
        lambda frame: frame.orderBy("k").show(),
        lambda frame: frame.write.parquet(str(tmp_path / "out")),
        lambda frame: list(frame.toLocalIterator()),
        lambda frame: spark.sql("create table sites using json as select * from {f}", f=frame),
    ]
    with planned(levels=["rack"], simulate_hosts=True):
        for action in actions:
            action(counts())
            site = f"test_planned.py:{action.__code__.co_firstlineno}"
            assert (last_run().kind, last_run().call_site) == ("sql", site)
        spark.sql("drop table sites")
    assert [spark.sparkContext.getLocalProperty(f"aggplan.{k}") for k in ("block", "site")] == [
        None,
        None,
    ]


def test_enable_plans_every_thread_until_disable(spark):
    def record():
        assert spark.range(0, 9, 1, 3).groupBy().sum().first()[0] == 36
        return last_run()

    def on_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(record).result()

    stock = RDD.treeAggregate
    try:
        for tier in ("host", "rack"):
            enable(levels=[tier], simulate_hosts=True)
            assert [level.tier for level in on_a_new_thread().levels] == [tier]
    finally:
        disable()
    assert on_a_new_thread() is None and RDD.treeAggregate is stock


def test_a_record_is_the_same_after_its_json_is_read_again(sc):
    with planned(levels=["rack"], simulate_hosts=True):
        sc.parallelize(range(6), 6).treeReduce(add)
        sc.parallelize("abab", 4).distinct().count()
    assert [record.kind for record in runs()[-2:]] == ["tree", "keyed"]
    for record in runs()[-2:]:
        fields = json.loads(json.dumps(record.to_dict()))
        assert RunRecord.from_dict(fields | {"later": 1}).to_dict() == fields
        assert fields["application"] == sc.applicationId
