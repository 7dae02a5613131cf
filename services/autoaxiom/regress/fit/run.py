"""A fit from start to end: hold rows out, gather formulas, choose among them on every row, and report."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from autoaxiom.regress.fit.data import Data, select
from autoaxiom.regress.fit.job import Job, prepare
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.result import Fit
from autoaxiom.regress.problem import Budget, Mask, Watch
from autoaxiom.regress.tables import Table

MIN_ROWS_TO_HOLD_OUT = 20


def fit_table(table: Table, options: FitOptions | None = None, watch: Watch | None = None) -> Fit:
    options = options or FitOptions()
    return fit_data(select(table, options), options, watch)


def check_fit(table: Table, options: FitOptions) -> None:
    """Raise the InputError that `fit_table` would, without searching."""
    for data in select(table, options):
        prepare(data, options)


def fit_data(targets: Sequence[Data], options: FitOptions, watch: Watch | None = None) -> Fit:
    """The first target's fit, which holds the others. Each has the evaluations, and a share of the time."""
    seconds = options.time_limit and options.time_limit / len(targets)
    budget = Budget(options.evaluations, seconds, watch=watch)
    jobs = [prepare(data, options) for data in targets]
    # Most candidates are undefined somewhere. That is found from their values, not from warnings.
    with np.errstate(all="ignore"):
        first, *others = (_fit(job, budget) for job in jobs)
    return first.model_copy(update={"others": others})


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


def _fit(job: Job, budget: Budget) -> Fit:
    from autoaxiom.regress.fit.reporting.report import report
    from autoaxiom.regress.fit.sources import Sources

    started, held = time.perf_counter(), _held_out(job)
    sources = Sources(job, budget)
    choice, start = sources.choice(held)
    if job.options.holdout and len(held) < MIN_ROWS_TO_HOLD_OUT and not (job.model or job.labels):
        note = f"with fewer than {MIN_ROWS_TO_HOLD_OUT} rows none is held out, so nothing checks the fit"
        job = job._replace(data=replace(job.data, notes=(*job.data.notes, note)))
    return report(job, choice, start, held, sources.meter, started)


def _held_out(job: Job) -> Mask:
    """Never a row at the end of a column's range, where the search would have to guess."""
    task, rows = job.task, len(job.task.y)
    held = np.zeros(rows, bool)
    if rows >= MIN_ROWS_TO_HOLD_OUT and not (job.model or job.labels):
        order = np.random.default_rng(job.options.seed).permutation(rows)
        inner = order[~np.isin(order, [task.x.argmin(axis=0), task.x.argmax(axis=0)])]
        held[inner[: math.ceil(job.options.holdout * rows)]] = True
    return held
