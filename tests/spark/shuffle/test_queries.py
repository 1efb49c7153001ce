"""DataFrames and SQL give stock's rows, schema and errors, with levels forced or chosen."""

import json
import random

import pytest
from pyspark.sql import functions as F

from tests.extension.running import final_plan

from .running import forced, recorded, rows

COLUMNS = {
    "whole": "cast(h % 7 as int)",
    "big": "h",
    "real": "element_at(array(0d, -0d, 1.5d, double('nan'), double('inf')), int(h % 5 + 1))",
    "money": "cast(h % 1000 / 8 as decimal(12, 3))",
    "huge": "cast(repeat('9', 37) as decimal(38, 0)) * int(h % 2)",
    "text": "repeat(chr(228 + h % 3), int(h % 4))",
    "day": "date_add(date'2020-02-27', int(h % 4))",
    "bytes": "cast(string(h % 3) as binary)",
    "flag": "h % 3 = 0",
    "list": "array(nullif(h % 3, 0), h % 2)",
    "nested": "struct(if(h % 3 = 0, double('nan'), null) x, array(string(h % 2)) y)",
}
KEYS = [name for name in COLUMNS if name not in ("big", "huge")]
FUNCTIONS = [
    *("count(*)", "count({any})", "min({any})", "max({any})", "sum(whole)", "avg(whole)"),
    *("sum(real)", "sum(money)", "avg(money)", "try_sum(huge)", "bit_xor(big)", "bool_or(flag)"),
    *("count(distinct {any})", "sum(distinct whole)", "sum(money) filter (where flag)"),
    *("sort_array(collect_set(text))", "sort_array(collect_list(day))", "percentile(whole, 0.5)"),
    *("approx_count_distinct(big, 0.2)", "max_by(text, id)", "count_if(flag)"),
]


@pytest.fixture(scope="module", autouse=True)
def table(session):
    def column(name, value):
        value = value.replace("h %", f"pmod(xxhash64(id, '{name}'), 99991) %")
        return f"if(pmod(hash(id, '{name}'), 9) = 0, null, {value}) as {name}"

    ids = session.range(0, 600, 1, 6).withColumn("h", F.xxhash64("id"))
    ids.selectExpr("id", *map(column, COLUMNS, COLUMNS.values())).createOrReplaceTempView("t")


def random_query(rng):
    keys = ", ".join(rng.sample(KEYS, rng.choice([0, 1, 1, 2])))
    chosen = rng.sample(FUNCTIONS, rng.randint(1, 4))
    values = ", ".join(function.format(any=rng.choice(KEYS)) for function in chosen)
    where = rng.choice(["true", "true", "id >= 250", "big % 5 = 0"])
    if not keys:
        return f"select {values} from t where {where}"
    groups = rng.choice(["{}", "{}", "rollup({})", "cube({})"]).format(keys)
    return f"select {keys}, {values} from t where {where} group by {groups}"


def random_relation(rng, depth):
    """A query with the columns k and n. It often uses `a` or `b` twice, so exchanges are reused."""
    if depth == 0:
        return f"select k, n from {rng.choice('aab')}"
    left, right = (f"({random_relation(rng, rng.randrange(depth))})" for _ in "lr")
    join = rng.choice(["join", "left join", "full join"])
    among = rng.choice(["in", "not in"])
    hint = rng.choice(["", "/*+ broadcast(y) */", "/*+ merge(y) */", "/*+ shuffle_hash(y) */"])
    return rng.choice(
        [
            f"select {hint} k, x.n + y.n n from {left} x {join} {right} y using (k)",
            f"select {hint} x.k, y.n from {left} x {join} {right} y on x.k < y.k",
            f"select x.k, y.n from {left} x, {right} y",
            f"{left} {rng.choice(['union', 'union all', 'except', 'intersect all'])} {right}",
            f"select k % 3 k, sum(n) + count(distinct n) n from {left} group by 1",
            f"select k, n from {left} where n >= (select avg(n) from {right})",
            f"select k, n from {left} where k {among} (select n % 9 from {right})",
            f"select k, sum(n) over (partition by k % 2) n from {left}",
            f"select k, n from {left} order by k, n limit 4",
        ]
    )


