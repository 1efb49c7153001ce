"""Spark, EMR and Dataproc, whose steps are handed over before any map has run."""

import json

from mrjob.spark.runner import _emr_proof_steps_desc

from .planning import PlanningRunner


class RunsAsStock(PlanningRunner):
    def _run(self) -> None:
        for report in self._reports:
            report.runs_as_stock(
                f"Only -r hadoop, local and inline are planned, not -r {self.alias}."
            )
        super()._run()

    def _spark_script_args(self, step_num: int, last_step_num: int | None = None) -> list[str]:
        arguments = super()._spark_script_args(step_num, last_step_num)
        if "--steps-desc" in arguments:
            # mrjob describes only the steps to run, and then picks them out by their numbers in
            # the whole job. So it skips any step whose jobconf differs from the first one's.
            steps = _emr_proof_steps_desc(json.dumps(self._get_steps()))
            arguments[arguments.index("--steps-desc") + 1] = steps
        return arguments
