"""What a reader should be told before trusting a fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from autoaxiom.regress.choice.dimensions import unit_fault
from autoaxiom.regress.choice.noise import SURE_PATTERN, Estimate, estimate, pattern
from autoaxiom.regress.choice.ranking import FINEST_SHARE
from autoaxiom.regress.fit.job import Job
from autoaxiom.regress.fit.result import Fit

_POOR_SHARE = 0.5  # of the variance left
_OVERFITTED = 3.0  # times the error, on the held-out rows
_UNLIKELY = 1e-3  # the chance of such a χ²
_BETTER_NOISE_NATS = 5.0  # by which another model of the errors must win, to be worth a note
_LISTED = 10


def doubts(fit: Fit, job: Job, best: Estimate) -> Iterator[str]:
    yield from _of_the_search(fit, job)
    yield from _of_the_errors(fit, job, best)
    yield from _of_the_constants(fit, job)
    for claim in fit.proofs:
        if claim.verdict != "proved":
            point = _listed(f"{name} = {value:g}" for name, value in (claim.counterexample or {}).items())
            how = "is not" if claim.verdict == "refuted" else "could not be proved"
            yield f"the formula {how} {claim.claim} over the data's range" + f": see {point}" * bool(point)
    if job.task.dimensions and (fault := unit_fault(best.formula.expr(), job.task)):
        yield f"{fault}, so the formula holds only in these units or with constants that have units"


def _listed(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return ", ".join(texts[:_LISTED]) + ", ..." * (len(texts) > _LISTED)


def _of_the_search(fit: Fit, job: Job) -> Iterator[str]:
    if fit.interrupted:
        yield "the search was interrupted, so this is the best so far"
    elif not fit.repeatable:
        yield "the time limit stopped the search, so another run may give another formula"
    if job.task.start is not None and fit.start is None:
        yield "found no constants at which the starting formula is defined on every row"


def _of_the_errors(fit: Fit, job: Job, best: Estimate) -> Iterator[str]:
    task, noise, left = job.task, fit.noise, best.loss / best.spread
    assert noise is not None
    if count := len(task.y) - best.rows:
        lines = _listed(outlier.line for outlier in noise.outliers)
        where = f"line{'s' * (count > 1)} {lines}"
        yield f"took {count:,} of {len(task.y):,} rows for outliers, and fitted the rest: see {where}"
    if left > _POOR_SHARE and not best.is_exact:
        yield f"this is a poor fit: it explains {max(0.0, 1 - left):.0%} of the variance"
    if left > FINEST_SHARE and pattern(best, task) > SURE_PATTERN:
        yield "the residuals show a pattern: the formula misses something, and the intervals are too narrow"
    is_plain = not best.relative and count == 0 and left > FINEST_SHARE
    if is_plain and fit.held_out and fit.held_out.rmse > _OVERFITTED * fit.rmse:
        yield f"the formula errs {fit.held_out.rmse / fit.rmse:.0f} times as much on rows that it did not see"
    if noise.chi2_p is not None and min(noise.chi2_p, 1 - noise.chi2_p) < _UNLIKELY:
        cause = "too small, or the formula is wrong" if noise.chi2_p < _UNLIKELY else "too large"
        yield f"χ² is {noise.chi2:.4g} on {noise.freedom} degrees of freedom: the known errors are {cause}"
    if job.model and job.options.loss is None and task.sigma is None and not best.is_exact:
        other = estimate(best.formula, replace(task, loss="auto"))
        if other and other.nats < best.nats - _BETTER_NOISE_NATS:
            kind = "some rows look like outliers" if other.outliers.any() else "the errors look relative"
            yield f"{kind}, which plain least squares and its intervals ignore; try the loss auto"


def _of_the_constants(fit: Fit, job: Job) -> Iterator[str]:
    every = [pair for group in (fit, *fit.groups.values()) for pair in group.parameters.items()]
    if loose := dict.fromkeys(name for name, each in every if each.stderr is None and not each.fixed):
        yield f"the data do not fix {_listed(loose)}"
    if bound := dict.fromkeys(
        n for n, each in every if not each.fixed and each.value in job.options.bounds_of(n)
    ):
        yield f"a bound holds {_listed(bound)}, so the standard errors are only a guide"
