"""Running what the tables lack, and gathering them into a report."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import product

from autoaxiom.errors import InputError
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.reproduce.archive import Archive, Desk, Job
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections import Section, omissions
from autoaxiom_api.reproduce.tables import Report, Table, counted
from autoaxiom_api.views import FINISHED, Experiment

POLL_SECONDS = 0.1
# Few are queued at a time, so that an interrupted batch leaves no backlog for the next server to run.
SERVER_WIDTH = 8


class Batch:
    def __init__(self, desk: Desk, sections: Sequence[Section], protocol: Protocol) -> None:
        self._desk, self._sections, self._protocol = desk, sections, protocol
        self._archive = Archive(desk)
        self._tried: set[str] = set()

    def jobs(self) -> dict[str, Job]:
        """What the tables lack, as far as can be told: some jobs take their law from another's result."""
        self._archive.jobs.clear()
        self._tables(self._protocol)
        return {key: job for key, job in self._archive.jobs.items() if key not in self._tried}

    def run(self, controller: Controller | None, advance: Callable[[float, float, str], None]) -> list[str]:
        """Run every job once, and say what went wrong. Without a controller, the desk's server runs them."""
        ours: list[str] = []
        troubles: list[str] = []
        finished = 0.0
        with controller.running(only=ours) if controller else nullcontext():
            while waiting := deque(self.jobs().items()):
                total = finished + sum(seconds_left(job) for _, job in waiting)
                active: dict[str, Job] = {}
                while waiting or active:
                    while waiting and len(active) < (controller.workers + 1 if controller else SERVER_WIDTH):
                        key, job = waiting.popleft()
                        self._tried.add(key)
                        try:
                            ours.append(self._start(job))
                            active[ours[-1]] = job
                        except InputError as error:
                            self._archive.refusals[key] = f"its experiment was refused: {error}"
                            troubles.append(f"an experiment was refused: {error}")
                    time.sleep(POLL_SECONDS)
                    if controller:
                        controller.check()
                    under_way = 0.0
                    for experiment in map(self._desk.experiment, list(active)):
                        job = active[experiment.id]
                        if experiment.status not in FINISHED:
                            under_way += seconds_left(job) - seconds_left(job._replace(begun=experiment))
                            continue
                        finished += seconds_left(active.pop(experiment.id))
                        if experiment.status != "succeeded":
                            troubles.append(_trouble(experiment))
                    left = counted([len(waiting) + len(active)], "experiment")
                    advance(finished + under_way, total, f"{left} to go")
                self._archive.refresh()
        return troubles

    def report(self, *, fall_back: bool = False) -> Report:
        """With `fall_back`, a table that is mostly not run comes from fewer or quick runs that fill more."""
        tables = self._tables(self._protocol)
        counts = (None, *self._archive.study_runs())
        for quick, runs in product(sorted({self._protocol.quick, True}), counts) if fall_back else ():
            others = self._tables(self._protocol.model_copy(update={"quick": quick, "runs": runs}))
            tables = [
                other if table.measured < min(table.verdicts["not run"], other.measured) else table
                for table, other in zip(tables, others, strict=True)
            ]
        now = datetime.now(UTC).replace(microsecond=0)
        left_out = {name: why for table in tables for name, why in table.left_out.items()}
        left_out |= omissions(self._sections)
        return Report(
            created_at=now,
            version=version("autoaxiom"),
            protocol=self._protocol,
            tables=tables,
            left_out=left_out,
        )

    def _tables(self, protocol: Protocol) -> list[Table]:
        tables = [table for section in self._sections for table in section.build(self._archive, protocol)]
        return [table.model_copy(update={"quick": protocol.quick}) for table in tables]

    def _start(self, job: Job) -> str:
        if job.begun is None:
            # Written out, the usual cap in dollars would be refused for a model without prices.
            return self._desk.submit({name: v for name, v in job.spec.items() if name != "max_usd"}).id
        return self._desk.resume(job.begun.id).id if job.begun.status in FINISHED else job.begun.id


def seconds_left(job: Job) -> float:
    return job.seconds * (1 - job.begun.progress.done / job.begun.progress.total if job.begun else 1)


def _trouble(experiment: Experiment) -> str:
    what = f"the {experiment.kind} of {experiment.subject} ({experiment.id})"
    return f"{what} failed: {experiment.error}" if experiment.error else f"{what} was cancelled"
