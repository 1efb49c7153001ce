"""What planning adds to every runner: the options, the topology, and a report of each step."""

from typing import TYPE_CHECKING

from mrjob.job import MRJob

from ...formats import read_plan
from ...model.plan import Plan
from ...model.topology import Topology
from ...model.topology.additions import with_subnet_hosts
from ...run.record import RunRecord
from ..options import PlanningOptions
from ..step.planner import StepPlanner
from ..step.report import StepReport, log

if TYPE_CHECKING:
    from mrjob.runner import MRJobRunner as Runner
else:
    Runner = object


class PlanningRunner(Runner):
    _simulates_hosts = False

    def plan_with(self, options: PlanningOptions, job_class: type[MRJob]) -> None:
        """Called once, before the runner runs."""
        self._planning = options
        self._job_class = job_class
        self._topology: Topology | None = options.topology
        self._saved_plan: Plan | None = None
        self._reports = [
            StepReport(step_num + 1, self._simulates_hosts) for step_num in range(self._num_steps())
        ]

    @property
    def _records(self) -> list[RunRecord]:
        return [report.record() for report in self._reports]

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._planning.write_files(self._records)

    def _use_topology(self, topology: Topology) -> None:
        self._topology = topology
        for note in topology.notes:
            log.info("aggplan: %s: %s", topology.name, note)
        if self._planning.plan_file is not None:
            self._saved_plan = read_plan(self._planning.plan_file, topology)
            self._topology = with_subnet_hosts(topology, self._saved_plan.topology.hosts)

    def _step_planner(self, step_num: int) -> StepPlanner:
        assert self._topology is not None
        report = self._reports[step_num]
        return StepPlanner(self._planning, self._topology, self._saved_plan, report)
