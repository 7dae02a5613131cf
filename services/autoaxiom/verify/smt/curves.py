"""Linear facts about smooth functions, so that a solver for polynomials can reason about them."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from autoaxiom.language.ir import Expr, call, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.scope import Enclosure, Scope
from autoaxiom.verify.smt.terms import HUGE, TINY, every, implies, loosened, number, within

X = sym("x")

# The slope of each function that is followed as a curve, from the function itself and `X`.
SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    **{name: op.slope for name, op in OPERATORS.items() if op.slope and op.accuracy == "library"},
    "^": lambda f, x: _power_slope(*f.args),
}


def _power_slope(base: Expr, exponent: Expr) -> Expr:
    if exponent == X:
        return call("log", base) * base**X
    # A whole exponent must stay a number, or the slope would be undefined for a negative base.
    whole = whole_exponent(X**exponent)
    return exponent * X ** (exponent - 1 if whole is None else whole - 1)


@dataclass
class Curve:
    """The solver's variable `value` stands for `function` of `argument`, wherever `defined` holds."""

    function: Expr
    argument: str
    value: str
    defined: str
    knots: list[float] = field(default_factory=lambda: [-math.inf, math.inf])

    def _over(self, expr: Expr, low: float, high: float) -> Enclosure:
        return Scope({X.name: (low, high)}, REALS).enclose(expr)

    def is_met(self, x: float, y: float) -> bool:
        low, high, _ = self._over(self.function, x, x)
        return low - 1e-13 * abs(low) <= y <= high + 1e-13 * abs(high)

    def split(self, x: float) -> list[str]:
        """New facts for the two pieces on either side of a knot at `x`, or very near it."""
        x = 0.0 if abs(x) < TINY else x
        index = bisect_left(self.knots, x)
        if abs(x) > HUGE or self.knots[index] == x:
            return []
        before, after = self.knots[index - 1], self.knots[index]
        room = min(x - before, after - x, abs(x) or 1) / 16
        x, digits = next(
            ((y, d) for d in range(1, 17) if abs((y := float(f"{x:.{d}g}")) - x) <= room), (x, 17)
        )
        self.knots.insert(index, x)
        digits = min(2 * digits + 4, 17)
        return [implies(self.defined, self._piece(*span, digits)) for span in ((before, x), (x, after))]

    def _piece(self, low: float, high: float, digits: int) -> str:
        image = self._over(self.function, low, high)
        facts = [within(self.value, *_loose(image, digits))]
        slope = self._over(SLOPES[self.function.op](self.function, X), low, high)
        if image.suspect is None:
            for end in (low, high):
                if math.isfinite(end):
                    facts += self._cone(end, end == low, slope, digits)
        ends = (REALS.exactly(end) if math.isfinite(end) else None for end in (low, high))
        return implies(within(self.argument, *ends), every(*facts))

    def _cone(self, end: float, rightwards: bool, slope: Enclosure, digits: int) -> Iterator[str]:
        """By the mean value theorem, the curve leaves a knot between its least and greatest slope."""
        heights, slopes = _loose(self._over(self.function, end, end), digits), _loose(slope, digits)
        run = f"(- {self.argument} {number(REALS.exactly(end))})"
        for op, height, rise in zip(
            (">=", "<="), heights, slopes if rightwards else slopes[::-1], strict=True
        ):
            if height is not None and rise is not None:
                yield f"({op} {self.value} (+ {number(height)} (* {number(rise)} {run})))"


def _loose(bounds: Enclosure, digits: int) -> tuple[Fraction | None, Fraction | None]:
    return loosened(bounds.low, up=False, digits=digits), loosened(bounds.high, up=True, digits=digits)


def related(a: Curve, b: Curve) -> str:
    """What two curves say about each other."""
    same = f"(= {a.argument} {b.argument})"
    if a.function == b.function:
        fact = implies(same, f"(= {a.value} {b.value})")
        if OPERATORS[a.function.op].rising:
            fact = every(
                fact, *(f"(= ({op} {a.argument} {b.argument}) ({op} {a.value} {b.value}))" for op in "<>")
            )
    elif {a.function.op, b.function.op} == {"sin", "cos"}:
        fact = implies(same, f"(= (+ (* {a.value} {a.value}) (* {b.value} {b.value})) 1.0)")
    elif {a.function.op, b.function.op} == {"exp", "log"}:
        fact = every(*(f"(= ({op} {a.argument} {b.value}) ({op} {a.value} {b.argument}))" for op in "<>"))
    else:
        return "true"
    return implies(every(a.defined, b.defined), fact)
