"""A merge tries the combiner and the reducer: sound ones merge, and no other changes the result."""

import base64
import heapq
import math
import random
import statistics
import struct
from collections import Counter
from decimal import Decimal
from itertools import chain, groupby
from operator import itemgetter

import numpy as np
import pytest
from mrjob.protocol import JSONProtocol, PickleProtocol, ReprProtocol

from aggplan.runtime.hadoop.job_code import CannotTry
from aggplan.runtime.hadoop.line_file import LineFile
from aggplan.runtime.hadoop.line_merge import merge_lines
from aggplan.runtime.hadoop.line_sort import sort_lines
from aggplan.runtime.hadoop.trial import UnsoundMerge


class Packed:
    """Floats in a form that only the job can read."""

    def read(self, line):
        key, value = line.split(b"\t")
        return key.decode(), struct.unpack("d", base64.b64decode(value))[0]

    def write(self, key, value):
        return key.encode() + b"\t" + base64.b64encode(struct.pack("d", value))


JSON, PICKLE = JSONProtocol(), PickleProtocol()
PROTOCOLS = pytest.mark.parametrize(
    "protocol",
    [JSON, PICKLE, ReprProtocol(), Packed()],
    ids=lambda protocol: type(protocol).__name__,
)


def as_task(function, protocol, output_protocol):
    def task(lines):
        pairs = (protocol.read(line[:-1]) for line in lines)
        made = []
        for key, group in groupby(pairs, itemgetter(0)):
            try:
                values = function(key, [value for _, value in group])
            except Exception as error:
                raise CannotTry(str(error)) from error
            made += [output_protocol.write(key, value) + b"\n" for value in values]
        return made

    return task


def merge(combine, values, protocol=JSON, reduce=None, sort_values=False):
    """Each key's values after a merge. Both functions take a key and a list, and return a list."""
    lines = [protocol.write(key, value) + b"\n" for key in values for value in values[key]]
    lines = LineFile(sort_lines(lines, sort_values))
    combiner = as_task(combine, protocol, protocol)
    reducer = as_task(reduce or combine, protocol, PICKLE if protocol is PICKLE else JSON)
    merged = {}
    for line in merge_lines(lines, combiner, reducer, sort_values).lines:
        key, value = protocol.read(line[:-1])
        merged.setdefault(key, []).append(value)
    return merged


def by(function):
    return lambda key, values: [function(values)]


def mean(values):
    return sum(values) / len(values)


def mean_and_count(pairs):
    return [mean([value for value, _ in pairs]), sum(count for _, count in pairs)]


def weighted_mean(pairs):
    count = sum(count for _, count in pairs)
    return [sum(value * count for value, count in pairs) / count, count]


@PROTOCOLS
@pytest.mark.parametrize(
    "values",
    [[10.0, 40.0], [1.7e9, 1.7e9 + 1e-3], [1e-11, 2e-11], [1e-300, 3e-300], [20.0, 50.0, 10.0]],
)
def test_a_mean_is_caught_at_any_magnitude_under_any_protocol(values, protocol):
    with pytest.raises(UnsoundMerge, match="how the values are grouped"):
        merge(by(mean), {"k": values}, protocol)


@pytest.mark.parametrize(
    ("combine", "values"),
    [
        *((by(pick), [1, 5]) for pick in (statistics.median_low, statistics.median_high, len)),
        *((by(pick), ["x", "y"]) for pick in (statistics.mode, itemgetter(0), itemgetter(-1))),
        (by(lambda values: sum(values) // len(values)), [10**30, 10**30 + 9]),
        (by(lambda values: max(values) + 1), [1, 5]),
        (by(mean_and_count), [[1e-11, 10**9], [2e-11, 10**9]]),
        (by(lambda rows: mean_and_count([r[::-1] for r in rows])[::-1]), [[1, 2], [2, 1], [3, 3]]),
        (by(lambda rows: {"mean": mean([r["mean"] for r in rows])}), [{"mean": 1}, {"mean": 2}]),
        (by(lambda rows: max(rows, key=itemgetter(0))), [[7, "tie"], [7, "other"], [1, "low"]]),
        (by(",".join), ["x", "y"]),
        (lambda key, values: values[:3], [1, 2, 3, 4, 5]),
    ],
)
def test_other_breaches_of_the_rule_are_caught(combine, values):
    with pytest.raises(UnsoundMerge, match='the key "k"'):
        merge(combine, {"k": values})


@pytest.mark.parametrize("kind", [Decimal, np.float64, lambda n: np.full(3, n / 7)])
def test_pickled_objects_may_be_added_up_but_not_averaged(kind):
    values = {f"k{n}": [kind(n + m) / 8 * kind(m) / 5 for m in range(1, 6)] for n in range(20)}
    assert {len(merged) for merged in merge(by(sum), values, PICKLE).values()} == {1}
    with pytest.raises(UnsoundMerge):
        merge(by(mean), values, PICKLE)


def test_floats_of_32_bits_lose_too_many_digits_to_be_merged():
    values = {f"k{n}": [np.float32(n + m) / 7 for m in range(1, 6)] for n in range(20)}
    with pytest.raises(UnsoundMerge, match="its reducer gave"):
        merge(by(sum), values, PICKLE)


@PROTOCOLS
@pytest.mark.parametrize("add", [sum, math.fsum, max])
def test_floats_of_any_size_and_sign_merge(add, protocol):
    draw = random.Random(0)
    values = {
        f"k{n}": [draw.uniform(-(n % 2), 1) * 10 ** draw.randrange(-12, 12) for _ in range(2 + n)]
        for n in range(20)
    }
    values |= {"cancel": [1e16, 1.0, -1e16], "zero": [0.0, 0.1, 0.7], "infinite": [math.inf, 1.0]}
    if isinstance(protocol, ReprProtocol):
        del values["infinite"]
    assert merge(by(add), values, protocol) == {key: [add(values[key])] for key in values}


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (weighted_mean, [[1.7e9 + n / 7, n] for n in range(1, 9)]),
        (lambda lists: list({*chain(*lists)}), [["a", "b"], ["c"], ["b", "d"]]),
        (lambda lists: heapq.nlargest(2, chain(*lists)), [[5, 1], [5, 4], [3]]),
        (lambda rows: sum(map(Counter, rows), Counter()), [{"a": 0.1}, {"b": 0.2, "a": 0.7}]),
        (lambda texts: str(sum(map(float, texts))), ["0.1", "0.7", "0.2"]),
        (math.prod, [0.1, 0.7, 1.3]),
        (sum, [1, 1, 1]),
    ],
)
def test_sound_combiners_merge(function, values):
    assert merge(by(function), {"k": values}) == {"k": [function(values)]}


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (mean, {"k": [3.0, 3.0]}),
        (mean, {"k": [0.3, 0.1 + 0.2, 0.3]}),
        (mean, {"k": [3.0, 3.0], "other": [5.0, 5.0], "infinite": [math.inf]}),
        (mean_and_count, {"k": [[3.0, 1], [3.0, 1]]}),
        (lambda values: 1, {"k": [1, 1], "other": [1, 1]}),
        (lambda values: 7, {"k": [7, 7]}),
        (max, {"k": [1, 1]}),
    ],
)
def test_equal_values_that_may_hide_a_mean_stay_unmerged(function, values):
    assert merge(by(function), values) == values


