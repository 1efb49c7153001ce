"""aggplan beside zstd and one zone."""

from pathlib import Path

import pytest

from .samples import MB, application, keyed, query, said

CODEC = "spark.io.compression.codec"


def group_by(keys):
    """Its rows were three times as large before the codec."""
    return query("HashAggregate", "HashAggregate", keys, uncompressed=2400 * MB)


def savings(found):
    return {o["name"]: [size / MB for size in o["saved_zone_bytes"]] for o in found["options"]}


def test_the_options_are_ranked_and_zstd_shrinks_only_what_aggplan_leaves(advice):
    found = advice(application(group_by(1000)), "--prices aws --runs-per-month 30")
    assert list(savings(found).items()) == [
        ("one zone", [400, 400]),
        ("aggplan and zstd", [325, 350]),
        ("aggplan", [300, 300]),
        ("zstd", [100, 200]),
    ]
    assert [option["estimate"] for option in found["options"]] == [False, True, False, True]
    assert found["first_step"] == "aggplan"
    a_month = 30 * 0.02 * MB / 2**30
    assert found["options"][3]["saved_cost_a_month"] == pytest.approx(
        [100 * a_month, 200 * a_month]
    )


@pytest.mark.parametrize("codec", ["zstd", " ZSTD", "org.apache.spark.io.ZStdCompressionCodec"])
def test_zstd_is_no_rival_where_it_is_on(advice, codec):
    assert list(savings(advice(application(group_by(1000), **{CODEC: codec})))) == [
        "one zone",
        "aggplan",
    ]


def test_a_better_rival_comes_first(on_log):
    text = said(on_log(application(group_by(5000))))
    assert text.startswith("First switch to zstd: it would save an estimated 100 MB to 200 MB.")
    assert f"--conf {CODEC}=zstd" in text


def test_zstd_may_do_nothing_for_values_that_the_log_does_not_describe(advice):
    found = advice(application(keyed("sortByKey")))
    assert (savings(found)["zstd"], found["first_step"]) == ([0, 200], None)


def test_one_zone_comes_first_where_one_has_room(aggplan):
    Path("zones.yaml").write_text("zones: {a: [dn1, dn2, dn5, dn6], b: [dn3, dn4]}")
    Path("log").write_text(application(group_by(1000)))
    text = said(aggplan("advise log --topology zones.yaml"))
    assert text.startswith("First try to keep each job in one zone") and "the job stops" in text
