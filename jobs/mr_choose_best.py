"""Choose-best on mrjob: python mr_choose_best.py FILE... --column NAME [--agg-topology T]"""

from collections.abc import Iterable, Iterator

from mrjob.job import MRJob
from mrjob.protocol import PickleProtocol, RawValueProtocol
from mrjob.runner import MRJobRunner

from aggplan.aggregations import ChooseBest, Ranking, input_files, split_tables
from aggplan.mrjob import PlannedCombiners


class MRChooseBest(PlannedCombiners, MRJob):
    INTERNAL_PROTOCOL = PickleProtocol
    OUTPUT_PROTOCOL = RawValueProtocol

    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg("--column", required=True, help="the column that holds the scores")
        self.add_passthru_arg("--by", action="append", help="a column to group by")
        self.add_passthru_arg("--lowest", action="store_true", help="the lowest score is the best")
        self.add_passthru_arg("--skip-unscored", action="store_true")
        self.add_passthru_arg("--raw-cells", action="store_true", help="write =A1, not '=A1")

    def make_runner(self) -> MRJobRunner:
        # mrjob would read a folder's hidden files too.
        self.options.args = input_files(self.options.args, refuse_folder_columns=True)
        return super().make_runner()

    @property
    def best(self) -> ChooseBest:
        options = self.options
        return ChooseBest(
            options.column,
            options.skip_unscored,
            by=options.by,
            lowest=options.lowest,
            raw_cells=options.raw_cells,
        )

    # A task takes a whole file, since only its first line names the columns.
    def mapper_raw(self, path: str, uri: str) -> Iterator[tuple[None, Ranking]]:
        for split in split_tables([path], 1, self.options.column, self.notify):
            yield None, self.best.map(split)

    def combiner(self, _: None, rankings: Iterable[Ranking]) -> Iterator[tuple[None, Ranking]]:
        yield None, self.best.merge(rankings)

    def reducer(self, _: None, rankings: Iterable[Ranking]) -> Iterator[tuple[None, str]]:
        result = self.best.merge(rankings)
        for line in self.best.lines(result):
            yield None, line
        for notice in self.best.notices(result):
            self.notify(notice)

    def notify(self, notice: str) -> None:
        self.stderr.write(f"{notice}\n".encode())


if __name__ == "__main__":
    MRChooseBest.run()
