"""The shuffle that a step's fused maps should leave, judged before they start."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from ...model.chunk import Chunk
from ...model.size_models.formulas import Heaps
from ...model.topology import Topology
from ...planners.keyed.shuffle import Shuffle
from ...runtime.ids import chunk_id
from .eligibility import compresses_shuffle, reducer_count
from .fusing import FusedJob
from .observed import hadoop_shuffle
from .sample import ExpectedOutput, MapSample


@dataclass(frozen=True)
class Forecast:
    topology: Topology
    fusion: FusedJob
    sample: MapSample | None
    jobconf: Mapping[str, str]
    slice_size: float

    @property
    def compression(self) -> float:
        return self.sample.compression if self.sample and compresses_shuffle(self.jobconf) else 1.0

    @property
    def size(self) -> float | None:
        """Of all the tasks' outputs."""
        return sum(output.size for output in self._outputs) if self.sample else None

    @property
    def _outputs(self) -> list[ExpectedOutput]:
        """Without a sample, each is taken to be as long as its task's input."""
        lengths = [task.length for task in self.fusion.tasks]
        if self.sample is None:
            return [ExpectedOutput(length, exponent=1) for length in lengths]
        return [self.sample.output_of(length) for length in lengths]

    def shuffle(self, total: float | None = None) -> Shuffle | None:
        """Of the outputs on the topology's hosts, if any. `total` is their size, once known."""
        sample, outputs = self.sample, self._outputs
        scale = 1 if total is None else total / max(sum(output.size for output in outputs), 1)
        chunks = [
            Chunk(chunk_id(number), host, output.size * scale)
            for number, (task, output) in enumerate(zip(self.fusion.tasks, outputs, strict=True))
            if (host := self.topology.find_host(task.host))
        ]
        if not chunks:
            return None
        return hadoop_shuffle(
            self.topology,
            chunks,
            Heaps(fmean(output.exponent for output in outputs)),
            reducer_count(self.jobconf),
            sample.line_size if sample else 0,
            self.slice_size,
            self.compression,
        )
