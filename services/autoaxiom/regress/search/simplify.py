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

_TRIES = 3
_STANDARD_ERRORS = 2.5


def prune(sample: Sample, candidate: Candidate, snapped: bool = False, thorough: bool = True) -> Candidate:
    """Fix constants one by one for as long as the description gets shorter."""
    for _ in range(40):
        forms = _shorter(sample, candidate, snapped)
        trials = (sample.fit(tidy(form), 30 if snapped else 8, 1e-3, snapped) for form in forms)
        better = next(
            (
                trial
                for trial in islice(trials, 7 if thorough else 2)
                if trial.length < candidate.length - 1e-6
            ),
            None,
        )
        if better is None:
            break
        candidate = better
    return candidate


def polish(sample: Sample, candidate: Candidate, rewrites: int = 6) -> Candidate:
    """The shortest spelling that the rows allow, with short numbers in place of fitted ones."""
    best = _snap(sample, prune(sample, candidate))
    for _ in range(rewrites):
        spellings = {shape(form): form for form in map(tidy, equivalents(best.form))}
        # An expansion is longer until its terms cancel, so the last spelling, the fullest, is always tried.
        forms = sorted(spellings.values(), key=complexity)[:2] + list(spellings.values())[-1:]
        trials = (_snap(sample, prune(sample, sample.fit(form))) for form in dict.fromkeys(forms))
        better = min(trials, key=_length, default=best)
        if better.length > best.length - 0.1:
            break
        best = better
    return best


def _length(candidate: Candidate) -> float:
    return candidate.length


def _snap(sample: Sample, candidate: Candidate) -> Candidate:
    slack = min(0.02, 30 * math.sqrt(max(candidate.loss, sample.floor) / sample.spread / sample.rows))

    def ratio_cost(ratio: float) -> float:
        short = short_numbers.shortest(ratio, slack * abs(ratio))
        return 30.0 if short is None else short_numbers.cost(short) or 0.0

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
    sure, exact = values.copy(), loss < 1e-12 * sample.spread
    for slot, ((_, _, factor), value) in enumerate(zip(program.owners, values.tolist(), strict=True)):
        if not (spread := float(covariance[slot, slot])) > 0:
            continue
        error = math.sqrt(variance * spread)
        part = sample.part_nats
        targets = [(0.0, 3 * part) if factor < 0 else (round(2 * value) / 2, part)]
        if snapped and (short := short_numbers.shortest(value, _STANDARD_ERRORS * error)) is not None:
            # Some short number lies within any wide interval. Only a coincidence is evidence.
            cost = short_numbers.cost(short) or 0.0
            if cost == 0 or math.exp(cost) * error < 2 * abs(value):
                targets.append((short, -cost))
        for target, bonus in targets:
            rise = sample.rows / 2 * math.log1p((value - target) * (value - target) / spread / loss)
            if rise < saving + bonus:
                options.append((rise - saving - bonus, slot, target))
                sharp = error < 0.05 if factor >= 0 else exact and (not target or error < 1e-4 * abs(value))
                if rise < 4 and sharp:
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
    root = directions.T * scale[:, None] / np.maximum(singular, 1e-13)
    covariance: Floats = root @ root.T
    return covariance if np.isfinite(covariance).all() else None


def _groups(form: Sum) -> Iterator[Place]:
    for place, part in places(form):
        for i, term in enumerate(part):
            yield from ((*place, (i, j)) for j, factor in enumerate(term.factors) if factor.op == GROUP)
