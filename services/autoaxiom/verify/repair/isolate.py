"""Solving a condition for one control. The answer is a proposal: the repaired law is proved afresh."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from autoaxiom.language.algebra import Polynomial, collect, expand, plus
from autoaxiom.language.ir import Expr, call, const, symbols
from autoaxiom.verify.logic import ascending, negation
from autoaxiom.verify.scope import Scope


class Bound(NamedTuple):
    """The control must stay on one side of `above / below`, except where one of `unless` holds."""

    upper: bool
    strict: bool
    above: Polynomial
    below: Polynomial
    unless: tuple[Expr, ...] = ()


# Each alternative is a list of bounds that together make the condition hold.
Alternatives = list[list[Bound]]

_INVERSES: dict[str, Callable[[Expr], Expr]] = {
    "exp": lambda y: call("log", y),
    "log": lambda y: call("exp", y),
    "sqrt": lambda y: y**2,
    "sin": lambda y: call("asin", y),
    "asin": lambda y: call("sin", y),
    "sigmoid": lambda y: call("log", y / (const(1) - y)),
    "tanh": lambda y: call("log", (y + 1) / (const(1) - y)) / 2,
}
_MOST_ALTERNATIVES = 4
_MOST_CASES = 200


class Isolation:
    def __init__(self, control: str, scope: Scope) -> None:
        self._control, self._scope, self._cases = control, scope, 0

    def _reads(self, *exprs: Expr) -> bool:
        return self._control in symbols(*exprs)

    def solve(self, condition: Expr) -> Alternatives:
        self._cases += 1
        low, high, _ = self._scope.enclose(condition)
        if low == high or not self._reads(condition) or self._cases > _MOST_CASES:
            return [[]] if low else []
        op, args = condition.op, condition.args
        if op == "not":
            return self.solve(negation(args[0]))
        if op == "and":
            # A part that the control cannot affect is not this repair's to meet.
            unbounded: Alternatives = [[]]
            first, second = (self.solve(arg) if self._reads(arg) else unbounded for arg in args)
            return [a + b for a in first for b in second][:_MOST_ALTERNATIVES]
        if op == "or":
            return self._either(*args)
        if op == "==":
            return self.solve(call("and", call("<=", *args), call(">=", *args)))
        if op == "!=":
            return self.solve(call("or", call(">", *args), call("<", *args)))
        small, large = ascending(condition)
        return self._at_most_zero(plus(expand(small), expand(large), -1), strict=op in ("<", ">"))

    def _either(self, first: Expr, second: Expr) -> Alternatives:
        if self._reads(first) and self._reads(second):
            return self.solve(first) + self.solve(second)
        excuse, rest = (second, first) if self._reads(first) else (first, second)
        unless = (excuse,) if self._scope.enclose(excuse).high else ()
        return [[bound._replace(unless=unless + bound.unless) for bound in way] for way in self.solve(rest)]

    def _at_most_zero(self, polynomial: Polynomial, *, strict: bool) -> Alternatives:
        """Write it as factor * part + rest, where only `part` reads the control."""
        factor: Polynomial = {}
        rest: Polynomial = {}
        parts = set()
        for term, coefficient in polynomial.items():
            reading = [atom for atom in term if self._reads(atom)]
            if reading:
                parts.add(
                    reading[0] ** 2 if reading[1:] == reading[:1] else collect({tuple(reading): Fraction(1)})
                )
            (factor if reading else rest)[tuple(atom for atom in term if atom not in reading)] = coefficient
        low, high, _ = self._scope.enclose(collect(factor))
        if len(parts) != 1:
            return []
        (part,) = parts
        if low > 0 or high < 0:
            return self._bounded(part, factor, rest, upper=low > 0, strict=strict)
        # The factor may be zero, where the control has no say, so each sign is solved away from it.
        ways: Alternatives = [[]]
        for sign, possible in ((1, high > 0), (-1, low < 0)):
            if possible:
                excuse = call("<", collect(plus({}, factor, sign)), 1e-9)
                found = self._bounded(part, factor, rest, upper=sign > 0, strict=strict)
                ways = [a + [x._replace(unless=(excuse, *x.unless)) for x in b] for a in ways for b in found]
        return ways

    def _bounded(
        self, part: Expr, factor: Polynomial, rest: Polynomial, *, upper: bool, strict: bool
    ) -> Alternatives:
        above, below = plus({}, rest, -1 if upper else 1), plus({}, factor, 1 if upper else -1)
        if part.op == "sym":
            return [[Bound(upper, strict, above, below)]]
        limit, args = collect(above) / collect(below), part.args

        def keeps(expr: Expr) -> Expr:
            return call(("<" if upper else ">") + ("" if strict else "="), expr, limit)

        both, either = ("and", "or") if upper else ("or", "and")
        if part.op in ("max", "min"):
            return self.solve(call(both if part.op == "max" else either, *map(keeps, args)))
        if part.op == "abs":
            return self.solve(call(both, keeps(args[0]), keeps(-args[0])))
        if part.op == "clamp":
            return self.solve(keeps(call("min", call("max", args[0], args[1]), args[2])))
        if part.op == "if":
            cases = call("or", negation(args[0]), keeps(args[1])), call("or", args[0], keeps(args[2]))
            return self.solve(call("and", *cases))
        if part.op == "/" and not self._reads(args[0]):
            return self.solve(call(">" if upper else "<", args[1], args[0] / limit))
        if part.op == "^" and args[1].op == "const" and args[1].value > 0:
            root = call("sqrt", limit) if args[1].value == 2 else limit ** (1 / args[1].value)
            inner = call("abs", args[0]) if args[1].value % 2 == 0 else args[0]
            return self.solve(call("<" if upper else ">", inner, root))
        if part.op in _INVERSES:
            # Strict, because the inverse is rounded.
            return self.solve(call("<" if upper else ">", args[0], _INVERSES[part.op](limit)))
        return []
