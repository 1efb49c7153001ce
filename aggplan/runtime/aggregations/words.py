"""Word count. A word is a run of word characters, combining marks and apostrophes."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from ..inputs.splits import Split
from ..inputs.text import APOSTROPHES, INVISIBLE, JOINERS
from ..sketch import sketch_keys
from .protocol import Sample

_PLANES_WITH_MARKS = (range(0x300, 0x20000), range(0xE0100, 0xE01F0))
# The full pattern is slow to build, and tries each gap against every combining mark.
_ASCII_WORD = re.compile(r"[\w']+", re.ASCII)
_ASCII_GAPS_TO_SPACES = bytes(
    byte if byte >= 0x80 or re.match(r"[\w']", chr(byte)) else ord(" ") for byte in range(256)
)
_PLAIN_SPELLING = str.maketrans(dict.fromkeys(APOSTROPHES, "'") | dict.fromkeys(INVISIBLE))


def words(text: str) -> list[str]:
    """The words of a text, in lower case and in Unicode's composed form (NFC).

    Args:
        text: Any text. A word is a run of letters, digits, underscores and apostrophes.
            A curly apostrophe is part of a word only inside it, and is given as `'`.

    Example:
        >>> from aggplan.aggregations import words
        >>> words("Don't stop, don't!")
        ["don't", 'stop', "don't"]
    """
    return _words_in(_normalise(text))


class WordCount:
    """Counts how often each word occurs. A partial result is a `Counter` of words.

    Raises:
        InputError: From `map`, if the split's file can no longer be read.

    Example:
        >>> from pathlib import Path
        >>> from aggplan.aggregations import WordCount, split_files
        >>> _ = Path("text.txt").write_text("To be, or not to be")
        >>> job = WordCount()
        >>> job.merge(map(job.map, split_files(["text.txt"], 4))).most_common(2)
        [('to', 2), ('be', 2)]
    """

    def map(self, split: Split) -> Counter[str]:
        # Splitting bytes is several times as fast as the pattern, which sees each run once.
        runs: Counter[bytes] = Counter()
        for block in split.blocks():
            runs.update(_normalise(block).encode().translate(_ASCII_GAPS_TO_SPACES).split())
        counts: Counter[str] = Counter()
        for run, count in runs.items():
            text = run.decode()
            for word in (text,) if text.isascii() else _words_in(text):
                counts[word] = counts.get(word, 0) + count
        return counts

    def merge(self, partials: Iterable[Counter[str]]) -> Counter[str]:
        total: Counter[str] = Counter()
        for counts in partials:
            total.update(counts)
        return total

    def sample(self, partial: Counter[str]) -> Sample:
        return Sample(sketch=sketch_keys(partial))

    def lines(self, result: Counter[str]) -> Iterator[str]:
        for word in sorted(result, key=lambda word: (-result[word], word)):
            yield f"{word}\t{result[word]}"

    def notices(self, result: Counter[str]) -> list[str]:
        return []


def _words_in(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return [word.translate(_PLAIN_SPELLING) for word in _word_pattern().findall(text)]


def _normalise(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    characters = map(chr, chain(*_PLANES_WITH_MARKS))
    marks = "".join(char for char in characters if unicodedata.category(char)[0] == "M")
    letters = rf"[\w'{marks}]+"
    # At a word's edge, a curly apostrophe is a quotation mark.
    return re.compile(rf"{letters}(?:[{APOSTROPHES}{JOINERS}{INVISIBLE}]{letters})*")
