"""The command line that mrjob built for a Hadoop Streaming step, as data that can be changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

# Hadoop takes these, and -D, only before all others.
_GENERIC = ("-files", "-archives", "-libjars")


@dataclass(frozen=True)
class StreamingCommand:
    launcher: tuple[str, ...]
    """hadoop jar hadoop-streaming.jar"""
    settings: Mapping[str, str]
    """The values of -D. Of two names for one setting, Hadoop takes the later."""
    options: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, launcher: Sequence[str], arguments: Sequence[str]) -> "StreamingCommand":
        settings, options = {}, []
        words = iter(arguments)
        for name in words:
            if name.startswith("-D"):
                key, _, value = (name[2:] or next(words, "")).partition("=")
                settings[key] = value
            else:
                options.append((name, next(words, "")))
        return cls(tuple(launcher), settings, tuple(options))

    def value(self, option: str) -> str | None:
        return dict(self.options).get(option)

    def setting(self, changes: Mapping[str, object]) -> "StreamingCommand":
        kept = {name: value for name, value in self.settings.items() if name not in changes}
        return replace(self, settings=kept | {name: str(value) for name, value in changes.items()})

    def changing(self, **changes: str | None) -> "StreamingCommand":
        """With other values for some options. None leaves an option out."""
        kept = [(name, value) for name, value in self.options if name[1:] not in changes]
        given = [(f"-{name}", value) for name, value in changes.items() if value is not None]
        return replace(self, options=(*kept, *given))

    def with_jar(self, jar: str) -> "StreamingCommand":
        return self.changing(libjars=",".join(filter(None, [self.value("-libjars"), jar])))

    def arguments(self) -> list[str]:
        settings = [("-D", f"{name}={value}") for name, value in self.settings.items()]
        options = sorted(self.options, key=lambda option: option[0] not in _GENERIC)
        return [*self.launcher, *(word for pair in (*settings, *options) for word in pair)]
