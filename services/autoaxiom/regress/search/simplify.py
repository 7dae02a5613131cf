"""Shortening a fitted formula: dropping terms, and snapping exponents and constants."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from autoaxiom.regress import short_numbers
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.forms.form import GROUP, Place, Sum, complexity, places, shape, tidy
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.forms.rewrite import equivalents
from autoaxiom.regress.search.sample import Candidate, Sample

_TRIES = 3  # constants, in each step
_STANDARD_ERRORS = 2.5  # within which a short number is looked for

NEARLY_EXACT = 1e-12  # of the variance; the rest is then a few constants that should be 0
_MOST_STEPS = 40  # more than a formula has constants
_ITERATIONS, _SNAPPED_ITERATIONS, _TOLERANCE = 8, 30, 1e-3  # a trial starts next to its answer
_THOROUGH_TRIALS, _QUICK_TRIALS = 1 + 2 * _TRIES, 2  # all that `_shorter` offers, or only its best
REWRITES = 6
_PRUNING_GAIN, _REWRITING_GAIN = 1e-6, 0.1  # nats; less is rounding, or the same formula again
_RATIO_ERRORS, _MOST_RATIO_SLACK = 30, 0.02  # a group's coefficients are far less sure than the fit is
_LONG_RATIO_NATS = 30.0  # more than any short number costs
_TERM_PARTS = 3  # that go with a coefficient of 0: about a term, a factor and a power
_SURE_RISE = 4  # nats, or about three standard errors
_SHARP_EXPONENT, _SHARP_COEFFICIENT = 0.05, 1e-4  # errors at which no other short value is in reach
_LEAST_SINGULAR = 1e-13


def prune(sample: Sample, candidate: Candidate, snapped: bool = False, thorough: bool = True) -> Candidate:
    """Fix constants one by one for as long as the description gets shorter."""
    for _ in range(_MOST_STEPS):
        forms = islice(_shorter(sample, candidate, snapped), _THOROUGH_TRIALS if thorough else _QUICK_TRIALS)
        bar = candidate.length - _PRUNING_GAIN
        trials = (
            sample.fit(tidy(form), _SNAPPED_ITERATIONS, _TOLERANCE, snapped=True)
            if snapped
            else sample.fit_shorter(bar, tidy(form), _ITERATIONS, _TOLERANCE)
            for form in forms
        )
        better = next((trial for trial in trials if trial and trial.length < bar), None)
        if better is None:
            break
        candidate = better
    return candidate


def polish(sample: Sample, candidate: Candidate, rewrites: int = REWRITES) -> Candidate:
    """The shortest spelling that the rows allow, with short numbers in place of fitted ones."""
    best = _snap(sample, prune(sample, candidate))
    for _ in range(rewrites):
        spellings = {shape(form): form for form in map(tidy, equivalents(best.form))}
        # An expansion is longer until its terms cancel, so the last spelling, the fullest, is always tried.
        forms = sorted(spellings.values(), key=complexity)[:2] + list(spellings.values())[-1:]
        trials = (_snap(sample, prune(sample, sample.fit(form))) for form in dict.fromkeys(forms))
        better = min(trials, key=_length, default=best)
        if better.length > best.length - _REWRITING_GAIN:
            break
        best = better
    return best


def _length(candidate: Candidate) -> float:
    return candidate.length


def _snap(sample: Sample, candidate: Candidate) -> Candidate:
    slack = min(
        _MOST_RATIO_SLACK,
        _RATIO_ERRORS * math.sqrt(max(candidate.loss, sample.floor) / sample.spread / sample.rows),
    )

    def ratio_cost(ratio: float) -> float:
        short = short_numbers.shortest(ratio, slack * abs(ratio))
        return _LONG_RATIO_NATS if short is None else short_numbers.cost(short) or 0.0

    def pivot(group: Sum) -> float:
        coefficients = [term.coefficient for term in group]
        return min(coefficients, key=lambda by: sum(ratio_cost(other / by) for other in coefficients))

    return prune(sample, sample.fit(tidy(candidate.form, pivot), snapped=True), snapped=True)


def _shorter(sample: Sample, candidate: Candidate, snapped: bool) -> Iterator[Sum]:
    """Forms with a constant fixed and the others moved to make up for it, the most promising first."""
    program = sample.program(candidate.form, snapped)
    if not program.slots or candidate.loss == math.inf:
        return
    covariance = _covariance(sample, program)
    if covariance is None:
        return
    loss, values = max(candidate.loss, sample.floor), program.values
    variance = loss / max(1, sample.rows - candidate.free)
    saving = sample.precision(loss)
    options: list[tuple[float, int, float]] = []
    # Where there is no doubt, many constants are fixed in one step.
    sure, exact = values.copy(), loss < NEARLY_EXACT * sample.spread
    for slot, ((_, _, factor), value) in enumerate(zip(program.owners, values.tolist(), strict=True)):
        if not (spread := float(covariance[slot, slot])) > 0:
            continue
        error = math.sqrt(variance * spread)
        part = sample.part_nats
        targets = [(0.0, _TERM_PARTS * part) if factor < 0 else (round(2 * value) / 2, part)]
        if snapped and (short := short_numbers.shortest(value, _STANDARD_ERRORS * error)) is not None:
            # Some short number lies within any wide interval. Only a coincidence is evidence.
            cost = short_numbers.cost(short) or 0.0
            if cost == 0 or math.exp(cost) * error < 2 * abs(value):
                targets.append((short, -cost))
        for target, bonus in targets:
            rise = sample.rows / 2 * math.log1p((value - target) * (value - target) / spread / loss)
            if rise < saving + bonus:
                options.append((rise - saving - bonus, slot, target))
                sharp = (
                    error < _SHARP_EXPONENT
                    if factor >= 0
                    else exact and (not target or error < _SHARP_COEFFICIENT * abs(value))
                )
                if rise < _SURE_RISE and sharp:
                    sure[slot] = target
    if (sure != values).sum() > 1:
        yield program.with_values(sure)
    for _, slot, target in sorted(options)[:_TRIES]:
        moved = values + covariance[slot] / covariance[slot, slot] * (target - values[slot])
        for start in (moved, values.copy()):
            start[slot] = target
            yield program.with_values(start)


def _covariance(sample: Sample, program: Program) -> Floats | None:
    """Of the constants, for errors of variance 1. Each group's largest term is held, to set its scale."""
    program.run()
    jacobian = program.slopes(sample.w)[program.slots]
    sample.meter.spend(2)
    norms = np.sqrt(np.einsum("ij,ij->i", jacobian, jacobian))
    if not (np.isfinite(norms).all() and np.isfinite(program.values).all()):
        return None
    scale = 1 / np.where(norms > 0, norms, 1.0)
    if not program.snapped:
        effect = norms * np.abs(program.values)
        for group in _groups(program.form):
            members = [slot for slot, (place, _, j) in enumerate(program.owners) if place == group and j < 0]
            scale[max(members, key=effect.__getitem__)] = 0
    _, singular, directions = np.linalg.svd((jacobian * scale[:, None]).T, full_matrices=False)
    root = directions.T * scale[:, None] / np.maximum(singular, _LEAST_SINGULAR)
    covariance: Floats = root @ root.T
    return covariance if np.isfinite(covariance).all() else None


def _groups(form: Sum) -> Iterator[Place]:
    for place, part in places(form):
        for i, term in enumerate(part):
            yield from ((*place, (i, j)) for j, factor in enumerate(term.factors) if factor.op == GROUP)
