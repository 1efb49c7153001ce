"""The Python that executors start. PySpark runs only on the minor version of the driver's."""

import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext

from ...errors import InputError

_VERSION = re.compile(r"Python (\d+\.\d+)")


class PythonCheck:
    """Refuses executors with another Python, which would fail every task, often with no reason.

    Unless they are known to start the driver's own program, this takes one task for each context.
    """

    def __init__(self, context: SparkContext) -> None:
        self._context: Any = context
        self._versions: dict[str, str | None] = {}

    def __call__(self) -> None:
        program, wanted = self._context.pythonExec, self._context.pythonVer
        if program not in self._versions:
            if self._is_the_drivers(program):
                self._versions[program] = wanted
            elif self._has_executors():
                self._versions[program] = self._version_on_an_executor(program)
        if (found := self._versions.get(program)) not in (None, wanted):
            raise InputError(
                f'The executors run Python {found} ("{program}") and the driver runs Python '
                f"{wanted}. PySpark needs the same version on both. Set PYSPARK_PYTHON to a "
                f"Python {wanted} that the executors have."
            )

    def _has_executors(self) -> bool:
        """Spark lists the driver too."""
        java = self._context._jsc
        return java.isLocal() or java.sc().getExecutorMemoryStatus().size() > 1

    def _is_the_drivers(self, program: str) -> bool:
        # On other machines, the PATH may lead elsewhere.
        path = shutil.which(program) if self._context._jsc.isLocal() else program
        return path is not None and Path(path).resolve() == Path(sys.executable).resolve()

    def _version_on_an_executor(self, program: str) -> str | None:
        """Java starts the program, since an old Python cannot even import PySpark."""
        nothing = self._context._jsc.parallelize([], 1)
        # A wrapper script may not know the flag, and still start workers.
        with suppress(Py4JJavaError):
            if found := _VERSION.search(str(nothing.pipe([program, "--version"]).collect())):
                return found[1]
        return None
