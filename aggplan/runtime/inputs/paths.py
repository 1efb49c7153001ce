"""The files that a folder or a pattern stands for, chosen as Hadoop and Spark choose them."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from ...errors import InputError
from .files import reading

PathLike = str | os.PathLike[str]

_URI = re.compile(r"[a-z][a-z\d+.-]+:/", re.IGNORECASE)
_FILE_SCHEME = re.compile(r"^file:(//(localhost)?)?(?=/)", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[{]")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


class Listed(NamedTuple):
    """A file or folder of any file system."""

    path: str
    is_folder: bool = False
    size: int = 0
    partition: tuple[str, ...] = ()
    """The folders such as `year=2024` between the input and this one."""


Children = Callable[[str], Iterable[Listed]]


def input_files(paths: Iterable[PathLike], *, refuse_folder_columns: bool = False) -> list[str]:
    """Replace each folder and pattern with its files, except those such as `_SUCCESS` and `.crc`.

    Args:
        paths: Files, folders and patterns. One that is not on this machine is given back as it is.
        refuse_folder_columns: Whether to refuse a folder that holds others such as `year=2024`.
            A task that is given one file at a time would lose that column.

    Raises:
        InputError: A folder or pattern has no files, or a folder cannot be read.

    Example:
        >>> from pathlib import Path
        >>> from aggplan.aggregations import input_files
        >>> Path("out").mkdir()
        >>> for name in ("part-0", "_SUCCESS"):
        ...     Path("out", name).touch()
        >>> input_files(["out", "hdfs:///logs"])
        ['out/part-0', 'hdfs:///logs']
    """
    files = [file for path in paths for file in local_files(path)]
    for file in files:
        if refuse_folder_columns and file.partition:
            raise InputError(
                f"{file.path}: this job cannot read the column in the folder name "
                f'"{file.partition[0]}". Use aggplan run, or name the files to do without it.'
            )
    return [file.path for file in files]


def local_files(path: PathLike) -> list[Listed]:
    name = local_path(path)
    if os.path.lexists(name):
        return files_among([_listed(name)], name, _children)
    if is_uri(name) or not _WILDCARD.search(name):
        return [Listed(name)]
    found = {match for pattern in _choices(name) for match in glob.iglob(pattern, recursive=True)}  # noqa: PTH207
    return files_among(map(_listed, found), name, _children)


def files_among(matches: Iterable[Listed], pattern: str, children: Children) -> list[Listed]:
    """The files in and under what a path or pattern matched, each once and in order."""
    asked_for = [part for part in PurePath(pattern).parts if _is_hidden(part)]

    def is_wanted(part: str) -> bool:
        named = (part == name or fnmatchcase(part, name) for name in asked_for)
        return not _is_hidden(part) or any(named)

    files: dict[str, Listed] = {}
    for match in sorted(matches):
        if all(map(is_wanted, PurePath(match.path).parts)):
            for file in _walk(match, children):
                files.setdefault(file.path, file)
    if not files:
        raise InputError(
            f'{pattern}: there are no files to read. Check the path. Names that start with "." or '
            '"_" are skipped.'
        )
    return list(files.values())


def is_uri(path: str) -> bool:
    return bool(_URI.match(path)) and not os.path.lexists(path)


def local_path(path: PathLike) -> str:
    """The path that a `file:` URI or a quoted `~` stands for. Any other is left as it is."""
    if os.path.lexists(name := os.fspath(path)):
        return name
    if (bare := _FILE_SCHEME.sub("", name)) != name:
        return unquote(bare) if os.path.lexists(unquote(bare)) else bare
    return str(Path(name).expanduser()) if name.startswith("~/") else name


def _walk(entry: Listed, children: Children) -> Iterator[Listed]:
    if not entry.is_folder:
        yield entry
        return
    for child in sorted(children(entry.path)):
        name = PurePath(child.path).name
        if name in _TABLE_LOGS:
            raise InputError(
                f"{entry.path} is a {_TABLE_LOGS[name]} table, whose files also hold deleted rows. "
                "Export it as Parquet first."
            )
        if not _is_hidden(name):
            is_partition = child.is_folder and name.find("=") > 0
            partition = (*entry.partition, name) if is_partition else entry.partition
            yield from _walk(child._replace(partition=partition), children)


def _is_hidden(name: str) -> bool:
    is_marker = name.startswith("_") and "=" not in name
    return is_marker or name.startswith(".") or name.endswith("._COPYING_")


def _choices(pattern: str) -> list[str]:
    """`{a,b}.csv` is `a.csv` and `b.csv`."""
    if not (choice := _CHOICE.search(pattern)):
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [path for word in choice[1].split(",") for path in _choices(before + word + after)]


def _children(folder: str) -> list[Listed]:
    with reading(folder):
        paths = list(Path(folder).iterdir())
    # An editor's lock is a hidden link to nothing.
    return [Listed(str(path)) if _is_hidden(path.name) else _listed(str(path)) for path in paths]


def _listed(path: str) -> Listed:
    with reading(path):
        status = Path(path).stat()
    return Listed(path, stat.S_ISDIR(status.st_mode), status.st_size)
