"""Rules that hold for all of `aggplan.spark`."""

import ast
import doctest
import inspect
import re
from pathlib import Path

import pyspark
import pytest
from pyspark import sql, status

from aggplan import spark
from aggplan.spark.options import BlockOptions

PACKAGE = Path(spark.__file__).parent

TUPLE_NAMES = {"_asdict", "_fields", "_make", "_replace"}
WAYS_INTO_JAVA = {"JavaObject", "package", "scala"}
SPARK_CLASSES = (
    *(pyspark.RDD, pyspark.SparkContext, pyspark.SparkConf, pyspark.TaskContext),
    *(sql.SparkSession, sql.DataFrame, status.StatusTracker),
    *(status.SparkJobInfo, status.SparkStageInfo),
)
PUBLIC_NAMES = {name for kind in SPARK_CLASSES for name in dir(kind) if not name.startswith("_")}


def is_private(name):
    """A name in camel case that PySpark does not publish belongs to Java or to Spark's insides."""
    if re.match(r"[a-z]+[A-Z]", name):
        return name not in PUBLIC_NAMES
    return bool(re.match(r"_[^_]", name)) and name not in TUPLE_NAMES


def private_names(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls")):
                pass
            case ast.Attribute(attr=name) if is_private(name) or name in WAYS_INTO_JAVA:
                yield name
            case ast.Call(
                func=ast.Name(id="getattr" | "setattr" | "hasattr"),
                args=[_, ast.Constant(value=name), *_],
            ) if is_private(name):
                yield name
            case ast.ImportFrom(module=str(module), names=names):
                for name in (each.name for each in names):
                    hidden = module.startswith("pyspark") and is_private(name)
                    if hidden or module.startswith("py4j") or name in WAYS_INTO_JAVA:
                        yield name


def test_only_the_backend_touches_private_spark_names():
    bad = "from py4j import x\nrdd._jrdd.getStorageLevel2()\ngetattr(sc, '_jsc')\njvm.scala"
    assert set(private_names(bad)) == {"x", "_jrdd", "getStorageLevel2", "_jsc", "scala"}
    files = [file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.py")]
    assert [
        f"{file}: {name}"
        for file in files
        if file.parts[0] != "backend"
        for name in private_names((PACKAGE / file).read_text())
    ] == []


@pytest.mark.parametrize("name", spark.__all__)
def test_a_public_docstring_has_an_example_that_runs(sc, name):
    text = inspect.getdoc(getattr(spark, name))
    names = {each: getattr(spark, each) for each in spark.__all__} | {"sc": sc}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


def test_every_option_is_described_once():
    text = inspect.getdoc(spark.planned) + inspect.getdoc(spark.PlanOptions)
    described = re.findall(r"^    ([a-z_]+): ", text, re.MULTILINE)
    assert sorted(described) == sorted(["topology", "all_threads", *BlockOptions.__annotations__])
