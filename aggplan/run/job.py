"""What `aggplan run` hands to an engine, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..model.chunk import Chunk
from ..model.plan import Plan
from ..model.progress import Progress, no_progress
from ..model.size_models.fitting import model_from_samples, model_of_plan
from ..model.topology import Topology
from ..model.units import rounded
from ..network.evaluator import check_reach
from ..planners.api import PlanKeywords, plan
from ..runtime.aggregations.protocol import Aggregation, Sample
from ..runtime.ids import chunk_id
from ..runtime.inputs.splits import Split
from ..runtime.inputs.text import Notify
from .record import RunRecord


def spread_over(hosts: Sequence[str], maps: int) -> list[str]:
    """A host for each map: the hosts in turn, or evenly spaced if there are more of them."""
    gap = max(len(hosts) // max(maps, 1), 1)
    return [hosts[number * gap % len(hosts)] for number in range(maps)]


class SparkInput(NamedTuple):
    """Input that is left to Spark to find and read, such as `hdfs:///logs`."""

    paths: Sequence[str]
    column: str | None
    """The column of scores, or None for text."""
    notify: Notify


class Outcome(NamedTuple):
    result: Any
    """The last partial result."""
    record: RunRecord


@dataclass(frozen=True)
class Job:
    """An aggregation over some input. Each engine has `run(job) -> Outcome`."""

    aggregation: Aggregation[Any]
    splits: Sequence[Split]
    topology: Topology
    plan_options: PlanKeywords = field(default_factory=PlanKeywords)
    """Keyword arguments of `aggplan.plan` that the user chose."""
    progress: Progress = no_progress
    spark_input: SparkInput | None = None
    """For the Spark engine, in place of `splits`."""

    @cached_property
    def simulated_hosts(self) -> list[str]:
        """Where each map is taken to run when there is no cluster."""
        return spread_over(self.topology.hosts, len(self.splits))

    def plan(
        self,
        chunks: Sequence[Chunk],
        samples: Mapping[str, Sample],
        defaults: PlanKeywords | None = None,
    ) -> Plan:
        """Plan the merges of measured map outputs. The user's options win over `defaults`."""
        fitted = PlanKeywords(size_model=model_from_samples(chunks, samples))
        return plan(self.topology, chunks, **(fitted | (defaults or {}) | self.plan_options))

    def cost_would_save(self, ran: Plan) -> float:
        """The dollars between the plans for time and for cost, under the sizes of a run."""
        options = self.plan_options | PlanKeywords(root=ran.root, size_model=model_of_plan(ran))
        soonest, cheapest = (
            rounded(plan(ran.topology, ran.chunks, **(options | PlanKeywords(objective=aim))).cost)
            for aim in ("time", "cost")
        )
        return soonest - cheapest

    def check_options(self) -> None:
        """Refuse wrong options and hosts that cannot reach the root, before any work is done."""
        root = self.plan([], {}).root
        hosts = self.simulated_hosts
        check_reach(
            self.topology, root, [Chunk(chunk_id(n), host, 0) for n, host in enumerate(hosts)]
        )
