"""Word count, top-k and choose-best, for programs of your own. They need only Python."""

from .runtime.ranking import ChooseBest, Ranking, TopK
from .runtime.splits import split_files
from .runtime.table_splits import split_tables
from .runtime.words import WordCount, words

__all__ = ["ChooseBest", "Ranking", "TopK", "WordCount", "split_files", "split_tables", "words"]
