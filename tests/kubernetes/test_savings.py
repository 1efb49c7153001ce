"""The benchmark's cases, by the counters of the links between zones."""

import pytest

from benchmarks.kubernetes import cases
from benchmarks.spark.queries import write_tpch

from .conftest import ON_KUBERNETES

pytestmark = [*ON_KUBERNETES, pytest.mark.slow]


def test_tpch_gives_stocks_rows_for_under_a_third_of_its_bytes(tmp_path):
    texts = write_tpch(tmp_path, 1)
    queries = {number: texts[number] for number in cases.TPCH_QUERIES}
    with cases.spark_on_kubernetes(cases.SIX_NODES, [tmp_path]) as spark:
        stock = cases.tpch(spark, tmp_path, queries, planned=False)
        ours = cases.tpch(spark, tmp_path, queries, planned=True)
    for number in queries:
        assert ours[number].text == stock[number].text != "", number
        assert ours[number].crossed <= 0.3 * stock[number].crossed, number


def test_a_sum_of_vectors_stays_near_the_floor_from_the_first_call():
    with cases.spark_on_kubernetes(cases.SIX_NODES) as spark:
        ratios = cases.sums(spark, 12, ["planned"] * 3)
    assert all(1 <= ratio <= 1.3 for ratio in ratios), ratios
