"""Word count, top-k and choose-best for your own programs. They need only the standard library."""

from .runtime.aggregations.ranking import ChooseBest, Ranking, TopK
from .runtime.aggregations.words import WordCount, words
from .runtime.inputs.paths import input_files
from .runtime.inputs.splits import split_files
from .runtime.inputs.table_splits import split_tables
from .runtime.inputs.text import decode_line

__all__ = [
    "ChooseBest",
    "Ranking",
    "TopK",
    "WordCount",
    "decode_line",
    "input_files",
    "split_files",
    "split_tables",
    "words",
]
