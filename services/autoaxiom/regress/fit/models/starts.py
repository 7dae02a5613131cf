"""Fitting a given form from many starts, since least squares only finds the nearest valley."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from itertools import combinations

import numpy as np

from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.language.template import slot
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import kinds_of_error, rounding_loss, weights_for
from autoaxiom.regress.choice.ranking import likeliest, sample_of
from autoaxiom.regress.constants import Fitted, Fitter
from autoaxiom.regress.problem import Bounds, Floats, Mask, Meter, Task

ROUNDS_WITHOUT_GUESSES, ROUNDS_WITH_GUESSES = 16, 3
_DRAWS, _FOLLOWED = 120, 6  # in each round: starts that are scored, and the best that are fitted
_ITERATIONS, _TOLERANCE = 150, 1e-8
_LINEAR_ITERATIONS = 3  # the first steps are damped
_DECADES = 0.7  # the deviation of a drawn size from the scale that it was drawn at
_NEGATIVE_SHARE = 0.25  # people mostly write a model so that its constants are positive
_PLACE_SHARE = 0.25  # of the draws are a place within a column's range, as a centre or a threshold is
_REDRAWN = 2.0  # constants, on average, when a start is made from an earlier fit
_SAME_LOSS = 1e-5  # a share: fits this close are one valley, or mirror images
_SETTLED = 3  # of the best fits


def from_many_starts(
    formula: Formula, task: Task, meter: Meter, random: np.random.Generator, rounds: int | None = None
) -> Formula | None:
    """Its values are guesses, or NaN. Of equally close fits, the nearest to the guesses is taken."""
    task, guess = sample_of(task), formula.values[0]
    if rounds is None:
        rounds = ROUNDS_WITHOUT_GUESSES if np.isnan(guess).any() else ROUNDS_WITH_GUESSES
    found = [_Starts(formula, task, kind, meter, random).best(rounds) for kind in kinds_of_error(task)]
    formulas = [formula.at(fitted.values[None]) for fitted in found if fitted.loss < math.inf]
    if len(formulas) > 1 and (best := likeliest(formulas, task)):
        return best.formula
    return next(iter(formulas), None)


class _Starts:
    def __init__(
        self, formula: Formula, task: Task, relative: bool, meter: Meter, random: np.random.Generator
    ) -> None:
        self.meter, self.random, self.guess = meter, random, formula.values[0]
        self.fitter = Fitter(formula.template, task.columns, task.y)
        self.fitter.w = weights_for(task, task.y, relative)
        unbounded = np.full(len(self.guess), np.inf)
        self.bounds = formula.bounds or Bounds(-unbounded, unbounded)
        self.linear = linear_slots(formula.template, len(self.guess))
        self.read = [task.columns[name] for name in symbols(formula.template) if name in task.columns]
        sizes = [size for x in self.read for size in (np.median(np.abs(x)), np.ptp(x) / 4) if size > 0]
        height = float(np.median(np.abs(task.y))) or 1.0
        self.scales = [1.0, 1.0, height, *(size**power for size in sizes for power in (1, 1, -1, -1, 2, -2))]

    def best(self, rounds: int) -> Fitted:
        first = np.clip(np.nan_to_num(self.guess, nan=1.0), *self.bounds)
        own = self.fitter.settle(first, self.bounds)
        fits = [own, self._fit(self._scored(first).values)]
        for number in range(rounds if len(first) else 0):
            if self.meter.exhausted:
                break
            leaders = sorted(fits, key=_loss)[:_FOLLOWED]
            parents = (
                self.guess,
                None,
                leaders[0].values,
                leaders[self.random.integers(len(leaders))].values,
            )
            scored = map(self._scored, self._drawn(parents[number % len(parents)]))
            fits += [self._fit(start.values) for start in sorted(scored, key=_loss)[:_FOLLOWED]]
        closest = sorted(self._equals(fits), key=self._distance)[:1] + sorted(fits, key=_loss)[:_SETTLED]
        settled = [
            self.fitter.settle(fit.values, self.bounds) for fit in closest if rounds and fit is not own
        ]
        return self._mirrored(min(self._equals([own, *fits[1:2], *settled]), key=self._distance))

    def _mirrored(self, fitted: Fitted) -> Fitted:
        """Where the model cannot tell, as with a width that it squares, the signs are those expected."""
        wrong = np.flatnonzero(fitted.values * np.where(self.guess < 0, -1, 1) < 0)
        for flipped in (*combinations(wrong, 1), *combinations(wrong, 2)):
            mirror = self.fitter.fit(
                np.where(np.isin(range(len(self.guess)), flipped), -1, 1) * fitted.values, 0
            )
            if self._is_within(mirror):
                fitted = min(self._equals([fitted, mirror]), key=self._distance)
        return fitted

    def _drawn(self, parent: Floats | None) -> Floats:
        """Near the guesses; or an earlier fit with a few constants drawn afresh; or all afresh."""
        random, shape = self.random, (_DRAWS, len(self.guess))
        scatter = 10 ** random.normal(0, _DECADES, shape)
        signs = np.where(random.random(shape) < _NEGATIVE_SHARE, -1.0, 1.0)
        fresh = random.choice(self.scales, shape) * scatter * signs
        if self.read:
            places = random.choice(np.concatenate(self.read), shape)
            fresh = np.where(random.random(shape) < _PLACE_SHARE, places, fresh)
        low, high = self.bounds
        within = np.where(np.isfinite(high - low), low + random.random(shape) * (high - low), np.nan)
        mirrored = np.where(fresh < low, low + np.abs(fresh), high - np.abs(fresh))
        fresh = np.where((fresh < low) | (fresh > high), np.where(np.isnan(within), mirrored, within), fresh)
        if parent is self.guess:
            fresh = np.where(np.isnan(parent), fresh, parent * scatter ** random.random((_DRAWS, 1)))
        elif parent is not None:
            kept = random.random(shape) > _REDRAWN / max(_REDRAWN + 1, int(np.count_nonzero(~self.linear)))
            fresh = np.where(kept, parent, fresh)
        starts: Floats = np.clip(fresh, low, high)
        return starts

    def _scored(self, start: Floats) -> Fitted:
        """With the constants that enter linearly solved for, which need no guess."""
        fitted = self.fitter.fit(start, _LINEAR_ITERATIONS, only=self.linear)
        self.meter.spend(fitted.evaluations)
        return fitted if self._is_within(fitted) else self.fitter.fit(np.clip(fitted.values, *self.bounds), 0)

    def _fit(self, start: Floats) -> Fitted:
        fitted = self.fitter.fit(start, _ITERATIONS, _TOLERANCE)
        self.meter.spend(fitted.evaluations)
        return fitted if self._is_within(fitted) else self.fitter.settle(start, self.bounds)

    def _is_within(self, fitted: Fitted) -> bool:
        return bool(((self.bounds.low <= fitted.values) & (fitted.values <= self.bounds.high)).all())

    def _equals(self, fits: list[Fitted]) -> Iterable[Fitted]:
        bar = (1 + _SAME_LOSS) * min(map(_loss, fits)) + rounding_loss(len(self.fitter.y))
        return (fit for fit in fits if fit.loss <= bar)

    def _distance(self, fitted: Fitted) -> tuple[float, float]:
        """From the guesses, in sign and in orders of magnitude. Without one, a positive value is nearer."""
        guessed = np.nan_to_num(self.guess) != 0
        ratios = fitted.values[guessed] / self.guess[guessed]
        wrong_signs = np.count_nonzero(ratios <= 0) + np.count_nonzero(fitted.values[~guessed] < 0)
        return wrong_signs + round(float(np.sum(np.log10(ratios[ratios > 0]) ** 2)), 2), fitted.loss


def _loss(fitted: Fitted) -> float:
    return fitted.loss


def linear_slots(template: Expr, count: int) -> Mask:
    """Slots in all of which together the template is linear."""
    chosen: set[str] = set()
    for name in map(slot, range(count)):
        if _degree(template, {*chosen, name}) <= 1:
            chosen.add(name)
    return np.array([slot(index) in chosen for index in range(count)], dtype=bool)


def _degree(expr: Expr, names: Collection[str]) -> float:
    degrees: dict[Expr, float] = {}
    for node in distinct(expr):
        args = [degrees[arg] for arg in node.args]
        if not any(args):
            degrees[node] = node.name in names
        elif node.op in ("+", "-", "neg"):
            degrees[node] = max(args)
        else:
            degrees[node] = sum(args) if node.op == "*" or (node.op == "/" and not args[1]) else math.inf
    return degrees[expr]
