"""Starts aggplan in a driver when its program makes a SparkContext.

`aggplan submit` copies this file to a folder on PYTHONPATH, so Python imports it before it runs the
program. Until that context is made nothing else is imported, and the program's own imports and
settings come first. A driver in the cluster gets that folder as a zip file. Any Python that PySpark
supports may read this file, with or without aggplan.
"""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import ExitStack, suppress
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

NOTES, FOUND = "notes", "topology.json"
"""The driver's files. The first exists once it has started, the second if it found a topology."""
DESTINATION = "destination"
"""For a driver in the cluster, it names the folder of records, to which those go at the end."""
_EXTENSIONS, _EXTENSION = "spark.sql.extensions", "aggplan.Extension"


class Startup:
    """It is also the importer of `pyspark`, to learn when that has loaded."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._process = folder, os.getpid()
        self._planning: ExitStack | None = None
        self._hadoop: Any = None
        (folder / NOTES).touch()
        # The first to be registered runs last, after any jobs in the program's own handlers.
        atexit.register(self._end)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name) if name == "pyspark" else None
        if spec is not None:
            self._loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's usual one will do."""

    def exec_module(self, pyspark: Any) -> None:
        pyspark.__loader__ = pyspark.__spec__.loader = self._loader
        self._loader.exec_module(pyspark)
        sys.meta_path.remove(self)
        original = pyspark.SparkContext._initialize_context

        @wraps(original)
        def initialize(context: Any, java_conf: Any) -> Any:
            self._start()
            # A program that names its own extensions, as for Delta Lake, has replaced the list.
            if _EXTENSION not in (extensions := java_conf.get(_EXTENSIONS, "")):
                java_conf.set(_EXTENSIONS, f"{extensions},{_EXTENSION}".lstrip(","))
            made = original(context, java_conf)
            self._hadoop = context._jvm.org.apache.hadoop, made.hadoopConfiguration()
            _start_recording(context._jvm)
            return made

        pyspark.SparkContext._initialize_context = initialize

    def note(self, text: str) -> None:
        # The folder is gone if the driver has outlived spark-submit.
        with suppress(OSError), (self._folder / NOTES).open("a", encoding="utf-8") as notes:
            print(*text.split(), file=notes)

    def _start(self) -> None:
        if self._planning is not None:
            return
        self._planning = ExitStack()
        try:
            driver = import_module("aggplan.spark.submit.driver")
            self._planning.enter_context(driver.planning(self._folder, self.note))
        except Exception as error:
            self.note(
                f"RDDs ran as stock, because the driver's Python ({sys.executable}) could not "
                f"start aggplan: {error}. Install aggplan there, or set PYSPARK_PYTHON."
            )

    def _end(self) -> None:
        if os.getpid() != self._process:
            return
        if self._planning is not None:
            self._planning.close()
        if (self._folder / DESTINATION).exists():
            self._send_back((self._folder / DESTINATION).read_text("utf-8"))

    def _send_back(self, destination: str) -> None:
        import shutil

        try:
            for file in (self._folder / NOTES, self._folder / FOUND):
                if destination and self._hadoop and file.exists():
                    hadoop, settings = self._hadoop
                    target = hadoop.fs.Path(f"{destination}/{file.name}")
                    source = hadoop.fs.Path(f"file:{file}")
                    target.getFileSystem(settings).copyFromLocalFile(source, target)
        except Exception as error:
            print(f"aggplan could not leave its notes in {destination}: {error}", file=sys.stderr)
        shutil.rmtree(self._folder, ignore_errors=True)


def _start_recording(jvm: Any) -> None:
    """Spark starts an extension with the first session, and a program of RDDs may make none."""
    # If the class is missing, no record is written, and `aggplan submit` says so.
    with suppress(Exception):
        jvm.aggplan.Extension().apply(jvm.org.apache.spark.sql.SparkSessionExtensions())


def _unpacked(folder: Path) -> Path:
    if folder.is_dir():
        return folder
    import shutil
    import tempfile

    shutil.unpack_archive(folder, copy := tempfile.mkdtemp(prefix="aggplan-driver-"))
    return Path(copy)


def _take_over(folder: Path) -> None:
    """Leave the paths as they are in stock, and import the file that this one hides."""
    # A cluster manager may list a zip file twice, under two paths.
    sys.path[:] = [path for path in sys.path if Path(path).name != folder.name]
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        path for path in paths if Path(path).name != folder.name
    )
    # Spark's scripts and a local master's workers also come here. Only a driver has one of these.
    is_driver = os.environ.keys() & {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"}
    if is_driver and sys.version_info >= (3, 11):
        sys.meta_path.insert(0, Startup(_unpacked(folder)))
    elif is_driver and folder.is_dir():
        reason = f"the driver's Python ({sys.executable}) is older than 3.11"
        (folder / NOTES).write_text(f"RDDs ran as stock, because {reason}.\n", "utf-8")
    if PathFinder.find_spec(__name__):
        del sys.modules[__name__]
        import_module(__name__)


if __name__ == "sitecustomize":
    _take_over(Path(__file__).parent)
