"""Files and folders, on this machine or at a URI such as s3://bucket/logs."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ...errors import InputError
from ...runtime.inputs.files import reading
from .compression import blocks_of

_PACKAGES = {
    "s3": "s3fs",
    "s3a": "s3fs",
    "gs": "gcsfs",
    "abfs": "adlfs",
    "abfss": "adlfs",
    "hdfs": "pyarrow",
    "file": "fsspec",
}
_SCHEME = re.compile(r"([a-z][a-z0-9]+)://")
_FETCHED_AT_ONCE = 4 << 20


class Entry(NamedTuple):
    location: str
    is_folder: bool = False
    size: int = 0

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).name

    @property
    def identity(self) -> str:
        """The same for every way to spell it."""
        if is_uri(self.location):
            return self.location.rstrip("/")
        return os.path.realpath(self.location)


def is_uri(location: str) -> bool:
    return bool(_SCHEME.match(location))


def entry_at(location: str) -> Entry | None:
    """None if there is no such file or folder."""
    if not is_uri(location):
        return _local_entry(location)
    with _file_system(location) as (system, path):
        try:
            return _remote_entry(location, system.info(path))
        except FileNotFoundError:
            return None


def entries_in(folder: str) -> list[Entry]:
    """In the order of their names."""
    if not is_uri(folder):
        with reading(folder):
            paths = map(str, sorted(Path(folder).iterdir()))
        return [_local_entry(path) or Entry(path) for path in paths]
    with _file_system(folder) as (system, path):
        found = {info["name"].strip("/"): info for info in system.ls(path, detail=True)}
    # An object store may list the marker of the folder itself.
    found.pop(path.strip("/"), None)
    return [
        _remote_entry(f"{folder.rstrip('/')}/{PurePosixPath(name).name}", info)
        for name, info in sorted(found.items())
    ]


def blocks_at(location: str) -> Iterator[bytes]:
    """The content of a file."""
    if not is_uri(location):
        with Path(location).open("rb") as file:
            yield from blocks_of(file)
        return
    with (
        _file_system(location) as (system, path),
        system.open(path, block_size=_FETCHED_AT_ONCE) as file,
    ):
        yield from iter(lambda: file.read(1 << 16), b"")


def _local_entry(location: str) -> Entry | None:
    try:
        status = Path(location).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):  # Whoever opens it will learn why.
        return Entry(location)
    return Entry(location, stat.S_ISDIR(status.st_mode), status.st_size)


def _remote_entry(location: str, info: dict[str, Any]) -> Entry:
    return Entry(location, info["type"] == "directory", info.get("size") or 0)


@contextmanager
def _file_system(uri: str) -> Iterator[tuple[Any, str]]:
    """fsspec's file system for a URI, and the path within it. It finds the user's credentials."""
    import fsspec

    scheme = uri.partition(":")[0]
    if scheme not in _PACKAGES:
        raise InputError(f"{uri}: aggplan cannot read {scheme}://. Use {', '.join(_PACKAGES)}.")
    try:
        yield fsspec.core.url_to_fs(uri)
    except ImportError:
        raise InputError(
            f"{uri}: reading {scheme}:// needs a package. Run: pip install {_PACKAGES[scheme]}"
        ) from None
    except FileNotFoundError:
        raise InputError(f"{uri}: there is no such file or folder. Check the path.") from None
    except Exception as error:  # Each store's library has errors of its own, with no common root.
        raise InputError(
            f"{uri} cannot be read: {str(error).rstrip('.')}. "
            "Check the address and your credentials."
        ) from None
