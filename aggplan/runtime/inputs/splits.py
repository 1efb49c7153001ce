"""Input files, cut into pieces that map tasks read on their own."""

import codecs
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Self

from ...errors import InputError
from .files import BLOCK, HEAD, BlockStream, decompressor, open_bytes, reading
from .paths import PathLike, is_uri, local_files
from .tables import MAX_FIELD, bounded_lines
from .text import APOSTROPHES, INVISIBLE, JOINERS, Notify, check_western, find_encoding, ignore

MIN_SPLIT = 16_000
MAX_WORD = 16_000_000
PARQUET = "parquet"
"""The encoding of a Parquet file, which is not text."""
_PARQUET_START = re.compile(rb"PAR1[\x00-\x08\x15-\x19]")
_WINDOW = 4096
_BUFFER = 1 << 16
# Best first. None of these is part of a word, or changes how its neighbours are lower-cased.
_BYTE_GAPS = [re.compile(gap) for gap in (rb"\n", rb"[ \t,;|/()<>=\"-]", rb"\r(?=[^\n])")]
_NOT_WORD = re.compile(rf"[^\w'{APOSTROPHES}{JOINERS}{INVISIBLE}]")


@dataclass(frozen=True)
class Split:
    """A file, or a run of its bytes that starts and ends between words."""

    path: str
    encoding: str
    size: int
    """Its bytes on disk."""
    start: int = 0
    divisible: bool = False
    """Whether it can be read from an offset, as compressed and UTF-16 files cannot."""
    partition: tuple[str, ...] = ()
    """The folders such as `year=2024` between the input and the file."""

    def like(self, first: "Split") -> Self:
        """This split, giving output that is laid out as that of the input's first."""
        return self

    def blocks(self) -> Iterator[str]:
        """The text in blocks of about 1 MB that end between words."""
        held = ""
        with self.open() as file:
            while text := file.read(BLOCK):
                if (cut := _last_gap(text)) is not None:
                    yield held + text[:cut]
                    held = text[cut:]
                elif len(held := held + text) > MAX_WORD:
                    raise InputError(
                        f"{self.path} has a word of over {MAX_WORD // 10**6} MB, the limit for one "
                        f"word: {held[:40].strip()}... Check that the file is text."
                    )
        yield held

    def lines(self, first: int = 1) -> Iterator[str]:
        """The lines, numbered from `first` in the error for one that is too long."""
        with self.open() as text:
            is_short = self.divisible and self.size < MAX_FIELD
            yield from text if is_short else bounded_lines(text, self.path, first)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """The text, without a byte-order mark, and with "\\n" for every line end."""
        with self.open_bytes() as file, io.TextIOWrapper(file, self.encoding) as text:
            yield text

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        if self.divisible:
            with reading(self.path), Path(self.path).open("rb") as file:
                file.seek(self.start)
                yield io.BufferedReader(BlockStream(_next_bytes(file, self.size)), _BUFFER)
        else:
            with open_bytes(self.path) as content:
                content.seek(_mark_length(content.read(HEAD)))
                yield content


def whole_file(path: PathLike, notify: Notify = ignore) -> Split:
    """One split for all of a file."""
    name = os.fspath(path)
    if is_uri(name):
        raise InputError(
            f"{name} is not on this machine. Read it with aggplan run --engine spark, or copy it."
        )
    if Path(name).exists() and not (Path(name).is_file() or Path(name).is_dir()):
        raise InputError(f"{name} is a pipe or a device. Save the input to a file first.")
    with reading(name), Path(name).open("rb") as file:
        head, size = file.read(HEAD), file.seek(0, os.SEEK_END)
    if _PARQUET_START.match(head):
        return Split(str(Path(name).resolve()), PARQUET, size, divisible=True)
    with open_bytes(name) as content:
        encoding = find_encoding(content, name, notify)
        check_western(content, encoding, name)
    start = _mark_length(head)
    divisible = not decompressor(head) and not encoding.startswith(("utf-16", "utf-32"))
    return Split(str(Path(name).resolve()), encoding, size - start, start, divisible)


def split_files(paths: Iterable[PathLike], count: int, notify: Notify = ignore) -> list[Split]:
    r"""Cut text files between words, into splits of similar size for `WordCount.map`.

    Each file's encoding is found here, once, and its splits carry it to the tasks.

    Args:
        paths: Text files, plain or in gzip, bzip2, xz or zstd, or folders or patterns of them.
        count: About how many splits to make. Each file that is not empty makes at least one. A
            compressed, UTF-16 or UTF-32 file makes exactly one.
        notify: Called with the text of each notice, such as that a file is not UTF-8.

    Raises:
        InputError: A path is missing, has no files, is a pipe, or is not readable text.

    Example:
        >>> from pathlib import Path
        >>> from aggplan.aggregations import split_files
        >>> _ = Path("text.txt").write_bytes(b"some words\n" * 10_000)
        >>> [split.encoding for split in split_files(["text.txt"], 2)]
        ['utf-8', 'utf-8']
    """
    return [
        piece
        for file, pieces in splits_per_file(paths, count, notify)
        for piece in _cut(file, pieces)
    ]


def splits_per_file(
    paths: Iterable[PathLike], count: int, notify: Notify
) -> list[tuple[Split, int]]:
    """Each file that holds anything, and how many of `count` splits it should make."""
    notices: dict[str, None] = {}
    files = [
        replace(whole_file(file.path, notices.setdefault), partition=file.partition)
        for path in paths
        for file in local_files(path)
    ]
    for notice in notices:
        notify(notice)
    files = [file for file in files if file.encoding == PARQUET or not _is_empty(file)]
    total = sum(file.size for file in files)
    shares = (min(round(count * file.size / total), file.size // MIN_SPLIT) for file in files)
    return [
        (file, max(share, 1) if file.divisible else 1)
        for file, share in zip(files, shares, strict=True)
    ]


def _next_bytes(file: IO[bytes], count: int) -> Iterator[bytes]:
    while count:
        if not (block := file.read(min(count, _BUFFER))):
            raise EOFError
        count -= len(block)
        yield block


def _mark_length(head: bytes) -> int:
    return len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0


def _is_empty(split: Split) -> bool:
    with split.open() as file:
        return not file.read(1)


def _cut(whole: Split, pieces: int) -> list[Split]:
    if whole.encoding == PARQUET:
        raise InputError(f"{whole.path} is Parquet, not text. Export the column to count as text.")
    end = whole.start + whole.size
    offsets = {whole.start, end}
    with reading(whole.path), Path(whole.path).open("rb") as file:
        for piece in range(1, pieces):
            target = file.seek(whole.start + whole.size * piece // pieces)
            window = file.read(_WINDOW)
            if gap := next(filter(None, (pattern.search(window) for pattern in _BYTE_GAPS)), None):
                offsets.add(target + (gap.end() if gap[0] in b"\r\n" else gap.start()))
    return [replace(whole, start=a, size=b - a) for a, b in pairwise(sorted(offsets))]


def _last_gap(text: str) -> int | None:
    """The last place where a cut changes no word."""
    if (line_end := text.rfind("\n")) >= 0:
        return line_end + 1
    if (space := text.rfind(" ")) >= 0:
        return space
    for match in _NOT_WORD.finditer(text[::-1]):
        at = len(text) - match.end()
        # A sigma's lower case depends on the letters beyond the punctuation around it.
        near_sigma = "\u03a3" in text[max(at - 8, 0) : at + 8] or not 8 <= at < len(text) - 8
        if unicodedata.category(match[0])[0] != "M" and not near_sigma:
            return at
    return None
