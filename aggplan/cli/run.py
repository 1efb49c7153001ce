"""`aggplan run`."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, unknown_choice
from .options import (
    AlgorithmOption,
    LinkOptions,
    PlanOptions,
    ReportOption,
    TopologyOption,
    flag,
    refuse,
)
from .output import check_target, notify, progress_bars, write_report, write_whole

if TYPE_CHECKING:
    from ..run.job import Job, Outcome
    from ..runtime.aggregations.protocol import Aggregation

AGGREGATIONS = ("word-count", "top-k", "choose-best")
ENGINES = ("local", "mrjob", "spark")
RUNNERS = ("inline", "local")
_DEFAULT_K = 10
_MAPS_PER_HOST = 4
_MOST_MAPS = 128


@dataclass(frozen=True)
class RankingOptions:
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="top-k, choose-best: the column of scores.")
    ] = None
    k: Annotated[
        int | None,
        typer.Option("-k", metavar="N", help=f"top-k: how many records. By default, {_DEFAULT_K}."),
    ] = None
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Rank each group apart. Repeat for several columns."),
    ] = None
    lowest: Annotated[bool, flag("--lowest", help="The lowest score is the best.")] = False
    raw_cells: Annotated[
        bool, flag("--raw-cells", help="Write a cell such as =A1 as it is, with no ' before it.")
    ] = False
    skip_unscored: Annotated[
        bool, flag("--skip-unscored", help="Leave out records that have no score.")
    ] = False

    def aggregation(self, name: str) -> "Aggregation[Any]":
        from ..aggregations import ChooseBest, TopK, WordCount

        if name not in AGGREGATIONS:
            raise unknown_choice("aggregation", name, AGGREGATIONS)
        if name == "word-count":
            refuse("is not for word-count", vars(self) | {"by": self.by or None})
            return WordCount()
        if self.column is None:
            raise InputError(f"{name} needs the column of scores. Give --column NAME.")
        options: dict[str, Any] = {
            "by": self.by,
            "lowest": self.lowest,
            "raw_cells": self.raw_cells,
        }
        if name == "top-k":
            k = _DEFAULT_K if self.k is None else self.k
            return TopK(self.column, k, self.skip_unscored, **options)
        refuse("is for top-k", {"k": self.k})
        return ChooseBest(self.column, self.skip_unscored, **options)


@dataclass(frozen=True)
class EngineOptions:
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="What runs the job: local, mrjob or spark.")
    ] = "local"
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="spark: the master. By default, a local one.")
    ] = None
    runner: Annotated[
        str | None, typer.Option(metavar="NAME", help="mrjob: inline (the default) or local.")
    ] = None

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise unknown_choice("engine", self.engine, ENGINES)
        if self.runner not in (None, *RUNNERS):
            raise unknown_choice("runner", self.runner, RUNNERS)
        if self.engine != "spark":
            refuse("is for --engine spark", {"master": self.master})
        if self.engine != "mrjob":
            refuse("is for --engine mrjob", {"runner": self.runner})

    def run(self, job: "Job") -> "Outcome":
        if self.engine == "spark":
            from ..spark import engine as spark

            return spark.run(job, self.master)
        if self.engine == "mrjob":
            from ..mrjob import engine as mrjob

            return mrjob.run(job, self.runner or RUNNERS[0])
        from ..run.local import engine as local

        return local.run(job)


def run(
    aggregation: Annotated[
        str, typer.Argument(metavar="AGGREGATION", help="word-count, top-k or choose-best.")
    ],
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            help="Files, folders or quoted patterns: text, or for top-k and choose-best CSV, TSV, "
            "JSON Lines or Parquet. With --engine spark, also URIs such as hdfs:///logs.",
        ),
    ],
    *,
    topology: TopologyOption = None,
    engine: EngineOptions,
    ranking: RankingOptions,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the result to this file, once it is complete.",
        ),
    ] = None,
    report: ReportOption = None,
    algorithm: AlgorithmOption = None,
    planning: PlanOptions,
    links: LinkOptions,
) -> None:
    """Run a job with planned merges, and say what the plan saved."""
    from ..aggregations import input_files
    from ..formats import sample_topology
    from ..planners.comparison import beside_baseline
    from ..report.run_text import run_summary, saving_notes
    from ..run.job import Job, SparkInput
    from ..runtime.inputs.paths import is_uri
    from ..runtime.inputs.table_splits import split_input

    work = ranking.aggregation(aggregation)
    files = input_files(inputs)
    check_target(output, *files, topology, report)
    check_target(report, *files, topology)
    cluster = links.read(topology or sample_topology())
    if topology is None:
        notify("No --topology is given: using a built-in sample cluster, 3 racks of 4 hosts.")
    maps = min(_MAPS_PER_HOST * len(cluster.hosts), _MOST_MAPS)
    by_spark = engine.engine == "spark" and any(map(is_uri, inputs))
    spark_input = SparkInput(inputs, ranking.column, notify) if by_spark else None
    splits = () if by_spark else split_input(inputs, maps, ranking.column, notify)
    options = planning.keywords()
    if algorithm is not None:
        options["algorithm"] = algorithm
    with progress_bars() as progress:
        job = Job(work, splits, cluster, options, progress, spark_input)
        job.check_options()
        result, record = engine.run(job)

    texts, notices = work.lines(result), work.notices(result)
    if record.as_run.cost and planning.compares_cost(cluster, algorithm):
        notices += saving_notes(job.cost_would_save(record.as_run))
    lines = (f"{text}\n" for text in texts)
    if output is not None:
        write_whole(output, lines)
    comparison = beside_baseline(record.as_run)
    if report is not None:
        write_report(report, comparison, f"{aggregation} on {cluster.name}", record)
    try:
        if output is None:
            sys.stdout.writelines(lines)
            sys.stdout.flush()
    finally:
        # Also when the reader, such as head, has seen enough.
        print(run_summary(record, comparison), file=sys.stderr)
        notify(*notices)
