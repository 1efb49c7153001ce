"""Spark's failures as aggplan's errors: the cause in a line, without the Java stack."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from ...errors import InputError, RunError

SPARK_ERRORS = (Py4JError, PySparkException)
"""A failed job is one or the other, depending on whether there is a SparkSession."""
JVM_GONE = (Py4JError, ConnectionError)
"""What a call raises once the JVM has ended."""

_JAVA_FRAME = re.compile(r"\s+SQLSTATE: |\n\s+at [\w.$/]+\(")
_CANCELLED = re.compile(r"Job \d+ cancelled")
_INPUT_ERROR = re.compile(
    r"^aggplan\.errors\.(?:Input|NotApplicable)Error: (.*)", re.MULTILINE | re.DOTALL
)


@contextmanager
def as_aggplan_errors() -> Iterator[None]:
    try:
        yield
    except SPARK_ERRORS as error:
        if found := _INPUT_ERROR.search(_before_stack(error)):
            raise InputError(found[1].strip()) from None
        raise RunError(f"the Spark job failed: {java_reason(error)}") from error


def is_cancellation(error: Exception) -> bool:
    return bool(_CANCELLED.search(_before_stack(error)))


def overflows_driver(error: Exception) -> bool:
    """Spark has no class or code for this failure."""
    return "is bigger than spark.driver.maxResultSize" in str(error)


def java_reason(error: Exception) -> str:
    """The last line before the Java stack. After a Python traceback, that is the exception."""
    return _before_stack(error).strip().rpartition("\n")[2].removeprefix(": ")


def _before_stack(error: Exception) -> str:
    return _JAVA_FRAME.split(str(error), maxsplit=1)[0]
