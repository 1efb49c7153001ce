"""The copy of Spark on this machine that `spark-submit` would run."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import javaproperties
import psutil

from ..errors import InputError

_CORE_JAR = re.compile(r"spark-core_[\d.]+-((\d+)\.(\d+).*)\.jar")
_LAUNCHER = "AGGPLAN_LAUNCHER_PID"
_CIRCLE = (
    "the spark-submit that aggplan ran is a wrapper that runs aggplan again. "
    "Give --spark-home, or set SPARK_HOME, so that it finds Spark's own."
)


class Installation(NamedTuple):
    home: Path
    conf: Path
    """The folder of spark-defaults.conf."""
    wrapper: Path | None = None
    """A vendor's spark-submit on the PATH, which sets up the environment for Spark's own."""

    @classmethod
    def find(cls, home: Path | None = None) -> "Installation":
        """In `home`, or else SPARK_HOME, or else behind the PATH's spark-submit, or PySpark's."""
        if named := home or os.environ.get("SPARK_HOME"):
            return cls._at(Path(named))
        script = shutil.which("spark-submit")
        if script is None or _runs_own_pyspark(Path(script)):
            return cls._at(_pyspark_home())
        if ((above := Path(script).resolve().parent.parent) / "jars").is_dir():
            return cls._at(above)
        return cls._behind(Path(script))

    @classmethod
    def _at(cls, home: Path) -> "Installation":
        if not shutil.which("spark-submit", path=home / "bin"):
            raise InputError(f'"{home}" is not Spark\'s folder: it has no bin/spark-submit.')
        return cls(home.absolute(), Path(os.environ.get("SPARK_CONF_DIR") or home / "conf"))

    @classmethod
    def _behind(cls, wrapper: Path) -> "Installation":
        """Spark's launcher prints its class path, which has both folders."""
        said = subprocess.run(
            [wrapper, "--version"],
            env={**marked_environment(), "SPARK_PRINT_LAUNCH_COMMAND": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        ).stderr
        if _CIRCLE in said:
            raise InputError(_CIRCLE)
        found = re.search(r"Spark Command: .*? -cp (.*?) -", said)
        class_path = [Path(entry) for entry in found[1].split(os.pathsep)] if found else []
        homes = [entry.parents[1] for entry in class_path if entry.match("jars/[*]")]
        if not homes:
            raise InputError(f"{wrapper} did not say where Spark is. Set SPARK_HOME.")
        confs = (entry for entry in class_path if (entry / "spark-defaults.conf").is_file())
        return cls(homes[0], next(confs, homes[0] / "conf"), wrapper)

    @property
    def version(self) -> str | None:
        """As in "3.5.1-amzn-0". None if Spark's jars are not in their usual place."""
        names = (_CORE_JAR.fullmatch(jar.name) for jar in self.home.glob("jars/spark-core_*.jar"))
        return next((name[1] for name in names if name), None)

    @property
    def defaults_file(self) -> Path:
        return self.conf / "spark-defaults.conf"

    @property
    def spark_submit(self) -> Path:
        return self.wrapper or self.program("spark-submit")

    def program(self, name: str) -> Path:
        return Path(shutil.which(name, path=self.home / "bin") or self.home / "bin" / name)

    def environment(self) -> dict[str, str]:
        """For this Spark's programs."""
        environment = marked_environment() | {"SPARK_HOME": str(self.home)}
        if not shutil.which("spark-submit"):
            # aggplan's Python environment is not active, and Spark should find its python3.
            paths = [sysconfig.get_path("scripts"), *os.get_exec_path()]
            environment["PATH"] = os.pathsep.join(paths)
        return environment


def read_properties(file: Path) -> dict[str, str]:
    """The settings in a file such as spark-defaults.conf, or none if it cannot be read."""
    with suppress(OSError, ValueError):
        settings = javaproperties.loads(file.read_text("utf-8", "replace"))
        return {key: value.strip() for key, value in settings.items()}
    return {}


def marked_environment() -> dict[str, str]:
    """This process's, with the mark that `refuse_circle` looks for."""
    return {**os.environ, _LAUNCHER: str(os.getpid())}


def refuse_circle() -> None:
    """A spark-submit that runs aggplan would be run by it in turn, without end."""
    for ancestor in psutil.Process().parents() if _LAUNCHER in os.environ else ():
        if ancestor.name() == "java":
            return  # A real Spark started, and its program runs aggplan.
        if str(ancestor.pid) == os.environ[_LAUNCHER]:
            raise InputError(_CIRCLE)


def _runs_own_pyspark(script: Path) -> bool:
    """pip's spark-submit runs the PySpark of the driver's Python."""
    python = os.environ.get("PYSPARK_DRIVER_PYTHON") or os.environ.get("PYSPARK_PYTHON")
    is_beside_aggplan = script.parent == Path(sysconfig.get_path("scripts"))
    return is_beside_aggplan and python in (None, "", sys.executable)


def _pyspark_home() -> Path:
    pyspark = find_spec("pyspark")
    if pyspark is None or pyspark.origin is None:
        raise InputError("Spark was not found. Set SPARK_HOME, or pip install 'aggplan[spark]'.")
    return Path(pyspark.origin).parent
