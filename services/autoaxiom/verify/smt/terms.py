"""SMT-LIB terms as text."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

# Bounds beyond these are loosened: a solver is slow on numbers of hundreds of digits.
TINY, HUGE = 1e-40, 1e40


def number(value: Fraction | int) -> str:
    if value < 0:
        return f"(- {number(-value)})"
    return f"{value}.0" if value.denominator == 1 else f"(/ {value.numerator}.0 {value.denominator}.0)"


def loosened(x: float, *, up: bool, digits: int) -> Fraction | None:
    """A short number at or beyond the decimal that `x` prints as. None for no bound."""
    if abs(x) > HUGE:
        return None if (x > 0) == up else Fraction(10**39) * int(math.copysign(1, x))
    if abs(x) < TINY:
        return Fraction(int(math.copysign(1, x)), 10**39) if x and (x > 0) == up else Fraction(0)
    context = Context(prec=digits, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return Fraction(context.create_decimal(repr(x)))


def every(*conditions: str) -> str:
    parts = [part for part in dict.fromkeys(conditions) if part != "true"]
    return f"(and {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "true"


def implies(condition: str, consequence: str) -> str:
    return consequence if "true" in (condition, consequence) else f"(=> {condition} {consequence})"


def absolute(term: str) -> str:
    return f"(ite (< {term} 0.0) (- {term}) {term})"


def within(term: str, low: Fraction | None, high: Fraction | None) -> str:
    return every(
        "true" if low is None else f"(<= {number(low)} {term})",
        "true" if high is None else f"(<= {term} {number(high)})",
    )
