import pickle
from ast import literal_eval

import pytest
from pyspark.serializers import CPickleSerializer, MarshalSerializer

from aggplan.runtime.spark.partials import decode, run_map, run_merge


class TextSerializer:
    def dumps(self, values):
        return repr(values).encode()

    def loads(self, data):
        return literal_eval(data.decode())


def mapped(values, serializer=pickle):
    _, partial = run_map("c0", values, list, lambda value: (), serializer)
    return partial


@pytest.mark.parametrize("values", [[], [None], [b"\0" * 100_000]], ids=["none", "None", "large"])
@pytest.mark.parametrize("serializer", [CPickleSerializer(), MarshalSerializer(), TextSerializer()])
@pytest.mark.parametrize("deflate", [False, True])
def test_a_partial_keeps_its_value_under_any_serializer(serializer, values, deflate):
    inputs = [mapped([], serializer), mapped(values, serializer)]
    _, partial = run_merge("m", inputs, next, serializer, deflate)
    assert decode(partial, serializer) == values


def test_a_merge_keeps_its_inputs_order_and_reports_its_size_before_compression():
    inputs = [mapped([letter * 1000]) for letter in "cab"]
    report, partial = run_merge("m", inputs, "".join, pickle, deflate=True)
    name, size, *_ = pickle.loads(report)
    assert decode(partial, pickle)[0][::1000] == "cab"
    assert name == "m" and len(partial) < 3000 < size
