"""Choose-best on mrjob: python mr_choose_best.py FILE... --column NAME [--agg-topology T]"""

from collections.abc import Iterable, Iterator

from mrjob.job import MRJob
from mrjob.protocol import PickleProtocol, RawValueProtocol

from aggplan.aggregations import ChooseBest, Ranking, split_tables
from aggplan.mrjob import PlannedCombiners


class MRChooseBest(PlannedCombiners, MRJob):
    INTERNAL_PROTOCOL = PickleProtocol
    OUTPUT_PROTOCOL = RawValueProtocol

    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg("--column", required=True, help="the column that holds the scores")

    @property
    def best(self) -> ChooseBest:
        return ChooseBest(self.options.column)

    # A task takes a whole file, since only its first line names the columns.
    def mapper_raw(self, path: str, uri: str) -> Iterator[tuple[None, Ranking]]:
        for split in split_tables([path], 1, self.options.column):
            yield None, self.best.map(split)

    def combiner(self, _: None, rankings: Iterable[Ranking]) -> Iterator[tuple[None, Ranking]]:
        yield None, self.best.merge(rankings)

    def reducer(self, _: None, rankings: Iterable[Ranking]) -> Iterator[tuple[None, str]]:
        for line in self.best.lines(self.best.merge(rankings)):
            yield None, line


if __name__ == "__main__":
    MRChooseBest.run()
