"""`aggplan run --engine local`: map, measure, plan, and follow the plan.

Each simulated host is a folder. A transfer moves a file, and a merge reads only its own folder.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...errors import RunError
from ...model.chunk import Chunk
from ...model.merge import Merge
from ...model.plan import Plan
from ...runtime.ids import chunk_id
from ..job import Job, Outcome
from ..record import RunRecord
from .pool import RunAll, process_pool, usable_cores
from .tasks import map_task, merge_task, take


def run(job: Job) -> Outcome:
    workers = max(min(usable_cores(), len(job.splits)), 1)
    try:
        with TemporaryDirectory(prefix="aggplan-") as scratch, process_pool(workers) as run_all:
            return _Run(job, Path(scratch), run_all).outcome()
    except OSError as error:
        raise RunError(
            f"partial results could not be kept: {error}. Set TMPDIR to a folder with room."
        ) from error


class _Run:
    def __init__(self, job: Job, scratch: Path, run_all: RunAll) -> None:
        self._job, self._scratch, self._run_all = job, scratch, run_all

    def outcome(self) -> Outcome:
        plan = self._map_and_plan()
        started = time.perf_counter()
        merges = self._merge(plan)
        result = self._result(plan)
        seconds = time.perf_counter() - started
        return Outcome(
            result, RunRecord("local", plan, merges, simulated_hosts=True, seconds=seconds)
        )

    def _map_and_plan(self) -> Plan:
        job = self._job
        hosts = {chunk_id(number): host for number, host in enumerate(job.simulated_hosts)}
        calls = [
            (job.aggregation, split, name, self._folder(host))
            for split, (name, host) in zip(job.splits, hosts.items(), strict=True)
        ]
        chunks, samples = [], {}
        job.progress("map", 0, len(calls))
        for name, (size, sample) in zip(hosts, self._run_all(map_task, calls), strict=True):
            chunks.append(Chunk(name, hosts[name], size))
            samples[name] = sample
            job.progress("map", len(chunks), len(calls))
        return job.plan(chunks, samples)

    def _merge(self, plan: Plan) -> tuple[Merge, ...]:
        done: dict[str, Merge] = {}
        self._job.progress("merge", 0, len(plan.merges))
        for level in plan.schedule.levels:
            calls = []
            for merge in level:
                for name in merge.inputs:
                    self._transfer(name, plan.parts[name].host, merge.host)
                folder = self._folder(merge.host)
                calls.append((self._job.aggregation, merge.inputs, merge.id, folder))
            for merge, (inputs, size) in zip(level, self._run_all(merge_task, calls), strict=True):
                done[merge.id] = merge._replace(inputs=inputs, size=size)
                self._job.progress("merge", len(done), len(plan.merges))
        return tuple(done[merge.id] for merge in plan.merges)

    def _result(self, plan: Plan) -> Any:
        if plan.result is None:
            return self._job.aggregation.merge([])
        _, result = take(self._transfer(plan.result.id, plan.result.host, plan.root))
        return result

    def _transfer(self, name: str, source: str, target: str) -> Path:
        return (self._folder(source) / name).replace(self._folder(target) / name)

    def _folder(self, host: str) -> Path:
        folder = self._scratch / str(self._job.topology.index[host])
        folder.mkdir(exist_ok=True)
        return folder
