"""Running a user's code where it must have no outside effect, as in a trial or a sample.

    with refusing_effects():
        merge(one, other)  # raises EffectRefused if it tries to write a file, say

The guard is one of Python's audit hooks, and holds for every thread of the process. It is no
sandbox: it does not see what native code does by itself, or writes to a file that was open already.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGE_ONE_PATH = {
    *("os.chflags", "os.chmod", "os.chown", "os.mkdir", "os.remove", "os.removexattr"),
    *("os.rmdir", "os.setxattr", "os.truncate", "os.utime", "shutil.rmtree"),
}
_CHANGE_TWO_PATHS = {"os.link", "os.rename", "os.symlink"}
_USE_THE_NETWORK = {
    *("socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto", "socket.getaddrinfo"),
    *("socket.gethostbyaddr", "socket.gethostbyname", "socket.getnameinfo", "syslog.syslog"),
}
_START_A_PROCESS = {
    *("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"),
    "subprocess.Popen",
}
_ALWAYS_REFUSED = {
    **dict.fromkeys(_USE_THE_NETWORK, "use the network"),
    **dict.fromkeys(_START_A_PROCESS, "start a process"),
    **dict.fromkeys(("os.kill", "os.killpg"), "signal a process"),
}


class EffectRefused(Exception):
    """The message completes "It tried to ...", as in "write /var/log/job.log"."""


class _Interruption(BaseException):
    """Passes through the `except Exception` of code that retries."""


@dataclass(eq=False)
class _EffectGuard:
    scratch: Path | None
    refused: str | None = None

    def effect_of(self, event: str, arguments: tuple[Any, ...]) -> str | None:
        if event in _ALWAYS_REFUSED:
            return _ALWAYS_REFUSED[event]
        for written in _written_paths(event, arguments):
            if isinstance(written, int):
                continue  # a file that is open already
            path = Path(os.fsdecode(written)).resolve()
            is_scratch = self.scratch is not None and path.is_relative_to(self.scratch)
            if not is_scratch and path != Path(os.devnull):
                return f"write {path}"
        return None


_guards: list[_EffectGuard] = []
_has_hook = False


@contextmanager
def refusing_effects(scratch: Path | None = None) -> Iterator[None]:
    """Stop the block before it writes outside `scratch`, uses the network or starts a process.

    Raises EffectRefused then, even if the block catches the interruption and goes on.
    """
    _add_hook()
    guard = _EffectGuard(scratch.resolve() if scratch else None)
    _guards.append(guard)
    # An import would write its bytecode.
    skipped_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        _guards.remove(guard)
        sys.dont_write_bytecode = skipped_bytecode
        if guard.refused:
            raise EffectRefused(guard.refused) from None


def _add_hook() -> None:
    """Once, since Python cannot remove a hook."""
    global _has_hook
    if not _has_hook:
        sys.addaudithook(_audit)
        _has_hook = True


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    for guard in _guards:
        if effect := guard.effect_of(event, arguments):
            guard.refused = guard.refused or effect
            raise _Interruption


def _written_paths(event: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if event == "open":
        path, _, flags = arguments
        return (path,) if flags & _WRITING else ()
    if event == "sqlite3.connect":
        database = os.fsdecode(arguments[0])
        return () if database == ":memory:" or "mode=ro" in database else (database,)
    if event in _CHANGE_TWO_PATHS:
        return arguments[:2]
    return arguments[:1] if event in _CHANGE_ONE_PATH else ()
