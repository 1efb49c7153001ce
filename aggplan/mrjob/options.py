"""The `--agg-` options, checked before anything runs."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..formats import read_topology
from ..model.topology import Topology
from ..model.units import parse_size
from ..planners.goal import check_objective
from ..run.record import RunRecord

SPLIT_SIZE = "64MB"


@dataclass(frozen=True)
class PlanningOptions:
    topology: Topology | None
    objective: str = "time"
    plan_file: str | None = None
    split_size: float = math.inf
    save_to: Path | None = None
    record_to: Path | None = None

    @classmethod
    def parse(cls, options: Mapping[str, str]) -> "PlanningOptions":
        objective = options.get("objective", "time")
        check_objective(objective)
        if "plan" in options and "objective" in options:
            raise InputError(
                "a saved plan is followed as it is, whatever the objective. Drop --agg-objective."
            )
        try:
            split_size = parse_size(options.get("split-size", SPLIT_SIZE))
        except InputError as error:
            raise InputError(f"--agg-split-size: {error}") from None
        if not split_size:
            raise InputError(f"--agg-split-size must be above zero, as in {SPLIT_SIZE}.")
        return cls(
            save_to=_file_to_write(options, "save-plan"),
            record_to=_file_to_write(options, "record"),
            topology=read_topology(options["topology"]) if "topology" in options else None,
            objective=objective,
            plan_file=options.get("plan"),
            split_size=split_size,
        )

    @property
    def must_gain(self) -> bool:
        """Whether a step is planned only if it would finish sooner."""
        return self.objective == "time" and self.plan_file is None

    def write_files(self, records: Sequence[RunRecord]) -> None:
        plans = [record.plan for record in records if record.plan]
        if self.save_to and plans:
            self.save_to.write_text(json.dumps(plans[0].to_dict(), indent=1) + "\n")
        if self.record_to:
            lines = (json.dumps(record.to_dict()) + "\n" for record in records)
            self.record_to.write_text("".join(lines))


def _file_to_write(options: Mapping[str, str], name: str) -> Path | None:
    path = Path(options[name]).absolute() if name in options else None
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}. Give --agg-{name} another file.")
    return path