def test_a_maximum_of_equal_values_is_judged_by_other_values():
    assert merge(by(max), {"k": ["x", "x"], "other": ["y"]}) == {"k": ["x"], "other": ["y"]}
    assert merge(by(max), {"k": [3, 3]}) == {"k": [3]}


def test_only_the_keys_in_doubt_stay_unmerged():
    def combine(key, values):
        return [mean(values) if key == "mean" else sum(values)]

    assert merge(combine, {"mean": [3, 3], "sum": [1, 2]}) == {"mean": [3, 3], "sum": [3]}


def test_a_combiner_may_refuse_the_values_of_another_key():
    values = {"short": [[1], [1]], "long": [[1, 2], [3, 0]]}
    merged = merge(by(lambda rows: list(map(max, zip(*rows, strict=True)))), values)
    assert merged == {"short": [[1], [1]], "long": [[3, 2]]}


def test_one_mean_is_caught_among_more_keys_than_the_sample_holds(monkeypatch):
    monkeypatch.setattr("aggplan.runtime.hadoop.trial_sample._MOST_LINES", 100)
    values = {f"k{n}": [1, 2, 3, 4] for n in range(100)} | {"k50": [2, 4, 6]}
    with pytest.raises(UnsoundMerge, match='its reducer gave "k50"'):
        merge(lambda key, values: [mean(values) if key == "k50" else sum(values)], values)


def test_a_combiner_that_drops_values_only_beyond_a_hundred_is_caught():
    def first_hundred(key, values):
        return values[:100]

    with pytest.raises(UnsoundMerge, match="its reducer gave"):
        merge(first_hundred, {"k": [*range(60), *range(60)]}, reduce=by(sum))


@pytest.mark.parametrize(
    ("combine", "reduce"),
    [
        *((sum, reduce) for reduce in (len, mean, max, sorted, itemgetter(0), itemgetter(-1))),
        *((max, reduce) for reduce in (sum, mean, min)),
        *(
            (sum, lambda values, least=least: sum(values) if len(values) >= least else 0)
            for least in (2, 3, 5, 20, 100, 500)
        ),
        (sum, lambda values: mean(values) if sum(values) > 1000 else 0),
        (sum, lambda values: sum(values) // (len(values) - 2 or None)),
    ],
)
def test_a_reducer_that_can_tell_merged_values_is_caught(combine, reduce):
    with pytest.raises(UnsoundMerge, match="ts reducer"):
        merge(by(combine), {"k": [3, 4]}, reduce=by(reduce))


def test_equal_maxima_stay_unmerged_for_a_reducer_that_averages_them():
    assert merge(by(max), {"k": [3, 3]}, reduce=by(mean)) == {"k": [3, 3]}


def test_a_reducer_may_filter_its_keys_if_it_shows_any():
    def at_least(total):
        return lambda key, values: [sum(values)] if sum(values) >= total else []

    assert merge(by(sum), {"k": [3, 4]}, reduce=at_least(1000)) == {"k": [7]}
    with pytest.raises(CannotTry, match="no output"):
        merge(by(sum), {"k": [3, 4]}, reduce=at_least(10**9))


def test_a_reducer_may_divide_a_sum_of_floats_that_cancel():
    def add_pairs(pairs):
        return [sum(field) for field in zip(*pairs, strict=True)]

    def quotient(pairs):
        total, count = add_pairs(pairs)
        return total / count

    draw = random.Random(0)
    values = {f"k{n}": [[draw.uniform(-1, 1), 1] for _ in range(5)] for n in range(300)}
    assert {len(v) for v in merge(by(add_pairs), values, reduce=by(quotient)).values()} == {1}


def test_the_order_in_a_list_counts_where_values_are_sorted():
    def union(lists):
        return sorted({*chain(*lists)})

    def in_order(lists):
        return list(dict.fromkeys(chain(*lists)))

    values = {"k": [["a", "c"], ["b"]]}
    assert merge(by(union), values, reduce=by(in_order)) == {"k": [["a", "b", "c"]]}
    with pytest.raises(UnsoundMerge):
        merge(by(union), values, reduce=by(in_order), sort_values=True)
