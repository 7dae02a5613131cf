"""Other spellings of the same formula."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, combinations

from autoaxiom.regress.search.forms.form import (
    GROUP,
    Factor,
    Sum,
    Term,
    alone,
    places,
    put,
    scaled,
    tidy,
    with_factor,
    with_term,
)

_MOST_TERMS, _MOST_POWER = 30, 4  # of an expansion; a longer one will not cancel down to a short formula
_SAME_RATE = 0.05  # two waves fitted apart are taken for one within this share


def equivalents(form: Sum) -> Iterator[Sum]:
    for place, part in places(form):
        for rule in (_common_factors, _squares, _phases, _expansions, _rescalings):
            for new in rule(part):
                yield put(form, place, new)
    if (widest := expanded(form)) != form:
        yield widest


def expanded(form: Sum) -> Sum:
    """Without brackets or squared waves, as far as a few dozen terms allow."""
    part = tuple(
        Term(c, tuple(Factor(f.op, expanded(f.inner), f.power, f.column) for f in factors))
        for c, factors in form
    )
    while len(part) < _MOST_TERMS and (
        wider := next(chain(_expansions(part, _MOST_POWER), _double_angles(part)), None)
    ):
        part = tidy(wider)
    return part


def _double_angles(part: Sum) -> Iterator[Sum]:
    """cos(u)^2 is (1 + cos(2u))/2."""
    for i, term in enumerate(part):
        for j, (op, inner, power, _) in enumerate(term.factors):
            if op in ("sin", "cos") and power == 2:
                wave = alone(Factor("cos", scaled(inner, 2.0)), 0.5 if op == "cos" else -0.5)
                yield with_factor(part, i, j, Factor(GROUP, (Term(0.5), wave)))


def divided(terms: Sum, by: tuple[Factor, ...]) -> Sum:
    inverse = tuple(factor.raised(-factor.power) for factor in by)
    return tuple(Term(term.coefficient, term.factors + inverse) for term in terms)


def _common_factors(part: Sum) -> Iterator[Sum]:
    """a*b + a*c is a*(b + c)."""
    if len(part) < 2:
        return
    for factor in dict.fromkeys(factor for term in part for factor in term.factors):
        sharing = tuple(term for term in part if factor in term.factors)
        common = tuple(f for f in sharing[0].factors if all(f in term.factors for term in sharing))
        if len(sharing) > 1 and factor == common[0]:
            rest = (term for term in part if term not in sharing)
            yield (*rest, Term(1.0, (*common, Factor(GROUP, divided(sharing, common)))))


def _squares(part: Sum) -> Iterator[Sum]:
    """a*u^2 + b*u*v + c*v^2 is a*(u + b/(2a)*v)^2 and a remainder in v^2, which may be nothing."""
    for i, (a, square) in enumerate(part):
        if not square or any(factor.power % 2 for factor in square):
            continue
        u = tuple(factor.raised(factor.power / 2) for factor in square)
        for j, (b, cross) in enumerate(part):
            if i != j and all(factor in cross for factor in u):
                v, shift = tuple(factor for factor in cross if factor not in u), b / (2 * a)
                rest = (term for k, term in enumerate(part) if k not in (i, j))
                completed = alone(Factor(GROUP, (Term(1.0, u), Term(shift, v)), 2.0), a)
                yield (*rest, completed, Term(-a * shift * shift, v + v))


def _phases(part: Sum) -> Iterator[Sum]:
    """a*cos(u) + b*sin(u) is one wave with a phase."""
    for (i, first), (k, second) in combinations(enumerate(part), 2):
        for j, (f, g) in enumerate(zip(first.factors, second.factors, strict=False)):
            alike = first.factors == (*second.factors[:j], f, *second.factors[j + 1 :])
            if alike and (f.op, g.op, f.power, g.power) == ("cos", "sin", 1, 1) and _close(f.inner, g.inner):
                a, b = first.coefficient, second.coefficient
                wave = Factor("sin", (*f.inner, Term(math.atan2(a, b))))
                yield with_term(with_factor(part, i, j, wave, times=math.hypot(a, b) / a), k)


def _close(a: Sum, b: Sum) -> bool:
    return len(a) == len(b) and all(
        s.factors == t.factors and math.isclose(s.coefficient, t.coefficient, rel_tol=_SAME_RATE)
        for s, t in zip(a, b, strict=True)
    )


def _expansions(part: Sum, most_power: int = 2) -> Iterator[Sum]:
    """a*(b + c) is a*b + a*c."""
    for i, (coefficient, factors) in enumerate(part):
        for j, factor in enumerate(factors):
            if factor.op == GROUP and factor.power in range(1, most_power + 1):
                rest = (*factors[:j], factor.raised(factor.power - 1), *factors[j + 1 :])
                yield with_term(part, i, *(Term(coefficient * c, rest + own) for c, own in factor.inner))


def _rescalings(part: Sum) -> Iterator[Sum]:
    """1/(1 + k/x) is x/(x + k)."""
    for i, term in enumerate(part):
        for j, factor in enumerate(term.factors):
            for _, by in factor.inner if factor.op == GROUP else ():
                for taken in dict.fromkeys([by, *((one,) for one in by)] if by else []):
                    outside = (one.raised(one.power * factor.power) for one in taken)
                    group = Factor(GROUP, tidy(divided(factor.inner, taken)), factor.power)
                    yield with_factor(part, i, j, group, *outside)
