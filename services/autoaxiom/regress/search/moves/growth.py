"""Growing a fitted formula where its residual asks for it.

The derivative of the prediction by each part says what a new term there would do, to first order.
So one matrix product scores every term of the library at a place, and only the best are fitted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.library import Terms
from autoaxiom.regress.search.direct.sparse import orthonormal, outside
from autoaxiom.regress.search.forms.convert import read
from autoaxiom.regress.search.forms.form import (
    GROUP,
    ONE,
    Factor,
    Place,
    Sum,
    Term,
    alone,
    is_settled,
    places,
    put,
    with_factor,
    with_term,
)  # fmt: skip
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.sample import SCORED_TERMS, Sample

_MOST_SITES = 12
NUDGE = 1e-6  # takes an exponent off the halves, which frees it
_CHANCE = 0.7  # the power of a uniform draw that scales each gain: at 0, only the best would ever be tried
_NEW_SHARE = 1e-11  # of a term that must lie outside the formula's own directions, or it is rounding
_HANDICAP = 1e-9  # for each place down the library, so that the simpler of two equal terms wins


class Site(NamedTuple):
    """A sum (term and factor -1), a term (factor -1), or a factor's base or exponent."""

    place: Place
    part: Sum
    term: int
    factor: int
    in_exponent: bool = False


class Screen:
    """Classes of terms, from simple to elaborate. Each class puts forward its own best."""

    def __init__(self, sample: Sample, classes: Sequence[Terms]) -> None:
        classes = [terms for terms in classes if len(terms.values)]
        joined = sum(classes[1:], classes[0])
        self.sample = sample
        self.scales = np.abs(joined.values).max(axis=1)
        self.values = joined.values / self.scales[:, None]
        self.squared = self.values**2
        self.edges = np.cumsum([0, *(len(terms.values) for terms in classes)]).tolist()
        self.form_of = cache(lambda index: read(joined.expr(index)))

    def children(self, form: Sum, count: int, random: np.random.Generator) -> Iterator[Sum]:
        sample = self.sample
        program = sample.program(form)
        residual = sample.w * (sample.y - program.run())
        slopes = program.slopes(sample.w)
        sites = [(site, row) for site, row in _sites(program, slopes) if 0 < np.abs(row).max() < np.inf]
        sites = [sites[index] for index in random.permutation(len(sites))[:_MOST_SITES]]
        if not sites or not np.isfinite(residual).all():
            return
        basis = orthonormal(slopes[program.slots])
        frame = np.vstack([outside(residual, basis), basis])
        directions = np.array([row / np.abs(row).max() for _, row in sites])
        # The formula's own factors are candidates too, alone or times one of the simplest terms.
        own, simple = _own_factors(program), self.edges[1]
        reused = (np.array(list(own.values())).reshape(-1, 1, sample.rows) * self.values[:simple]).reshape(
            -1, sample.rows
        )
        gains = np.vstack(
            [
                _gains(self.values, self.squared, directions, frame),
                _gains(reused, reused**2, directions, frame),
            ]
        )
        sample.meter.spend(gains.size // (2 * SCORED_TERMS))
        edges = [*self.edges, len(gains)] if own else self.edges
        best = np.array([low + gains[low:high].argmax(axis=0) for low, high in pairwise(edges)])
        # A gain is only first-order, so chance has a say in which are tried.
        merits = np.take_along_axis(gains, best, axis=0) * random.random(best.shape) ** _CHANCE
        for choice in np.argsort(-merits, axis=None, kind="stable")[: min(count, np.count_nonzero(merits))]:
            index, (site, _) = int(best.flat[choice]), sites[choice % len(sites)]
            if index < len(self.values):
                addition = self.form_of(index)
            else:
                which, by = divmod(index - len(self.values), simple)
                addition = tuple(Term(1.0, (*term.factors, list(own)[which])) for term in self.form_of(by))
            yield from (put(form, site.place, part) for part in _grown(site, addition))


def _sites(program: Program, slopes: Floats) -> Iterator[tuple[Site, Floats]]:
    """Each place to grow, with the change in the prediction for each unit of the new term."""
    values, at = program.registers, program.register_of
    for place, part in places(program.form):
        slope = slopes[at[place, -1, -1]]
        yield Site(place, part, -1, -1), slope
        for i, (_, factors) in enumerate(part):
            effect = slope * values[at[place, i, -1]]
            if factors or not place:
                yield Site(place, part, i, -1), effect
            for j, factor in enumerate(factors):
                if not is_settled(factor.power):
                    yield Site(place, part, i, j, True), effect * np.log(values[at[place, i, j]])
                if factor.op != GROUP and (len(factors) > 1 or factor.power != 1 or factor.op == "exp"):
                    yield Site(place, part, i, j), effect / values[at[place, i, j]]


def _own_factors(program: Program) -> dict[Factor, Floats]:
    return {
        factor.raised(power): program.registers[program.register_of[place, i, j]] ** power
        for place, part in places(program.form)
        for i, term in enumerate(part)
        for j, factor in enumerate(term.factors)
        if factor.inner
        for power in {1.0, -1.0, 2.0, factor.power}
    }


def _gains(values: Floats, squared: Floats, directions: Floats, frame: Floats) -> Floats:
    """The fall in the loss from each term at each site, once the present constants have adjusted to it."""
    along = (frame[:, None] * directions).reshape(-1, frame.shape[1]) @ values.T
    along = along.reshape(len(frame), len(directions), len(values)) ** 2
    whole = directions**2 @ squared.T
    new = whole - along[1:].sum(axis=0)
    return np.where(
        new > _NEW_SHARE * whole, along[0] / new * (1 - _HANDICAP * np.arange(len(values))), 0.0
    ).T


def _grown(site: Site, addition: Sum) -> Iterator[Sum]:
    """The addition enters with a zero coefficient, so that a child starts from its parent's fit."""
    _, part, i, j, in_exponent = site
    factors = addition[0].factors if len(addition) == 1 else (Factor(GROUP, addition),)
    new = Term(0.0, tuple(_with_phase(factor) for factor in factors))
    if i < 0:
        yield (*part, new)
    elif in_exponent:
        old = part[i].factors[j]
        logarithm = Factor("log", (alone(old.raised(1.0)),))
        yield with_factor(part, i, j, old, Factor("exp", (Term(0.0, (*new.factors, logarithm)),)))
    elif j >= 0:
        old = part[i].factors[j]
        yield with_factor(part, i, j, Factor(GROUP, (alone(old.raised(1.0)), new), old.power))
        if old.op == "exp":
            yield with_factor(part, i, j, Factor(GROUP, (alone(old.raised(-1.0)), new), -old.power))
    else:
        coefficient, present = part[i]
        extras = [Factor(GROUP, (ONE, new)), Factor(GROUP, (ONE, new), -1.0), Factor("exp", (new,))]
        if len(factors) == 1 and factors[0].op == "log" and factors[0].power == 1:
            extras[1:] = [Factor(GROUP, factors[0].inner, NUDGE)]
        yield from (with_term(part, i, Term(coefficient, (*present, extra))) for extra in extras)


def _with_phase(factor: Factor) -> Factor:
    """A wave at a guessed frequency can only find the right one if its phase is free."""
    if factor.op in ("sin", "cos") and len(factor.inner) == 1 and abs(factor.inner[0].coefficient) != 1:
        return Factor(factor.op, (Term(0.0), *factor.inner), factor.power)
    return factor
