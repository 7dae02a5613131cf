"""A fit from start to end: hold rows out, gather formulas, choose among them on every row, and report."""

from __future__ import annotations

import math
import pickle
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from autoaxiom.plans import Plan, Sealed, carry_out, seal
from autoaxiom.processes import Processes
from autoaxiom.regress.fit.data import Data, select
from autoaxiom.regress.fit.job import Job, prepare
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.result import Fit
from autoaxiom.regress.problem import Budget, Mask, Watch
from autoaxiom.regress.tables import Table

if TYPE_CHECKING:
    from autoaxiom.regress.fit.sources import Gathered

MIN_ROWS_TO_HOLD_OUT = 20


def fit_table(
    table: Table,
    options: FitOptions | None = None,
    watch: Watch | None = None,
    runner: Processes | None = None,
) -> Fit:
    options = options or FitOptions()
    return fit_data(select(table, options), options, watch, runner)


def processes_for(options: FitOptions, workers: int | None) -> Processes:
    """Only the default method's search for a whole formula is long enough to start others for."""
    is_searched = options.method == "full" and options.model is None
    return Processes(workers if is_searched else 1, _warm_up)


def _warm_up() -> None:
    from autoaxiom.regress.search import load_kernels

    load_kernels()


def check_fit(table: Table, options: FitOptions) -> None:
    """Raise the InputError that `fit_table` would, without searching."""
    for data in select(table, options):
        prepare(data, options)


def fit_data(
    targets: Sequence[Data], options: FitOptions, watch: Watch | None = None, runner: Processes | None = None
) -> Fit:
    """The first target's fit, which holds the others. Each has the evaluations, and a share of the time."""
    budget = replace(_budget(options, len(targets)), watch=watch, runner=runner)
    jobs = [prepare(data, options) for data in targets]
    # Most candidates are undefined somewhere. That is found from their values, not from warnings.
    # A product that BLAS splits among threads is rounded differently, so it gets one, as in a worker.
    with np.errstate(all="ignore"), threadpool_limits(1):
        first, *others = (_reported(job, carry_out(_gathering(job, budget), runner)) for job in jobs)
    return first.model_copy(update={"others": others})


def begin_fit(table: Table, options: FitOptions, target: int) -> tuple[Sealed, int]:
    """For a controller: the search for one target, and the number of targets."""
    targets = select(table, options)
    with np.errstate(all="ignore"):
        plan = _gathering(prepare(targets[target], options), _budget(options, len(targets)))
        return seal(plan), len(targets)


def end_fit(table: Table, options: FitOptions, target: int, result: bytes) -> dict[str, Any]:
    """That target's fit, from the result of its search."""
    with np.errstate(all="ignore"):
        fit = _reported(prepare(select(table, options)[target], options), pickle.loads(result))
    return fit.model_dump(mode="json")


@contextmanager
def stopped_by_signal(watch: Watch) -> Iterator[None]:
    """Within, the first Ctrl-C or SIGTERM only ends the search. A second does what it did before."""
    ours = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    caught = [number for number in ours if signal.getsignal(number) is signal.default_int_handler]

    def restore() -> None:
        for number in caught:
            signal.signal(number, signal.default_int_handler)

    def stop(*_: object) -> None:
        watch.stopped = True
        restore()

    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()


def _budget(options: FitOptions, targets: int) -> Budget:
    return Budget(options.evaluations, options.time_limit and options.time_limit / targets)


def _gathering(job: Job, budget: Budget) -> Plan[Gathered]:
    from autoaxiom.regress.fit.sources import Sources

    return Sources(job, budget).gather(_held_out(job))


def _reported(job: Job, gathered: Gathered) -> Fit:
    from autoaxiom.regress.fit.reporting.report import report
    from autoaxiom.regress.fit.sources import choice_among

    choice, held = choice_among(gathered, job), _held_out(job)
    if job.options.holdout and len(held) < MIN_ROWS_TO_HOLD_OUT and not (job.model or job.labels):
        note = f"with fewer than {MIN_ROWS_TO_HOLD_OUT} rows none is held out, so nothing checks the fit"
        job = job._replace(data=replace(job.data, notes=(*job.data.notes, note)))
    return report(job, choice, gathered.start, held, gathered.meter, gathered.started)


def _held_out(job: Job) -> Mask:
    """Never a row at the end of a column's range, where the search would have to guess."""
    task, rows = job.task, len(job.task.y)
    held = np.zeros(rows, bool)
    if rows >= MIN_ROWS_TO_HOLD_OUT and not (job.model or job.labels):
        order = np.random.default_rng(job.options.seed).permutation(rows)
        inner = order[~np.isin(order, [task.x.argmin(axis=0), task.x.argmax(axis=0)])]
        held[inner[: math.ceil(job.options.holdout * rows)]] = True
    return held
