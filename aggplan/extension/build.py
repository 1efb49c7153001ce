"""Compiles the extension against the user's own Spark, with the compiler that Spark carries.

The cache has a folder for each pair of sources and Spark. It holds the compiler's messages, and the
jar if they compiled. Messages with no jar beside them are a build that failed.
"""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ..errors import RunError
from .installation import Installation
from .topology import presets_json
from .workspace import Workspace

SOURCES = Path(__file__).with_name("scala")
JAR_NAME = "aggplan.jar"
JAR_PATTERN = "aggplan*.jar"
"""By this, a jar that the user has named is known to be the extension."""
_MESSAGES = "compiler.txt"
_SOURCE_ERROR = re.compile(r"(?m)([^/\\\n]+\.scala:\d+): error: (.*)")
_WARNING = re.compile(r"(?m)^(.*\.scala:\d+: )?warning: ")
_COMPILER_OPTIONS = ("-usejavacp", "-encoding", "UTF-8", "-Xlint", "-deprecation", "-feature")
# The compiler ends before the JVM's optimising tier would pay for itself.
_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:InitialRAMPercentage=5 -Xss8m"
_JVM_VARIABLES = {"JAVA_TOOL_OPTIONS": _JVM_OPTIONS, "SPARK_DRIVER_MEMORY": "1g"}


class BuildError(RunError):
    """There is no jar for this Spark. The message says why."""


def cache_folder() -> Path:
    return Path(os.environ.get("AGGPLAN_CACHE") or user_cache_path("aggplan")).absolute()


def extension_jar(
    spark_home: Path | None = None,
    notify: Callable[[str], None] = lambda message: None,
    *,
    retry: bool = False,
    scratch: Path | None = None,
) -> Path:
    """The jar for this Spark, which is built if the cache lacks it.

    `notify` is told when a build or a wait starts. A Spark against which the sources did not
    compile is tried again only with `retry`. `scratch` stands in for a cache that is read-only.
    """
    spark = Installation.find(spark_home)
    _check_fits(spark)
    name = _build_name(spark)
    try:
        return _cached_jar(spark, cache_folder() / name, notify, retry)
    except OSError as error:
        if scratch is not None:
            return _cached_jar(spark, scratch / name, notify, retry)
        raise BuildError(
            f"The extension cannot be built in {cache_folder()}: {error.strerror}. "
            "Set AGGPLAN_CACHE to a folder that you can write to."
        ) from error


def compiler_warnings(jar: Path) -> str:
    """All that the compiler said as it built this jar, if it warned of anything."""
    messages = jar.with_name(_MESSAGES).read_text("utf-8")
    return messages if _WARNING.search(messages) else ""


def _check_fits(spark: Installation) -> None:
    if spark.version is None:
        raise BuildError(f"The Spark in {spark.home} has no jars/spark-core_*.jar to build with.")
    if not spark.version.startswith(("3.5.", "4.")):
        raise BuildError(f"The extension needs Spark 3.5 or 4, and this is Spark {spark.version}.")
    if not any(spark.home.glob("jars/scala-compiler*.jar")):
        raise BuildError(f"The Spark in {spark.home} has no Scala compiler among its jars.")


def _sources(spark: Installation) -> list[Path]:
    for_other_spark = SOURCES / ("spark3" if str(spark.version).startswith("4.") else "spark4")
    return sorted(set(SOURCES.rglob("*.scala")) - set(for_other_spark.rglob("*.scala")))


def _build_name(spark: Installation) -> str:
    """No path or time goes into it, so a cache can be copied to another machine."""
    digest = hashlib.sha256(f"{_COMPILER_OPTIONS} {presets_json()}".encode())
    for source in _sources(spark):
        digest.update(source.name.encode() + source.read_bytes())
    for jar in sorted(spark.home.glob("jars/*.jar")):
        if jar.exists() and not jar.match(JAR_PATTERN):
            digest.update(f"{jar.name} {jar.stat().st_size}".encode())
    return f"spark-{spark.version}-{digest.hexdigest()[:16]}"


def _cached_jar(
    spark: Installation, folder: Path, notify: Callable[[str], None], retry: bool
) -> Path:
    jar, messages = folder / JAR_NAME, folder / _MESSAGES
    if jar.exists():
        return jar
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        notify("Another process is building aggplan's Spark extension. Waiting for it.")
        held = lock.acquire()
    with held:
        if not jar.exists() and (retry or not _source_error(messages)):
            notify(
                f"Building aggplan's extension for Spark {spark.version}. "
                "This takes up to a minute, once."
            )
            _build(spark, folder)
    if not jar.exists():
        raise BuildError(
            f"The extension does not compile against Spark {spark.version} "
            f"({_source_error(messages)}). The compiler's messages are in {messages}."
        )
    return jar


def _source_error(messages: Path) -> str | None:
    found = _SOURCE_ERROR.search(messages.read_text("utf-8")) if messages.exists() else None
    return f"{found[1]}: {found[2]}" if found else None


def _build(spark: Installation, folder: Path) -> None:
    """Leaves the compiler's messages in the folder, and the jar if the sources compile."""
    with Workspace("building-", folder) as workspace:
        classes = workspace.folder / "classes"
        (classes / "aggplan").mkdir(parents=True)
        (classes / "aggplan" / "prices.json").write_text(presets_json(), "utf-8")
        # Spark's own launcher knows which Java to run, and where a cluster keeps Hadoop's jars.
        scalac: list[str | Path]
        scalac = [spark.program("spark-class"), "scala.tools.nsc.Main", *_COMPILER_OPTIONS]
        compiler = workspace.start(
            [*scalac, "-d", classes, *_sources(spark)],
            env=spark.environment() | _JVM_VARIABLES,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        said = re.sub(r"(?m)^Picked up \w+:.*\n", "", compiler.communicate()[0])
        (folder / _MESSAGES).write_text(said, "utf-8")
        if compiler.returncode == 0:
            Path(shutil.make_archive(str(classes), "zip", classes)).replace(folder / JAR_NAME)
        elif not _SOURCE_ERROR.search(said):
            cause = " ".join(said.split())[:300] or f"it ended with status {compiler.returncode}"
            raise BuildError(f"Spark's Scala compiler could not run: {cause}")
