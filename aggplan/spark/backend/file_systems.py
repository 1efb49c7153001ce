"""The files that Spark reaches through Hadoop's file systems, such as HDFS and S3."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyspark import RDD, SparkContext

from ...errors import InputError
from ...runtime.inputs.paths import Listed, files_among, is_uri, local_path
from .failures import SPARK_ERRORS, java_reason
from .jvm import JavaObject, Jvm


def files_at(context: SparkContext, path: str) -> list[Listed]:
    """The files of a path, folder or pattern. A path with no scheme is on this machine."""
    if "**" in path:
        raise InputError(f"{path}: Spark would read ** as *. Name the folder, or write each level.")
    uri = path if is_uri(local := local_path(path)) else f"file:{Path(local).absolute()}"
    internals: Any = context
    as_path = internals._jvm.org.apache.hadoop.fs.Path
    try:
        system = as_path(uri).getFileSystem(internals._jsc.hadoopConfiguration())
        named = system.makeQualified(as_path(uri))
        found = [system.getFileStatus(named)] if system.exists(named) else system.globStatus(named)
        return files_among(
            map(_listed, found or ()),
            named.toString(),
            lambda folder: map(_listed, system.listStatus(as_path(folder))),
        )
    except SPARK_ERRORS as error:
        raise InputError(f"{path}: Spark cannot read it: {java_reason(error)}") from None


def file_blocks(jvm: Jvm, files: Sequence[Listed]) -> RDD[bytes]:
    """Each file's path, its blocks, and an empty block.

    Spark puts small files together in a partition, near where they are stored.
    """
    # Hadoop takes the paths as patterns, with commas between them.
    literal = (re.sub(r"[\\*?[\]{}]", r"\\\g<0>", file.path) for file in files)
    paths = ",".join(path.replace(",", r"{\,}") for path in literal)
    streams = jvm.context._jsc.binaryFiles(paths, jvm.context.defaultParallelism)
    return jvm.python_rdd(jvm.package.FileBlocks.of(streams))


def _listed(status: JavaObject) -> Listed:
    return Listed(status.getPath().toString(), status.isDirectory(), status.getLen())
