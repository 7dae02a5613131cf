"""Rows under one model of their errors, and the description length of a formula on them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.plans import Batch
from autoaxiom.regress import short_numbers
from autoaxiom.regress.choice.noise import normalised, price_share, rounding_loss
from autoaxiom.regress.problem import Floats, Meter
from autoaxiom.regress.search.forms.form import GROUP, Sum, complexity, is_settled, places, tidy
from autoaxiom.regress.search.forms.program import Program

SEARCH_ROWS = 160  # an evaluation is on this many, so a fit to more rows counts as several
NATS_PER_PART = 2.5  # to write down one unit of `complexity`

# Work in bulk counts for less than a fit does. This many terms make one evaluation, when they are:
COMPUTED_TERMS = 4  # computed on the rows
SELECTED_TERMS = 8  # selected among
SCORED_TERMS = 50  # scored by one matrix product
FULL_ITERATIONS = 60  # enough for a fit that is worth finishing
_FULL_TOLERANCE = 1e-6  # of the loss: a small fraction of a nat


class Candidate(NamedTuple):
    """`length` is in nats: the formula, its constants, and the rows given the formula."""

    form: Sum
    loss: float
    level: int
    free: int
    length: float


def undefined(form: Sum) -> Candidate:
    return Candidate(form, math.inf, 0, 0, math.inf)


class Sample:
    """`x` has a row for each column. `w` multiplies the errors, and makes the target's RMS 1."""

    def __init__(self, x: Floats, y: Floats, w: Floats, meter: Meter) -> None:
        self.x, self.y = np.ascontiguousarray(x), np.ascontiguousarray(y)
        self.meter, self.rows = meter, len(y)
        self.w, self.floor = normalised(w, y), rounding_loss(len(y))
        self.positive = [bool(values.min() > 0) for values in x]
        self.typical = [float(np.median(np.abs(values))) or 1.0 for values in x]
        self.mean = float(np.average(y, weights=(w / w.max()) ** 2))
        self.spread = max(float(np.sum((self.w * (y - self.mean)) ** 2)), self.floor)
        self.part_nats = NATS_PER_PART * price_share(self.rows)
        # With this term, lengths under different weights can be compared.
        self._log_weights = float(np.log(self.w).sum())

    def on(self, meter: Meter) -> Sample:
        other = copy(self)
        other.meter = meter
        return other

    def side_by_side(self, works: Sequence[Callable[[Sample], Any]]) -> Batch[list[Any]]:
        """Each as a task on these rows. What they spend is counted."""
        tasks = [partial(metered, work, self.on(self.meter.part(len(works)))) for work in works]
        return Batch(tasks, self.meter.counted)

    def program(self, form: Sum, snapped: bool = False) -> Program:
        return Program(form, self.x, self.typical, snapped)

    def fit(
        self,
        form: Sum,
        iterations: int = FULL_ITERATIONS,
        tolerance: float = _FULL_TOLERANCE,
        snapped: bool = False,
    ) -> Candidate:
        return self.fit_below(math.inf, form, iterations, tolerance, snapped) or undefined(form)

    def fit_below(
        self, bar: float, form: Sum, iterations: int, tolerance: float, snapped: bool = False
    ) -> Candidate | None:
        """None unless the loss gets below `bar`, which spares most candidates the cost of tidying."""
        program = self.program(form, snapped)
        loss = self._fitted(program, iterations, tolerance)
        return (
            self.candidate(tidy(program.with_values(program.values)), loss, snapped) if loss < bar else None
        )

    def fit_shorter(self, length: float, form: Sum, iterations: int, tolerance: float) -> Candidate | None:
        """None unless the description gets below `length`. Only then is the fit written into the form."""
        program = self.program(form)
        loss = self._fitted(program, iterations, tolerance)
        if not self.candidate(form, loss).length < length:
            return None
        fitted = self.candidate(tidy(program.with_values(program.values)), loss)
        return fitted if fitted.length < length else None

    def _fitted(self, program: Program, iterations: int, tolerance: float) -> float:
        loss, used = program.fit(self.y, self.w, iterations, tolerance)
        self.meter.spend(used * max(1, self.rows // SEARCH_ROWS))
        return loss

    def candidate(self, form: Sum, loss: float, snapped: bool = False) -> Candidate:
        free, written = count_numbers(form, snapped)
        if math.isnan(written):
            return undefined(form)
        parts = complexity(form)
        return Candidate(
            form, loss, round(parts), free, self.length(loss, free) + self.part_nats * parts + written
        )

    def length(self, loss: float, free: int) -> float:
        """The nats in the rows' errors and in `free` fitted constants."""
        errors = self.rows / 2 * math.log(max(loss, self.floor)) - self._log_weights
        return errors + free * self.precision(loss)

    def precision(self, loss: float) -> float:
        """The nats in a fitted constant: the closer the fit, the more digits it needs."""
        return 1 + math.log(self.rows * max(1.0, self.spread / max(loss, self.floor))) / 2


def metered(work: Callable[[Sample], Any], sample: Sample) -> tuple[Any, Meter]:
    return work(sample), sample.meter


def count_numbers(form: Sum, snapped: bool) -> tuple[int, float]:
    """How many constants are fitted, and the nats in those that are snapped: NaN if one is undefined."""
    free, written = 0, 0.0
    for _, part in places(form):
        for coefficient, factors in part:
            for number in (coefficient, *(f.power for f in factors if not is_settled(f.power))):
                if not math.isfinite(number):
                    return free, math.nan
                cost = short_numbers.cost(number) if snapped else None
                free, written = free + (cost is None), written + (cost or 0.0)
            if not snapped:
                free -= sum(factor.op == GROUP for factor in factors)  # a group's scale is redundant
    return free, written
