"""Merging the outputs of several maps, if trials show that the step's result stays the same."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

from .combiner_trial import CombinerTrial
from .job_code import CannotTry
from .line_file import LineFile
from .line_sort import key_of
from .reducer_trial import KEYS_TO_REPEAT, ReducerTrial
from .trial import Task
from .trial_sample import sample_of


class MergedLines(NamedTuple):
    lines: Iterable[bytes]
    withheld: bool
    """Whether some keys stayed unmerged, because the trials could not judge the job on them."""


def merge_lines(lines: LineFile, combiner: Task, reducer: Task, sort_values: bool) -> MergedLines:
    """Combine sorted lines that have each been through the combiner.

    Raises CannotTry if the lines must stay as they are. Raises UnsoundMerge if the result would
    change: other merges may have missed that, so the reducers must then get no merged line at all.
    """
    sample = sample_of(lines)
    repeated = {key for key, values in sample.items() if len(values) > 1}
    if not repeated:
        return MergedLines(lines, withheld=False)
    reducer_trial = ReducerTrial(reducer, sort_values)
    combiner_trial = CombinerTrial(combiner, reducer_trial, sort_values)
    doubtful = combiner_trial.run(sample)
    if not (passed := repeated - doubtful):
        return MergedLines(lines, withheld=True)

    to_merge, to_keep = LineFile(), LineFile()
    for key, has_several, group in _by_key(lines):
        # Keys outside the sample may be like the doubtful ones.
        merges = key in passed if doubtful else has_several
        (to_merge if merges else to_keep).file.writelines(group)
    merged = LineFile(combiner(to_merge))

    reducer_trial.compare_among_others(to_merge, merged)
    fullest = heapq.nlargest(KEYS_TO_REPEAT, sorted(passed), key=lambda key: len(sample[key]))
    values = {key: sample[key] for key in fullest}
    reducer_trial.compare_repeated(values, combiner_trial.combine(values))
    if not reducer_trial.saw_output:
        raise CannotTry("Its reducer gave no output in a trial, so there was nothing to compare.")
    return MergedLines(chain(merged, to_keep), withheld=bool(doubtful))


def _by_key(lines: Iterable[bytes]) -> Iterator[tuple[bytes, bool, Iterable[bytes]]]:
    """Each key, whether it has several lines, and those lines."""
    for key, group in groupby(lines, key_of):
        first_two = list(islice(group, 2))
        yield key, len(first_two) > 1, chain(first_two, group)  # noqa: B031 (the rest of it)
