"""Jobs as people write them. As a script, this runs the one that $SAMPLE_JOB names."""

import os
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import fmean

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, PickleProtocol, RawProtocol
from mrjob.step import MRStep

from aggplan.mrjob import PlannedCombiners


class Words(PlannedCombiners, MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1


class Count(Words):
    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, sum(counts)


class CountsWhatArrives(Count):
    def reducer(self, word, counts):
        yield word, len(list(counts))


class AveragesSums(Count):
    def reducer(self, word, counts):
        yield word, fmean(counts)


class CountsArrivalsInACounter(Count):
    def reducer(self, word, counts):
        counts = list(counts)
        self.increment_counter("sample", "arrivals", len(counts))
        yield word, sum(counts)


class NeedsEveryMap(Count):
    """Neither a merge's own values nor repeats of them number exactly 13."""

    def reducer(self, word, counts):
        yield word, len(list(counts)) == 13


class KeepsFirstValues(Count):
    def combiner(self, word, counts):
        for count in islice(counts, 40):
            yield word, count


def note(text):
    with Path(os.environ["NOTES"]).open("a") as file:
        print(text, file=file)


class SortedRawCounts(Words):
    """Hadoop gives its combiner a tab after each value, and its reducer none."""

    SORT_VALUES = True
    INTERNAL_PROTOCOL = RawProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield word, "1"

    def combiner(self, word, counts):
        counts = list(counts)
        self.increment_counter("sample", "tabs", "".join(counts).count("\t"))
        yield word, str(sum(map(int, counts)))

    def reducer(self, word, counts):
        yield word, sum(int(count.replace("\t", "000")) for count in counts)


class MapperTakesNotes(SortedRawCounts):
    def mapper_init(self):
        note("map")


class CombinerTakesNotes(Count):
    def combiner_init(self):
        with suppress(Exception):
            note("combine")


class ReducerTakesNotes(Count):
    def reducer(self, word, counts):
        note(word)
        yield word, sum(counts)


class ReducerRemembers(Count):
    seen = []

    def reducer(self, word, counts):
        self.seen.append(word)
        yield word, sum(counts)


class TellsItsSplit(Count):
    """All maps use one name for a file of their own."""

    def mapper_init(self):
        Path("scratch").write_text(Path(jobconf_from_env("mapreduce.map.input.file")).name)
        self.increment_counter("sample", "maps")

    def mapper_final(self):
        yield Path("scratch").read_text(), 1
        yield f"map {jobconf_from_env('mapreduce.task.partition')}", 1


class StallsOnce(Count):
    """The first task with the input format $STALL_IN links $STALLED to its host, and waits.

    It does that as it starts, since a merge would refuse such an effect of the combiner.
    """

    def execute(self):
        link = Path(os.environ["STALLED"])
        input_format = jobconf_from_env("mapred.input.format.class", "")
        if input_format.endswith(os.environ["STALL_IN"]) and not link.is_symlink():
            with suppress(FileExistsError):
                link.symlink_to(os.environ["NM_HOST"])
                time.sleep(600)
        super().execute()


class FilteredStallsOnce(SortedRawCounts, StallsOnce):
    def mapper_pre_filter(self):
        return "grep duck"


class CombinerFoldsCase(Count):
    def combiner(self, word, counts):
        yield word.lower(), sum(counts)


class CombinerExtendsKeys(Count):
    def combiner(self, word, counts):
        yield f"{word}!", sum(counts)


class CombinerCountsValues(Count):
    def combiner(self, word, counts):
        yield word, len(list(counts))


class CombinerChangesType(Count):
    def combiner(self, word, counts):
        yield word, str(sum(counts))

    def reducer(self, word, counts):
        yield word, sum(map(int, counts))


class CombinerAddsATotal(Count):
    def combiner_init(self):
        self.total = 0

    def combiner(self, word, counts):
        self.total += (count := sum(counts))
        yield word, count

    def combiner_final(self):
        yield "(all)", self.total


class MeanOfMeans(PlannedCombiners, MRJob):
    def mapper(self, _, line):
        for place, word in enumerate(line.split()):
            yield word, place

    def reducer(self, word, places):
        yield word, fmean(places)

    combiner = reducer


class MeanOnYarnOnly(MeanOfMeans):
    def mapper_init(self):
        assert "NM_HOST" in os.environ, "this is no task node"


class MeanOfReadings(MeanOfMeans):
    def mapper(self, _, line):
        key, reading = line.split()
        yield key, float(reading)


class PickledMeanOfReadings(MeanOfReadings):
    INTERNAL_PROTOCOL = PickleProtocol


class SumOfReadings(MeanOfReadings):
    def reducer(self, key, readings):
        yield key, sum(readings)

    combiner = reducer


class WeightedMean(PlannedCombiners, MRJob):
    def mapper(self, _, line):
        for place, word in enumerate(line.split()):
            yield word, (place / 7, 1)

    def combiner(self, word, pairs):
        means, weights = zip(*pairs, strict=True)
        yield word, (fmean(means, weights), sum(weights))

    def reducer(self, word, pairs):
        yield word, round(fmean(*zip(*pairs, strict=True)), 8)


class CountsMaps(Count):
    def combiner(self, word, counts):
        yield word, 1


class Distinct(PlannedCombiners, MRJob):
    def mapper(self, _, line):
        for word in line.split():
            yield word, None

    def reducer(self, word, nothing):
        yield word, None

    combiner = reducer


class Latest(MeanOfMeans):
    def reducer(self, word, places):
        yield word, max(places)

    combiner = reducer


class CombinerRejectsTotals(Count):
    """Sound on any one value, so only a real merge shows its fault."""

    def combiner(self, word, counts):
        counts = list(counts)
        if len(counts) > 1 and max(counts) > 1:
            raise ValueError("only ones")
        yield word, sum(counts)


class NoReducer(Words):
    def combiner(self, word, counts):
        yield word, sum(counts)


class NoCombiner(Words):
    def reducer(self, word, counts):
        yield word, sum(counts)


class OwnKeyFields(Count):
    JOBCONF = {"stream.num.map.output.key.fields": 2}


class BrokenReducer(Count):
    def reducer(self, word, counts):
        raise ZeroDivisionError("the job's own fault")


class SortedRawValues(PlannedCombiners, MRJob):
    SORT_VALUES = True
    INTERNAL_PROTOCOL = RawProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield str(len(word)), word

    def combiner(self, length, words):
        words = list(words)
        assert words == sorted(words)
        for word in dict.fromkeys(words):
            yield length, word

    def reducer(self, length, words):
        yield length, list(dict.fromkeys(words))


class Latin1Protocol:
    def read(self, line):
        key, value = line.split(b"\t")
        return key.decode("latin-1"), int(value)

    def write(self, key, value):
        return key.encode("latin-1") + b"\t%d" % value


class Latin1Keys(Count):
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = Latin1Protocol


class WholeFiles(PlannedCombiners, MRJob):
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol

    def mapper_raw(self, path, uri):
        for word, count in Counter(Path(path).read_bytes().split()).items():
            yield word, b"%d" % count

    def reducer(self, word, counts):
        yield word, b"%d" % sum(map(int, counts))

    combiner = reducer


class CombinerIsACommand(Words):
    def steps(self):
        return [MRStep(mapper=self.mapper, combiner_cmd="uniq", reducer_cmd="uniq")]


class MapperIsACommand(PlannedCombiners, MRJob):
    def steps(self):
        words = """awk '{ for (n = 1; n <= NF; n++) print $n "\\t" 1 }'"""
        return [MRStep(mapper_cmd=words, combiner=self.add_up, reducer=self.add_up)]

    def pick_protocols(self, step_num, step_type):
        return RawProtocol().read, RawProtocol().write

    def add_up(self, word, counts):
        yield word, str(sum(map(int, counts)))


class Everything(PlannedCombiners, MRJob):
    """Two steps, with arguments, settings, counters, sorted values, and init and final methods."""

    SORT_VALUES = True
    JOBCONF = {"sample.weight": 3, "mapreduce.job.reduces": 2}

    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--stop-words")
        self.add_passthru_arg("--longest", type=int)
        self.add_passthru_arg("--stock-last", action="store_true")

    def steps(self):
        first = MRStep(
            mapper_init=self.start_map,
            mapper=self.find,
            mapper_final=self.finish_map,
            combiner_init=self.start,
            combiner=self.combine,
            reducer=self.add_up_sorted,
        )
        combiner = None if self.options.stock_last else self.combine
        second = MRStep(
            mapper=self.by_length, combiner=combiner, reducer=self.add_up, jobconf={"x": 1}
        )
        return [first, second]

    def start(self):
        self.stop_words = Path(self.options.stop_words).read_text().split()
        assert jobconf_from_env("mapreduce.job.reduces") == "2"

    def start_map(self):
        """All maps use one name for a file of their own."""
        self.start()
        self.lines = 0
        Path("scratch").write_text(Path(jobconf_from_env("mapreduce.map.input.file")).name)

    def find(self, _, line):
        self.lines += 1
        for word in line.lower().split():
            if word not in self.stop_words and len(word) <= self.options.longest:
                yield word, int(jobconf_from_env("sample.weight"))

    def finish_map(self):
        self.increment_counter("sample", "lines", self.lines)
        source = Path("scratch").read_text()
        yield source, self.lines
        yield f"map {jobconf_from_env('mapreduce.task.partition')}", 1
        if "NM_HOST" in os.environ and source == "text-0.txt":
            side_file = f"{jobconf_from_env('mapreduce.task.output.dir')}/_side"
            subprocess.run([os.environ["HADOOP"], "fs", "-put", "scratch", side_file], check=True)

    def combine(self, word, counts):
        count = sum(counts)
        self.increment_counter("sample", "combined", count)
        yield word, count

    def add_up_sorted(self, word, counts):
        counts = list(counts)
        assert counts == sorted(counts, key=str)
        return self.add_up(word, counts)

    def add_up(self, word, counts):
        self.increment_counter("sample", "keys")
        yield word, sum(counts)

    def by_length(self, word, count):
        yield word, count
        yield "é" * len(word), count


class StepsWithOwnSettings(Count):
    def steps(self):
        first = MRStep(mapper=self.mapper, combiner=self.combiner, reducer=self.reducer)
        return [first, MRStep(mapper=self.by_length, reducer=self.reducer, jobconf={"x": 1})]

    def by_length(self, word, count):
        yield len(word), count


if __name__ == "__main__":
    globals()[os.environ["SAMPLE_JOB"]].run()
