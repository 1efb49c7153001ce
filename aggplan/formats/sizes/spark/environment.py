"""What a Spark log shows of its application, and what in that would keep aggplan from planning."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..map_outputs import Application, count, name

_OLDEST, _NEWEST = (3, 5), (4, 3)
_SPARKS_MANAGERS = ("", "sort", "tungsten-sort", "sortshufflemanager")
_SPARKS_STORAGE = ("", "org.apache.spark.shuffle.sort.io.localdiskshuffledataio")
STARTS_LATE = "The log is incomplete: its first parts are missing."


class Environment:
    def __init__(self) -> None:
        self.application = Application()
        self._version = ""
        self._settings: dict[str, Any] = {}
        self._executors: dict[str, tuple[str, int]] = {}

    def take(self, kind: str, event: dict[str, Any]) -> None:
        application = self.application
        match kind:
            # Databricks has an event of its own at the start of each part.
            case "LogStart" | "DBCEventLoggingListenerMetadata" if not self._version:
                self._version = str(event.get("Spark Version", ""))
                if event.get("Rollover Number"):
                    application.gaps.add(STARTS_LATE)
            case "ApplicationStart":
                application.id = str(event.get("App ID") or "")
                application.name = str(event.get("App Name") or "")
                application.attempt = str(event.get("App Attempt ID") or "")
            case "EnvironmentUpdate":
                self._settings = dict(event.get("Spark Properties") or ())
                driver = str(self._settings.get("spark.driver.host", ""))
                application.driver = application.driver or driver or None
                application.codec = _codec(self._settings)
                mapper = _value(self._settings, "spark.storage.replication.topologyMapper")
                application.knows_racks = bool(mapper) and "defaulttopologymapper" not in mapper
            case "BlockManagerAdded" if event["Block Manager ID"]["Executor ID"] == "driver":
                application.driver = name(event["Block Manager ID"]["Host"])
            case "ExecutorAdded":
                info = event["Executor Info"]
                cores = count(info.get("Total Cores", 1))
                self._executors[event["Executor ID"]] = name(info["Host"]), cores
            case "ExecutorRemoved":
                self._executors.pop(event["Executor ID"], None)

    def cores(self) -> Counter[str]:
        """Of each host that has executors now."""
        by_host: Counter[str] = Counter()
        for host, cores in self._executors.values():
            by_host[host] += cores
        return +by_host

    def obstacle(self, job_settings: Mapping[str, object]) -> str:
        """A clause for `Operation.obstacle`, or "". The extension goes by the same rules."""

        def setting(key: str) -> str:
            return _value(job_settings if key in job_settings else self._settings, key)

        found = re.match(r"(\d+)\.(\d+)", self._version)
        if found and not _OLDEST <= (int(found[1]), int(found[2])) <= _NEWEST:
            versions = "{}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
            return f"it ran on Spark {found[0]}, and aggplan works with {versions}"
        if (
            setting("spark.shuffle.manager").rpartition(".")[2] not in _SPARKS_MANAGERS
            or setting("spark.shuffle.sort.io.plugin.class") not in _SPARKS_STORAGE
            or setting("spark.shuffle.push.enabled") == "true"
        ):
            return "a shuffle service or plugin takes map outputs away from their hosts"
        if setting("sql.streaming.queryId"):
            return "the query is a stream, which aggplan leaves alone"
        if setting("spark.sql.execution.id") and setting("spark.sql.adaptive.enabled") == "false":
            return "aggplan needs spark.sql.adaptive.enabled, which was off"
        return ""


def _codec(settings: Mapping[str, object]) -> str:
    if _value(settings, "spark.shuffle.compress") == "false":
        return "none"
    # The setting may also be the name of a class.
    codec = _value(settings, "spark.io.compression.codec") or "lz4"
    short = codec.rpartition(".")[2].removesuffix("compressioncodec")
    return "zstd" if short.startswith(("zstd", "zstandard")) else short


def _value(settings: Mapping[str, object], key: str) -> str:
    return str(settings.get(key, "")).strip().lower()
