"""Between the IR and the normal form. Inside the search, column 3 is the symbol "3"."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cache, lru_cache, reduce

from autoaxiom.language.ir import Expr, call, const, sym
from autoaxiom.regress.problem import SEARCH_OPERATORS
from autoaxiom.regress.search.forms.form import (
    COLUMN,
    GROUP,
    Factor,
    Sum,
    Term,
    alone,
    column,
    scaled,
    tidy,
    with_factor,
)

_LEAST_FRACTION = 0.08  # x / 12 reads better than its decimal, and x / 50 no better than 0.02 * x
_MOST_SPELLED_POWER = 12  # as a product, where ^ is not allowed


@cache
def variable(index: int) -> Expr:
    return sym(str(index))


def read(expr: Expr) -> Sum:
    return tidy(_read(expr))


@lru_cache(maxsize=2000)
def _read(expr: Expr) -> Sum:
    if expr.op == "const":
        return (Term(expr.value),)
    if expr.op == "sym":
        return (alone(column(int(expr.name))),)
    a, b = _read(expr.args[0]), _read(expr.args[1]) if len(expr.args) > 1 else ()
    match expr.op:
        case "+":
            return a + b
        case "-":
            return a + scaled(b, -1.0)
        case "neg":
            return scaled(a, -1.0)
        case "*" | "/":
            if expr.op == "*" and len(a) == len(b) == 1:
                return (Term(a[0].coefficient * b[0].coefficient, a[0].factors + b[0].factors),)
            return (Term(1.0, (Factor(GROUP, a), Factor(GROUP, b, 1.0 if expr.op == "*" else -1.0))),)
        case "sqrt":
            return (alone(Factor(GROUP, a, 0.5)),)
        case "^" if expr.args[1].op == "const":
            return (alone(Factor(GROUP, a, expr.args[1].value)),)
        case "^":
            return (alone(Factor("exp", (Term(1.0, (Factor("log", a), Factor(GROUP, b))),))),)
    return (alone(Factor(expr.op, a)),)


def _without_sign(term: Term) -> Term:
    """-(1 - a) is a - 1."""
    for j, (op, inner, power, _) in enumerate(term.factors if term.coefficient < 0 else ()):
        if op == GROUP and power % 2 == 1 and any(part.coefficient < 0 for part in inner):
            return with_factor((term,), 0, j, Factor(op, scaled(inner, -1.0), power), times=-1.0)[0]
    return term


class _Unwritable(Exception):
    """The formula needs an operator that the task does not allow."""


class Writer:
    """Spells a form in few nodes, with the allowed operators only."""

    def __init__(self, names: Sequence[str] | None, operators: Collection[str]) -> None:
        self.names, self.operators = names, operators

    def write(self, form: Sum) -> Expr | None:
        try:
            return self._sum(form)
        except _Unwritable:
            return None

    def _call(self, op: str, *args: Expr | float) -> Expr:
        if op not in self.operators:
            raise _Unwritable
        return call(op, *args)

    def _sum(self, form: Sum) -> Expr:
        if not form:
            return const(0)
        common = abs(form[-1].coefficient)
        if len(form) > 1 and common != 1 and all(abs(term.coefficient) == common for term in form):
            signs = tuple(Term(math.copysign(1, term.coefficient), term.factors) for term in form)
            return self._term(alone(Factor(GROUP, signs), common))
        terms = sorted(form, key=lambda term: not term.factors)
        lead = next((i for i, term in enumerate(terms) if term.coefficient > 0), 0)
        total = self._term(terms.pop(lead))
        for coefficient, factors in terms:
            if "-" in self.operators and (coefficient < 0 or "+" not in self.operators):
                total = total - self._term(Term(-coefficient, factors))
            else:
                total = self._call("+", total, self._term(Term(coefficient, factors)))
        return total

    def _term(self, term: Term) -> Expr:
        term = _without_sign(term)
        coefficient, divides = term.coefficient, "/" in self.operators
        above, below = self._powers(term.factors, divides)
        divisor = round(1 / coefficient) if _LEAST_FRACTION < coefficient < 1 else 1
        if above and divides and divisor > 1 and 1 / divisor == coefficient:
            below.insert(0, const(divisor))
        elif above and coefficient == -1:
            above[0] = -above[0]
        elif not above or coefficient != 1:
            above.insert(0, const(coefficient))
        return self._call("/", self._product(above), self._product(below)) if below else self._product(above)

    def _product(self, parts: Sequence[Expr]) -> Expr:
        return reduce(lambda a, b: self._call("*", a, b), parts)

    def _powers(self, factors: Sequence[Factor], divides: bool) -> tuple[list[Expr], list[Expr]]:
        """Above and below the line. Like roots share one sign, and are then defined in more places."""
        alike: dict[object, list[Factor]] = {}
        for factor in sorted((f for f in factors if f.power), key=lambda f: abs(f.power) == 0.5):
            size = abs(factor.power) if divides else factor.power
            alike.setdefault(size if size % 1 else factor, []).append(factor)
        above: list[Expr] = []
        below: list[Expr] = []
        for group in alike.values():
            over = [self._base(f) for f in group if f.power > 0 or not divides]
            under = [self._base(f) for f in group if f.power < 0 and divides]
            base = (
                self._product(over) / self._product(under) if over and under else self._product(over or under)
            )
            power = abs(group[0].power) if divides else group[0].power
            (above if over else below).append(self._power(base, power))
        return above, below

    def _power(self, base: Expr, power: float) -> Expr:
        if power == 1:
            return base
        if power == 0.5 and "sqrt" in self.operators:
            return call("sqrt", base)
        if "^" in self.operators:
            return base**power
        if 1 < power <= _MOST_SPELLED_POWER and (2 * power).is_integer():
            return self._call("*", self._power(base, power - 1), base)
        return self._call("exp", self._call("*", power, self._call("log", base)))

    def _base(self, factor: Factor) -> Expr:
        op, inner = factor.op, factor.inner
        if op == COLUMN:
            return sym(self.names[factor.column]) if self.names else variable(factor.column)
        if op == GROUP:
            return self._sum(inner)
        if op == "exp" and "^" in self.operators:
            for j, part in enumerate(inner[0].factors if len(inner) == 1 else ()):
                if part.op == "log" and part.power == 1:
                    rest = inner[0].factors[:j] + inner[0].factors[j + 1 :]
                    return self._sum(part.inner) ** self._term(Term(inner[0].coefficient, rest))
            if "exp" not in self.operators:
                return const(math.e) ** self._sum(inner)
        if op in ("sin", "cos") and op not in self.operators:
            other, phase = ("cos", -math.pi / 2) if op == "sin" else ("sin", math.pi / 2)
            return self._call(other, self._sum(tidy((*inner, Term(phase)))))
        return self._call(op, self._sum(inner))


INDEXED = Writer(None, SEARCH_OPERATORS)
