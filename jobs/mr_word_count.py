"""Word count on mrjob: python mr_word_count.py FILE... [-r hadoop] [--agg-topology T]"""

from collections.abc import Iterable, Iterator

from mrjob.job import MRJob
from mrjob.protocol import BytesValueProtocol, RawProtocol
from mrjob.runner import MRJobRunner

from aggplan.aggregations import decode_line, input_files, words
from aggplan.mrjob import PlannedCombiners


class MRWordCount(PlannedCombiners, MRJob):
    INPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol

    def make_runner(self) -> MRJobRunner:
        # mrjob would read a folder's hidden files too.
        self.options.args = input_files(self.options.args)
        return super().make_runner()

    def mapper(self, _: None, line: bytes) -> Iterator[tuple[str, str]]:
        for word in words(decode_line(line)):
            yield word, "1"

    def reducer(self, word: str, counts: Iterable[str]) -> Iterator[tuple[str, str]]:
        yield word, str(sum(map(int, counts)))

    combiner = reducer


if __name__ == "__main__":
    MRWordCount.run()
