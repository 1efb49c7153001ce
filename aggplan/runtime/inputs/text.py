"""Finding a file's encoding, for every reader, and the characters that typesetting adds.

charset-normalizer is not used: Hadoop tasks run this with only the standard library, and it takes
some short UTF-8 and Windows-1252 files for other encodings.
"""

import codecs
import re
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO

from ...errors import InputError
from .files import BLOCK, HEAD
from .tables import MAX_FIELD

Notify = Callable[[str], None]

APOSTROPHES = "\u2018\u2019\u02bc\u00b4\uff07"
"""What editors and keyboards put for the ' inside a word."""
JOINERS = "\u200c\u200d"
"""Part of the spelling in Persian and in the scripts of India."""
INVISIBLE = "\u00ad\u2060"
"""The soft hyphen and the word joiner, which only steer line breaks."""

# UTF-32's mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_WESTERN = ("cp1252", "latin-1")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_LONGEST_WESTERN_RUN = 3
_RUNS_COMPARED = 100_000


def ignore(notice: str) -> None:
    """The `Notify` that tells no one."""


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, by the byte-order mark or by the zeros between Latin letters."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2], head[1::2]
    for encoding, low, high in (("utf-16-le", even, odd), ("utf-16-be", odd, even)):
        if high.count(0) > len(high) * 0.7 and 0 not in low and not _CONTROLS.search(low):
            return encoding
    return None


def find_encoding(file: IO[bytes], name: str, notify: Notify) -> str:
    """The one encoding that fits the whole file, so that all its splits are read alike."""
    file.seek(0)
    head = file.read(HEAD)
    if wide := wide_encoding(head):
        return wide
    if 0 in head or len(_CONTROLS.findall(head)) > max(len(head) // 20, 1):
        raise InputError(
            f"{name} is not text: it holds NUL or other control characters. "
            "Save it as UTF-8 text, plain or in gzip, bzip2, xz or zstd."
        )
    if _decodes(file, "utf-8"):
        return "utf-8"
    windows = _decodes(file, "cp1252")
    notify(f"{name} is not UTF-8: read as Latin-1{' (Windows-1252)' if windows else ''}.")
    return "cp1252" if windows else "latin-1"


def check_western(file: IO[bytes], encoding: str, name: str) -> None:
    """Refuse a file that is taken for Latin-1, where that would garble most of its letters."""
    if encoding not in _WESTERN:
        return
    file.seek(0)
    runs: Counter[bytes] = Counter()
    for block in iter(partial(file.read, BLOCK), b""):
        runs.update(_NOT_ASCII.findall(block))
        if runs.total() > _RUNS_COMPARED:
            break
    sizes = {run: len(run) * count for run, count in runs.items()}
    foreign = sum(size for run, size in sizes.items() if not _is_western(run))
    if 2 * foreign > sum(sizes.values()):
        raise InputError(
            f"{name} is neither UTF-8 nor Latin-1: it is damaged, or in another encoding. "
            "Convert it, as with: iconv -c -f ENCODING -t UTF-8"
        )


def decode_line(line: bytes) -> str:
    """The text of one line that mrjob or Hadoop has cut from a file.

    Args:
        line: UTF-8, Windows-1252 or Latin-1.

    Raises:
        InputError: The line is too long, or is from a file that mrjob cannot read as text.

    Example:
        >>> from aggplan.aggregations import decode_line
        >>> decode_line(b"caf\\xe9")
        'café'
    """
    if len(line) > MAX_FIELD:
        raise InputError(f"a line is longer than {MAX_FIELD // 10**6} MB, the limit. Shorten it.")
    if 0 in line:
        raise InputError(
            "a line holds NUL, so its file is UTF-16, binary, or compressed in a way that mrjob "
            "does not read. Save it as UTF-8 text, or use aggplan run."
        )
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return line.decode(encoding)
    return line.decode("latin-1")


def _is_western(run: bytes) -> bool:
    """Accented letters seldom stand side by side, and seldom spell UTF-8 by chance."""
    is_utf_8 = "\ufffd" not in run.decode(errors="replace")
    return not is_utf_8 and len(set(run)) <= _LONGEST_WESTERN_RUN


def _decodes(file: IO[bytes], encoding: str) -> bool:
    file.seek(0)
    try:
        deque(codecs.iterdecode(iter(partial(file.read, BLOCK), b""), encoding), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True