def check(make_frame, *levels):
    stock = make_frame()
    expected = rows(stock)
    with forced(*levels) as records:
        ours = make_frame()
        assert rows(ours) == expected
    assert ours.schema == stock.schema
    return [record for record in records if record.kind == "sql"]


@pytest.mark.parametrize(
    "seed", [*range(7), *(pytest.param(n, marks=pytest.mark.slow) for n in range(7, 150))]
)
def test_a_random_query_gives_stocks_rows(spark, seed):
    rng = random.Random(seed)
    spark.conf.set("spark.sql.ansi.enabled", rng.random() < 0.5)
    spark.conf.set("spark.sql.codegen.wholeStage", rng.random() < 0.8)
    spark.conf.set("spark.sql.execution.useObjectHashAggregateExec", rng.random() < 0.7)
    query, levels = random_query(rng), rng.choice([["rack"], ["host"], ["host", "rack"]])
    records = check(lambda: spark.sql(query), *levels)
    assert records, query
    assert all([level.tier for level in each.levels] == levels for each in records), query
    assert all(each.planned for each in records), query


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 60))]
)
def test_a_random_query_of_many_aggregations_gives_stocks_rows(spark, seed):
    rng = random.Random(seed)
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", rng.choice(["-1", "10MB"]))
    spark.conf.set("spark.sql.adaptive.autoBroadcastJoinThreshold", rng.choice(["-1", "10MB"]))
    query = (
        "with a as (select whole k, count(*) n from t group by 1), "
        f"b as (select whole k, count(distinct text) n from t group by 1) {random_relation(rng, 2)}"
    )
    records = check(lambda: spark.sql(query))
    # Adaptive execution drops an aggregate whose input proves empty.
    assert any(each.planned for each in records) or spark.sql(query).isEmpty(), query


@pytest.mark.parametrize(
    ("query", "aggregations"),
    [
        ("select distinct real, nested from t", 1),
        ("select whole, count(distinct text) from t group by 1", 2),
        ("select whole, sum(huge), avg(huge) from t group by 1", 1),
        ("select * from t where whole > (select avg(whole) from t)", 1),
        ("with s as (select day, count(*) n from t group by 1) from s a, s b select a.n, b.n", 1),
    ],
    ids=["distinct", "count distinct", "overflow", "subquery", "reused exchange"],
)
def test_each_aggregation_of_a_query_is_planned(spark, query, aggregations):
    spark.conf.set("spark.sql.ansi.enabled", False)
    assert [each.planned for each in check(lambda: spark.sql(query))] == [True] * aggregations


def test_a_distinct_over_a_users_own_shuffle_gives_stocks_rows(spark):
    counts = spark.table("t").groupBy("whole", "flag").count()
    check(lambda: counts.repartition("whole").selectExpr("whole", "count % 2").distinct())


def test_dropping_duplicates_keeps_one_whole_row_of_each(spark):
    with forced() as records:
        kept = spark.table("t").select("id", "whole", "text").dropDuplicates(["whole"]).collect()
    assert len(kept) == len({row.whole for row in kept}) == 8
    assert set(kept) <= set(spark.table("t").select("id", "whole", "text").collect())
    assert records[0].planned


@pytest.mark.filterwarnings("ignore:aggplan met no aggregation")
@pytest.mark.parametrize("partitions", [0, 3])
def test_empty_input(spark, partitions):
    nothing = spark.range(0, 9 * bool(partitions), 1, 3).where("hash(id) = 5")
    check(lambda: nothing.groupBy("id").count())
    check(lambda: nothing.selectExpr("count(*)", "sum(id)"))


def test_an_error_in_a_merge_is_stocks_error(spark):
    spark.conf.set("spark.sql.ansi.enabled", True)
    halves = spark.range(0, 6, 1, 6).select(F.lit(2**62).alias("n"))
    with pytest.raises(Exception, match="ARITHMETIC_OVERFLOW") as stock:
        halves.agg(F.sum("n")).collect()
    with forced() as records, pytest.raises(stock.type, match="ARITHMETIC_OVERFLOW"):
        halves.agg(F.sum("n")).collect()
    assert not records[0].planned


