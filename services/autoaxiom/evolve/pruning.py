"""Making a tuned law shorter and its constants rounder, for as long as its score holds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from autoaxiom.evolve.constants import is_free, template_of
from autoaxiom.evolve.guards import Guarded
from autoaxiom.evolve.lab import Lab, Trial
from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.tidy import tidy, without_ones
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, Path, const, replace_at
from autoaxiom.language.operators import OPERATORS, is_scalar

# The share of the score that a simpler law may give up: always, and when noise hides the loss.
_FREE, _WITHIN_NOISE = 4e-4, 1.5e-3
_DIGITS = (0, 1, 2, 3, 4, 6, 9)


def holds(trial: Trial, reference: Trial, scale: float) -> bool:
    """Whether `trial` is as good as `reference` for any practical purpose."""
    if trial.rank[:3] != reference.rank[:3]:
        return trial.rank < reference.rank
    if not trial.scored:
        return False
    gap = trial.losses - reference.losses
    noise = gap.std() / math.sqrt(len(gap))
    return bool(gap.mean() <= _FREE * scale + min(noise, _WITHIN_NOISE * scale))


def parts(expr: Expr, path: Path = ()) -> Iterator[tuple[Path, Expr]]:
    """The numbers in `expr` that may be replaced by any other expression, parents first."""
    if expr.op not in OPERATORS or OPERATORS[expr.op].gives == "real":
        yield path, expr
    for index, arg in enumerate(expr.args):
        if is_free(expr, index) and (expr.op, index) != ("^", 1):
            yield from parts(arg, (*path, index))


def reductions(expr: Expr, sample: Sample) -> list[Expr]:
    """`expr` with one node replaced by one of its arguments, or by its usual value."""
    shorter: dict[Expr, None] = {}
    for path, node in parts(expr):
        if node.op == "const":
            continue
        options = [arg for place, arg in parts(node) if len(place) == 1] if is_scalar(node) else []
        for option in (*options, const(sample.mean(node))):
            reduced = tidy(replace_at(expr, path, option))
            if reduced.size < expr.size:
                shorter[reduced] = None
    return list(shorter)


def prune(
    lab: Lab,
    guarded: Guarded,
    sample: Sample,
    seeds: Sequence[int],
    reference: Trial,
    *,
    scale: float,
    tries: int,
) -> Guarded:
    """Try the cuts that change the controls least, until `tries` are spent or a few in a row fail."""
    while tries > 0:
        rules = guarded.core.rules
        cores = [
            Law({**rules, name: cut}) for name, expr in rules.items() for cut in reductions(expr, sample)
        ]
        before = sample.controls(guarded.core)
        change = [np.nan_to_num(np.abs(sample.controls(core) - before), nan=1e6).mean() for core in cores]
        for index in sorted(range(len(cores)), key=lambda i: (change[i], cores[i].size))[: min(tries, 6)]:
            tries -= 1
            shorter = guarded.around(cores[index])
            if not check_law(lab.domain, shorter.law) and holds(
                lab.run(shorter.law, seeds), reference, scale
            ):
                guarded = shorter
                break
        else:
            break
    return guarded


def round_constants(
    lab: Lab, guarded: Guarded, seeds: Sequence[int], reference: Trial, *, scale: float
) -> Guarded:
    """Make each constant 0 or 1, or else give it the fewest digits with which the score holds."""
    template = template_of(guarded.core, lab.phases)
    law, values = guarded.around(template.law).law, template.values.copy()

    def first_that_holds(options: list[list[float]]) -> list[float] | None:
        trials = lab.sweep(law, template.columns(np.array(options)), seeds)
        return next(
            (row for row, trial in zip(options, trials, strict=True) if holds(trial, reference, scale)), None
        )

    if not len(values):
        return guarded
    # All at once first: it is cheap, and where simulation is slow it may be all that we can afford.
    values[:] = (
        first_that_holds([[_rounded(value, digits) for value in values] for digits in (2, 3, 5)]) or values
    )
    for index, value in enumerate(values):
        rounder = dict.fromkeys([0.0, math.copysign(1, value), *(_rounded(value, n) for n in _DIGITS)])
        plainer = takewhile(value.__ne__, rounder)
        options = [[*values[:index], option, *values[index + 1 :]] for option in plainer]
        values[:] = (options and first_that_holds(options)) or values
    filled = template.fill(values)
    for shorten in (lambda expr: without_ones(tidy(expr)), tidy):
        short = guarded.around(Law({name: shorten(expr) for name, expr in filled.rules.items()}))
        if not check_law(lab.domain, short.law):
            return short
    return guarded.around(filled)


def _rounded(value: float, digits: int) -> float:
    """With no digits, the nearest whole number, unless that is 0."""
    return float(f"{value:.{digits}g}") if digits else float(round(value) or f"{value:.1g}")
