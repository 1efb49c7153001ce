"""`aggplan jar`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from ..errors import RunError
from .options import flag
from .output import check_target, notify

SparkHomeOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The Spark to build for. By default SPARK_HOME, the PATH's Spark, or PySpark's own.",
    ),
]


def jar(
    spark_home: SparkHomeOption = None,
    output: Annotated[
        str | None, typer.Option(metavar="FILE.jar", help="Copy the jar to this file.")
    ] = None,
    strict: Annotated[bool, flag("--strict", help="Fail if the compiler warned.")] = False,
) -> None:
    """Build the Spark extension against your own Spark, and print the jar's path."""
    from ..extension.build import compiler_warnings, extension_jar

    check_target(output)
    built = extension_jar(spark_home, notify, retry=True)
    if strict and (warnings := compiler_warnings(built)):
        raise RunError(f"the compiler warned:\n{warnings}")
    print(built if output is None else Path(shutil.copyfile(built, output)).absolute())