def test_a_sum_that_overflows_only_within_a_rack_gives_stocks_result(spark):
    spark.conf.set("spark.sql.ansi.enabled", True)
    # Maps 0 and 1 are in one rack, and 2 and 3 in the other. So are 4 and 5.
    swings = spark.range(0, 6, 1, 6).selectExpr(f"array(1, 0, -1, 0, 1, 0)[int(id)] * {2**62} n")
    [record] = check(lambda: swings.agg(F.sum("n")))
    assert not record.planned


def test_writes_caches_and_orders(spark, tmp_path):
    def counts():
        return spark.table("t").groupBy("text").count().orderBy(F.desc("count"), "text")

    expected = counts().collect()
    with forced() as records:
        counts().write.parquet(str(tmp_path / "counts"))
        cached = counts().cache()
        assert cached.collect() == list(counts().toLocalIterator()) == expected
        cached.unpersist(blocking=True)
        assert counts().take(2) == counts().rdd.take(2) == expected[:2]
    assert rows(spark.read.parquet(str(tmp_path / "counts"))) == sorted(map(repr, expected))
    write, cache, take, *of_rdd = records
    assert write.planned and take.planned
    # The sort's partitions can be seen there, and Spark chooses them by the aggregate's bytes.
    assert all("can tell its partitions apart" in record.reason for record in (cache, of_rdd[0]))


def test_adaptive_execution_keeps_its_gains(spark):
    spark.conf.set("spark.sql.shuffle.partitions", 50)
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)

    def joined():
        return spark.table("t").groupBy("whole").count().join(spark.table("t"), "whole")

    with forced():
        assert spark.table("t").groupBy("big").count().rdd.getNumPartitions() == 1
        merged = final_plan(joined())
        spark.conf.set("spark.sql.adaptive.autoBroadcastJoinThreshold", "1MB")
        broadcast = final_plan(joined())
    assert "aggplan: combine in 2 racks\n" in merged
    assert ("SortMergeJoin" in merged, merged.count("AQEShuffleRead coalesced")) == (True, 2)
    assert "BroadcastHashJoin" in broadcast


@pytest.mark.parametrize(
    ("key", "value", "combined"),
    [
        ("id % 20000", "sum(id)", True),
        ("id", "sum(id)", False),
        ("id % 20", "size(collect_list(xxhash64(id)))", False),
        ("0", "size(collect_set(xxhash64(id % 20000)))", True),
    ],
    ids=["shared keys", "unique keys", "growing values", "one large set"],
)
def test_the_planner_adds_a_level_only_where_merges_shrink(spark, key, value, combined):
    groups = "" if key == "0" else f"group by xxhash64({key})"
    query = f"select max(n) from (select {value} n from range(0, 160000, 1, 8) {groups})"
    with recorded() as records:
        assert spark.sql(query).collect()
    record = records[0]
    assert (record.planned, bool(record.levels)) == (combined, combined)
    assert (record.planned_cross_rack_bytes < 0.4 * record.stock_cross_rack_bytes) == combined
    assert all(
        level.written == pytest.approx(level.planned_size, rel=0.2) for level in record.levels
    )


def test_a_small_query_is_not_even_sampled(spark, counted):
    with counted() as stock:
        spark.table("t").groupBy("flag").count().collect()
    with counted() as ours, recorded() as records:
        spark.table("t").groupBy("flag").count().collect()
    assert ours == stock
    assert [(each.planned, each.jobs) for each in records] == [(False, 1)]


def test_the_record_is_plain_json_and_names_the_line(spark):
    with forced("host", "rack") as records:
        spark.table("t").groupBy("whole").count().count()
    told = json.loads(json.dumps(records[0].to_dict()))
    assert (told["format"], told["kind"], told["planned"]) == ("aggplan.run/1", "sql", True)
    line = test_the_record_is_plain_json_and_names_the_line.__code__.co_firstlineno + 2
    assert told["call_site"] == f"test_queries.py:{line}"
    hosts, racks = told["levels"]
    assert (told["map_bytes"], hosts["written"]) == (hosts["read"], racks["read"])
    assert (told["cross_rack_bytes"], told["placed"]) == (None, None)
    assert "(modelled)" in str(records[0])
