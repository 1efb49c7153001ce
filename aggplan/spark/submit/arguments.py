"""What spark-submit will make of its arguments, as far as aggplan has to know."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...extension.installation import read_properties

_SWITCHES = (
    *("--help", "-h", "--verbose", "-v", "--version"),
    *("--supervise", "--usage-error", "--load-spark-defaults"),
)
_AS_SETTINGS = {
    "--master": "spark.master",
    "--remote": "spark.remote",
    "--deploy-mode": "spark.submit.deployMode",
    "--jars": "spark.jars",
    "--driver-class-path": "spark.driver.extraClassPath",
    "--files": "spark.files",
    "--py-files": "spark.submit.pyFiles",
}
_FROM_VARIABLES = {
    "MASTER": "spark.master",
    "SPARK_REMOTE": "spark.remote",
    "DEPLOY_MODE": "spark.submit.deployMode",
}


class SubmitArguments(NamedTuple):
    words: Sequence[str]
    start: int
    """Where the program stands among the words. Its own arguments follow it."""
    options: Sequence[tuple[str, str]]
    settings: Mapping[str, str]
    """From all of Spark's sources, each with its precedence."""

    @classmethod
    def parse(
        cls, words: Sequence[str], environment: Mapping[str, str], defaults: Path
    ) -> "SubmitArguments":
        """What is wrong with them is left for spark-submit to say."""
        start, options = 0, []
        while start < len(words) and words[start].startswith("-"):
            name, equals, value = words[start].partition("=")
            if not equals and name not in _SWITCHES:
                start += 1
                value = "".join(words[start : start + 1])
            options.append((name, value))
            start += 1
        given = dict(options)
        files = [given.get("--properties-file", "")]
        if "--properties-file" not in given or "--load-spark-defaults" in given:
            files.insert(0, str(defaults))
        files += [value for name, value in options if name == "--extra-properties-file"]
        settings = {key: environment[v] for v, key in _FROM_VARIABLES.items() if v in environment}
        for file in files:
            settings |= read_properties(Path(file))
        settings |= (value.partition("=")[::2] for n, value in options if n in ("--conf", "-c"))
        settings |= {key: given[name] for name, key in _AS_SETTINGS.items() if name in given}
        return cls(words, start, options, settings)

    @property
    def program(self) -> str | None:
        """None where spark-submit is only asked something, as with `--version` or `--status`."""
        return self.words[self.start] if self.start < len(self.words) else None

    @property
    def is_python(self) -> bool:
        return (self.program or "").endswith(".py")

    @property
    def has_remote_driver(self) -> bool:
        return self.settings.get("spark.submit.deployMode") == "cluster"

    def with_settings(self, settings: Mapping[str, str]) -> list[str]:
        """Of two equal options, the last wins. An option such as `--jars` wins over `--conf`."""
        options = {key: name for name, key in _AS_SETTINGS.items()}
        added = []
        for key, value in settings.items():
            added += [options[key], value] if key in options else ["--conf", f"{key}={value}"]
        return [*self.words[: self.start], *added, *self.words[self.start :]]
