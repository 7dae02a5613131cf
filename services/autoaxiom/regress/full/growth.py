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

from autoaxiom.regress.full.convert import read
from autoaxiom.regress.full.form import (
    GROUP,
    ONE,
    Factor,
    Place,
    Sum,
    Term,
    alone,
    places,
    put,
    with_factor,
    with_term,
)  # fmt: skip
from autoaxiom.regress.full.library import Terms
from autoaxiom.regress.full.sample import Sample
from autoaxiom.regress.full.sparse import orthonormal, outside, squares
from autoaxiom.regress.problem import Floats

NUDGE = 1e-6  # takes an exponent off the halves, which frees it


class Site(NamedTuple):
    """A sum (term and factor -1), a term (factor -1), or the base of a factor."""

    place: Place
    part: Sum
    term: int
    factor: int


class Screen:
    """Classes of terms, from simple to elaborate. Each class puts forward its own best."""

    def __init__(self, sample: Sample, classes: Sequence[Terms]) -> None:
        classes = [terms for terms in classes if len(terms.values)]
        joined = sum(classes[1:], classes[0])
        self.sample = sample
        self.values = joined.values / np.abs(joined.values).max(axis=1, keepdims=True)
        self.squared = self.values**2
        self.edges = np.cumsum([0, *(len(terms.values) for terms in classes)]).tolist()
        self.form_of = cache(lambda index: read(joined.expr(index)))

    def children(self, form: Sum, count: int, random: np.random.Generator) -> Iterator[Sum]:
        sample = self.sample
        program = sample.program(form)
        residual = sample.w * (sample.y - program.run())
        slopes, values, at = program.slopes(sample.w), program.registers, program.register_of
        if not np.isfinite(residual).all():
            return
        basis = orthonormal(slopes[program.slots])
        frame = np.vstack([outside(residual, basis), basis])
        sites, own = [], {}
        for place, part in places(form):
            slope = slopes[at[place, -1, -1]]
            sites.append((Site(place, part, -1, -1), slope))
            for i, term in enumerate(part):
                effect = slope * values[at[place, i, -1]]
                if term.factors or not place:
                    sites.append((Site(place, part, i, -1), effect))
                for j, factor in enumerate(term.factors):
                    base = values[at[place, i, j]]
                    if factor.op != GROUP and (
                        len(term.factors) > 1 or factor.power != 1 or factor.op == "exp"
                    ):
                        sites.append((Site(place, part, i, j), effect / base))
                    if factor.inner:
                        own |= {factor.raised(power): base**power for power in (1.0, -1.0, 2.0)}
        scored: list[tuple[float, Site, Sum]] = []
        # The formula's own factors are candidates too, alone or times a column.
        reused, count_simple = list(own), self.edges[1]
        reused_values = np.array(list(own.values())).reshape(-1, 1, sample.rows) * self.values[:count_simple]
        reused_values = reused_values.reshape(-1, sample.rows)
        reused_squares = reused_values**2
        for index in random.permutation(len(sites))[:14]:
            site, direction = sites[index]
            if not 0 < (size := np.abs(direction).max()) < np.inf:
                continue
            gains = _gains(self.values, self.squared, direction / size, frame)
            for low, high in pairwise(self.edges):
                best = low + int(gains[low:high].argmax())
                scored.append((float(gains[best]), site, self.form_of(best)))
            if reused:
                gains = _gains(reused_values, reused_squares, direction / size, frame)
                which, by = divmod(int(gains.argmax()), count_simple)
                addition = tuple(Term(1.0, (*term.factors, reused[which])) for term in self.form_of(by))
                scored.append((float(gains.max()), site, addition))
            sample.meter.spend(len(self.values) // 50)
        # A gain is only first-order, so chance has a say in which are tried.
        order = np.argsort([-gain * random.random() ** 0.7 for gain, _, _ in scored], kind="stable")
        for index in order[:count]:
            gain, site, addition = scored[index]
            if gain > 0 and addition:
                yield from (put(form, site.place, part) for part in _grown(site, addition))


def _gains(values: Floats, squared: Floats, direction: Floats, frame: Floats) -> Floats:
    """The fall in the loss from each term, once the present constants have adjusted to it."""
    along = values @ (frame * direction).T
    whole = squared @ direction**2
    new = whole - squares(along[:, 1:])
    return np.where(new > 1e-11 * whole, along[:, 0] ** 2 / new * (1 - 1e-9 * np.arange(len(new))), 0.0)


def _grown(site: Site, addition: Sum) -> Iterator[Sum]:
    """The addition enters with a zero coefficient, so that a child starts from its parent's fit."""
    _, part, i, j = site
    factors = addition[0].factors if len(addition) == 1 else (Factor(GROUP, addition),)
    new = Term(0.0, tuple(_with_phase(factor) for factor in factors))
    if i < 0:
        yield (*part, new)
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
