"""Running a recovery: its runs go out in batches, and each batch is stored as it ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from autoaxiom.papers.recovery import RecoveryOptions, RunRecord, RunSpec, planned, run, summarize
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.specs import options_of
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Run, every
from autoaxiom_workers.tasks import Receipt, each

# A task's round trip and its transaction take about 20 ms of CPU together.
BATCH_SECONDS = 0.5
# Bounds a batch whose runs turn out slower than the last of their problem.
MAX_BATCH = 50

Batch = dict[int, RunSpec]  # by number in the plan


def recover(execution: Execution, spec: RecoveryOptions) -> None:
    options, share = options_of(spec, RecoveryOptions), execution.share
    stored = {finished.number for finished in every(execution.store.runs, execution.id)}
    missing = (item for item in enumerate(planned(options), 1) if item[0] not in stored)
    todo = deque(islice(missing, MAX_BATCH))
    durations: dict[str, float] = {}
    out: dict[Future[Receipt], Batch] = {}
    while todo or out:
        # Enough are out to keep the workers busy while one is stored, and few enough to size the rest well.
        while todo and len(out) < 2 * share.pool.workers + 1:
            batch = next_batch(todo, durations)
            todo.extend(islice(missing, len(batch)))
            granted = len(batch) * (options.time_limit or 0)
            out[share.submit(each, (run, list(batch.values())), extra_seconds=granted)] = batch
        for future in wait(out, timeout=1, return_when=FIRST_COMPLETED).done:
            finished = []
            for number, (record, seconds) in zip(out.pop(future), share.collect(future), strict=True):
                durations[record.problem] = seconds
                finished.append(Run(number=number, **record.model_dump()))
            execution.lease.add_runs(finished, execution.cost())
    execution.lease.succeed(summarize(options, records(execution.store, execution.id)), execution.cost())


def records(store: Reader, experiment_id: str) -> list[RunRecord]:
    return [RunRecord(**row.model_dump(exclude={"number"})) for row in every(store.runs, experiment_id)]


def next_batch(todo: deque[tuple[int, RunSpec]], durations: Mapping[str, float]) -> Batch:
    """Take runs until they should last `BATCH_SECONDS`. One that has never been timed counts as long."""
    batch: Batch = {}
    expected = 0.0
    while todo and expected < BATCH_SECONDS and len(batch) < MAX_BATCH:
        number, spec = todo.popleft()
        batch[number] = spec
        expected += durations.get(spec.problem, BATCH_SECONDS)
    return batch
