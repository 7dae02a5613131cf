"""The search's normal form: a sum of terms, each a number times a product of powers.

Every place where a constant could stand holds one, and each way to grow or prune is a local edit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from autoaxiom.language.operators import apply

COLUMN, GROUP = "column", "group"

_OTHER_POWER_COSTS = {"fitted": 1.0, "large": 3.0}  # a fitted one also pays as a constant
_PLAIN_FUNCTION_COST, _FUNCTION_COST = 0.8, 1.3  # exp and log are the commonest in science
_NESTED_COST = 0.7
_AWKWARD_COST = 1.5  # a fraction within a divisor, or a function under a fitted exponent
_NEAR_WHOLE = 0.35  # a whole exponent is likelier than a half, so it draws from further
_LARGEST_FOLDED = 200  # exp of more is left alone, so that coefficients stay within a double
_LARGEST_PHASE = 1e6  # past this, taking out whole turns would lose its digits


class Factor(NamedTuple):
    """A power of an input column, of a bracketed sum (a group), or of a function of a sum."""

    op: str
    inner: Sum
    power: float = 1.0
    column: int = -1

    def raised(self, power: float) -> Factor:
        return Factor(self.op, self.inner, power, self.column)


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Factor, ...] = ()


Sum = tuple[Term, ...]
# The (term, factor) steps from the whole formula down to one of its sums.
Place = tuple[tuple[int, int], ...]
Shape = tuple[Any, ...]
# Given a group's terms, the coefficient to divide them by.
Pivot = Callable[[Sum], float]

ONE = Term(1.0)
_POWER_COSTS = {1: 0.0, 2: 0.4, 0.5: 0.9, 3: 1.0, 4: 1.3, 1.5: 1.6, 5: 1.8, 6: 1.8, 2.5: 2.4}
_CANCELLED = 1e-14  # what is left of like terms below this share is rounding
_ODD = ("sin", "tan", "tanh", "asin", "atan", "sinh")
_EVEN = ("cos", "cosh", "abs")


def column(index: int, power: float = 1.0) -> Factor:
    return Factor(COLUMN, (), power, index)


def alone(factor: Factor, coefficient: float = 1.0) -> Term:
    return Term(coefficient, (factor,))


def scaled(form: Sum, by: float) -> Sum:
    return tuple(Term(term.coefficient * by, term.factors) for term in form)


def is_settled(power: float) -> bool:
    """Whole and half exponents are structure. Any other is a constant to fit."""
    return (2 * power).is_integer()


def places(form: Sum, place: Place = ()) -> Iterator[tuple[Place, Sum]]:
    yield place, form
    for i, term in enumerate(form):
        for j, factor in enumerate(term.factors):
            if factor.inner:
                yield from places(factor.inner, (*place, (i, j)))


def put(form: Sum, place: Place, new: Sum) -> Sum:
    if not place:
        return new
    i, j = place[0]
    old = form[i].factors[j]
    return with_factor(form, i, j, Factor(old.op, put(old.inner, place[1:], new), old.power))


def with_term(form: Sum, i: int, *terms: Term) -> Sum:
    return (*form[:i], *terms, *form[i + 1 :])


def with_factor(form: Sum, i: int, j: int, *factors: Factor, times: float = 1.0) -> Sum:
    coefficient, old = form[i]
    return with_term(form, i, Term(coefficient * times, (*old[:j], *factors, *old[j + 1 :])))


def columns_of(form: Sum) -> set[int]:
    return {f.column for _, part in places(form) for term in part for f in term.factors if f.op == COLUMN}


def with_round_exponents(form: Sum) -> Sum:
    def nearest(power: float) -> float:
        return float(round(power)) if abs(power - round(power)) < _NEAR_WHOLE else round(2 * power) / 2

    return tuple(
        Term(
            c, tuple(Factor(f.op, with_round_exponents(f.inner), nearest(f.power), f.column) for f in factors)
        )
        for c, factors in form
    )


@lru_cache(maxsize=2000)
def complexity(form: Sum, in_function: bool = False) -> float:
    """One for each term and factor, and more for what is rarer in formulas: odd exponents, and nesting."""
    total = float(len(form))
    for term in form:
        for op, inner, power, _ in term.factors:
            total += _POWER_COSTS.get(abs(power), _OTHER_POWER_COSTS["fitted" if power % 0.5 else "large"])
            if op == COLUMN:
                total += 1
            elif op == GROUP:
                # 1/(1 + k/x) is undefined at 0, so x/(x + k) must not cost more.
                stacked = power == -1 and any(f.power in (-1, -2) for part in inner for f in part.factors)
                total += complexity(inner, in_function) + _AWKWARD_COST * stacked
            else:
                total += (
                    complexity(inner, True)
                    + (_PLAIN_FUNCTION_COST if op in ("exp", "log") else _FUNCTION_COST)
                    + _NESTED_COST * in_function
                )
                total += _AWKWARD_COST * bool(power % 0.5)
    return total


def shape(form: Sum) -> Shape:
    """The structure without its constants."""
    return tuple([_term_shape(term) for term in form])


def _term_shape(term: Term) -> Shape:
    return tuple([_factor_shape(factor) for factor in term.factors])


@lru_cache(maxsize=2000)
def _factor_shape(factor: Factor) -> Shape:
    op, inner, power, index = factor
    return (op != COLUMN, op, index, 0.0 if power % 0.5 else power, shape(inner) if inner else ())


def _unit_or_last(group: Sum) -> float:
    return 1.0 if any(abs(term.coefficient) == 1 for term in group) else group[-1].coefficient


def tidy(form: Sequence[Term], pivot: Pivot = _unit_or_last) -> Sum:
    """Fold numbers, merge like terms and factors, and sort. What is undefined gets a NaN coefficient."""
    merged: dict[tuple[Factor, ...], float] = {}
    for term in form:
        if term.coefficient == 0:
            continue
        coefficient, factors = _product(term, pivot)
        is_bracket = len(factors) == 1 and factors[0].op == GROUP and factors[0].power == 1
        for part, key in scaled(factors[0].inner, coefficient) if is_bracket else ((coefficient, factors),):
            total = merged.get(key, 0.0) + part
            merged[key] = 0.0 if abs(total) < _CANCELLED * abs(part) else total
    terms = [Term(coefficient, factors) for factors, coefficient in merged.items() if coefficient != 0]
    return tuple(sorted(terms, key=_term_shape) if len(terms) > 1 else terms)


def _product(term: Term, pivot: Pivot) -> Term:
    if not term.factors or (
        len(term.factors) == 1 and term.factors[0].op == COLUMN and term.factors[0].power
    ):
        return term
    coefficient, pending = term.coefficient, list(term.factors)
    powers: dict[tuple[str, Sum, int], float] = {}
    exponent: list[Term] = []
    while pending:
        op, inner, power, index = pending.pop()
        if power == 0:
            continue
        if op != COLUMN:
            inner = tidy(inner, pivot)
            if not inner or not inner[-1].factors:
                value = inner[0].coefficient if inner else 0.0
                coefficient *= apply("^", value if op == GROUP else apply(op, value), power)
                continue
            if op == "exp":
                for part in scaled(inner, power):
                    if not part.factors and abs(part.coefficient) < _LARGEST_FOLDED:
                        coefficient *= math.exp(part.coefficient)
                    elif len(part.factors) == 1 and part.factors[0][::2] == ("log", 1):
                        pending.append(Factor(GROUP, part.factors[0].inner, part.coefficient))
                    else:
                        exponent.append(part)
                continue
            if op == GROUP and len(inner) == 1 and (power.is_integer() or inner[0].coefficient > 0):
                coefficient *= apply("^", inner[0].coefficient, power)
                pending.extend(factor.raised(factor.power * power) for factor in inner[0].factors)
                continue
            op, inner, outside = _standard(op, inner, power.is_integer(), pivot)
            coefficient *= apply("^", outside, power)
        powers[op, inner, index] = powers.get((op, inner, index), 0.0) + power
    factors = [Factor(op, inner, power, index) for (op, inner, index), power in powers.items() if power != 0]
    if exponent and (total := tidy(exponent)):
        factors.append(Factor("exp", total))
    return Term(coefficient, tuple(sorted(factors, key=_factor_shape) if len(factors) > 1 else factors))


def _standard(op: str, inner: Sum, may_negate: bool, pivot: Pivot) -> tuple[str, Sum, float]:
    """One spelling for a group's scale and a function's sign and phase, and the number that comes out."""
    if op == GROUP:
        by = pivot(inner) if may_negate else abs(pivot(inner))
        return op, tuple(Term(term.coefficient / by, term.factors) for term in inner), by
    if not may_negate:
        return op, inner, 1.0
    sign = 1.0
    if inner[-1].coefficient < 0 and op in _ODD + _EVEN:
        inner, sign = scaled(inner, -1.0), -1.0 if op in _ODD else 1.0
    if op in ("sin", "cos") and not inner[0].factors and abs(inner[0].coefficient) < _LARGEST_PHASE:
        turns = round(inner[0].coefficient / (math.pi / 2))
        inner = (Term(inner[0].coefficient - turns * math.pi / 2), *inner[1:])
        quarter = (turns + (op == "cos")) % 4
        op, sign = ("sin", "cos")[quarter % 2], sign if quarter < 2 else -sign
    return op, inner, sign
