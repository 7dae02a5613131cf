"""Replacing an elaborate part of a formula by a plain term that does the same.

Growth alone turns a wrong shape into a series that imitates the right one. The series then has the
right values, and those are enough to look the shape up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.forms.form import (
    GROUP,
    Factor,
    Place,
    Sum,
    Term,
    alone,
    columns_of,
    complexity,
    places,
    put,
    scaled,
    with_term,
)
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.moves.growth import Screen
from autoaxiom.regress.search.sample import SCORED_TERMS

_LEAST_COMPLEXITY = 3.5  # a simpler part is already a plain term
_CHANCE = 1.5  # the power of a uniform draw that divides each term's miss
_VARYING_SHARE = 1e-10  # of its size; a term that varies less is the offset again
# Where a part stands, how to put a sum in its stead, its values, and the prediction's derivative by it.
_Part = tuple[Place, Callable[[Sum], Sum], Floats, Floats]


def replacements(screen: Screen, form: Sum, count: int, random: np.random.Generator) -> Iterator[Sum]:
    """For each of `count` parts: a multiple of a term in its place, and one with an offset."""
    sample = screen.sample
    program = sample.program(form)
    residual = sample.w * (sample.y - program.run())
    parts = list(_parts(program, program.slopes(sample.w)))
    for index in random.permutation(len(parts))[:count]:
        place, build, values, slope = parts[index]
        size = np.abs(slope).max()
        wanted, slope = (residual + slope * values) / size, slope / size
        if not np.isfinite(wanted).all():
            continue
        sample.meter.spend(len(screen.values) // SCORED_TERMS)
        weights, total = slope**2, slope @ slope
        means, along = np.array([weights / total, slope * wanted]) @ screen.values.T
        sizes, mean = screen.squared @ weights, slope @ wanted / total
        for offset in (0.0, 1.0):
            spread = sizes - offset * total * means**2
            shared = along - offset * total * mean * means
            missed = wanted @ wanted - offset * total * mean**2 - shared**2 / spread
            # A term's scale was drawn at random, so the closest is not always of the right shape.
            missed = np.abs(missed) * random.random(len(missed)) ** -_CHANCE
            best = int(np.where(spread > _VARYING_SHARE * sizes, missed, np.inf).argmin())
            times = float(shared[best] / spread[best])
            constant = Term(float(offset * (mean - times * means[best])))
            new = scaled(screen.form_of(best), times / float(screen.scales[best]))
            yield put(form, place, build((constant, *new) if offset else new))


def _parts(program: Program, slopes: Floats) -> Iterator[_Part]:
    """The terms of a sum, or the factors of a term, that read the same columns or fewer."""
    values, at = program.registers, program.register_of
    for place, part in places(program.form):
        slope = slopes[at[place, -1, -1]]
        for chosen in _alike(part):
            rest = tuple(term for i, term in enumerate(part) if i not in chosen)
            yield place, rest.__add__, values[[at[place, i, -1] for i in chosen]].sum(axis=0), slope
        for i, (_, factors) in enumerate(part):
            for chosen in _alike(tuple(map(alone, factors))):
                if len(chosen) < len(factors):
                    own = np.prod([values[at[place, i, j]] ** factors[j].power for j in chosen], axis=0)
                    yield (
                        place,
                        partial(_with_group, part, i, chosen),
                        own,
                        slope * values[at[place, i, -1]] / own,
                    )


def _alike(terms: Sum) -> Iterator[tuple[int, ...]]:
    read = [columns_of((term,)) for term in terms]
    sets = [tuple(i for i, other in enumerate(read) if other <= own) for own in read]
    for chosen in dict.fromkeys([*sets, *((i,) for i in range(len(terms)))]):
        if complexity(tuple(terms[i] for i in chosen)) > _LEAST_COMPLEXITY:
            yield chosen


def _with_group(part: Sum, i: int, chosen: tuple[int, ...], new: Sum) -> Sum:
    coefficient, factors = part[i]
    kept = (factor for j, factor in enumerate(factors) if j not in chosen)
    return with_term(part, i, Term(coefficient, (*kept, Factor(GROUP, new))))
