"""Formulas as a user writes and reads them. `pi` is the number, unless a column has that name."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from functools import reduce

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite, substitute, sym
from autoaxiom.language.operators import OPERATORS

PI = "pi"
_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
_SPELLINGS = {"arctan": "atan", "arcsin": "asin"}
_MOST_IN_FRACTION = 32


def _fractions_of_pi() -> dict[float, tuple[int, int, int]]:
    """Each p * pi^k / q, computed as the search's short numbers are."""
    whole = range(1, _MOST_IN_FRACTION + 1)
    powers = {1: math.pi, -1: 1 / math.pi, 2: math.pi**2, -2: math.pi**-2, -3: math.pi**-3}
    return {
        p * unit / q: (p, power, q)
        for power, unit in powers.items()
        for p in whole
        for q in whole
        if math.gcd(p, q) == 1
    }


_OF_PI = _fractions_of_pi()


def parse(text: str, source: str) -> Expr:
    """Handbooks also write exp[x], arctan and log10."""
    from autoaxiom.language.parser import parse_expr

    def respelled(node: Expr) -> Expr:
        if node.op == "log10" and len(node.args) == 1:
            return call("log", node.args[0]) / call("log", 10)
        return Expr(_SPELLINGS[node.op], node.args) if node.op in _SPELLINGS else node

    return rewrite(parse_expr(text.translate(str.maketrans("[]", "()")), source), respelled)


def sides(text: str) -> tuple[Expr | None, Expr]:
    """What stands before the `=`, if there is one, and the model."""
    *left, right = _EQUALS.split(text, maxsplit=1)
    return parse(left[0], "the model's left side") if left else None, parse(right, "the model")


def parse_formula(text: str, names: Collection[str], source: str = "the formula") -> Expr:
    """A formula over `names` that gives a number."""
    expr = with_number_pi(parse(text, source), names)
    check_operators(expr)
    for node in distinct(expr):
        if node.op == "sym" and node.name not in names:
            raise InputError(f"the formula reads '{node.name}', but the inputs are {', '.join(names)}")
    return expr


def with_number_pi(expr: Expr, names: Collection[str]) -> Expr:
    return expr if PI in names else substitute(expr, {PI: const(math.pi)})


def check_operators(expr: Expr) -> None:
    def kind(node: Expr) -> str:
        return OPERATORS[node.op].gives if node.args else "real"

    for node in distinct(expr):
        if node.op in ("sym", "const"):
            continue
        if (operator := OPERATORS.get(node.op)) is None:
            hint = did_you_mean(node.op, filter(str.isalpha, OPERATORS))
            raise InputError(f"a fitted formula cannot use '{node.op}'" + f"; {hint}" * bool(hint))
        if len(node.args) != len(operator.takes):
            raise InputError(f"'{node.op}' takes {len(operator.takes)} argument(s), not {len(node.args)}")
        if tuple(map(kind, node.args)) != operator.takes:
            raise InputError(f"'{node.op}' is given a condition for a number, or a number for a condition")
    if kind(expr) != "real":
        raise InputError("a fitted formula must give a number, not a condition")


def with_symbol_pi(expr: Expr) -> Expr:
    """0.159... * q / r becomes q / (2 * pi * r)."""
    above, below = _factors(expr)
    if above[0].op != "const" or abs(above[0].value) not in _OF_PI:
        return expr.with_args(tuple(map(with_symbol_pi, expr.args)))
    number = above.pop(0).value
    p, power, q = _OF_PI[abs(number)]
    pi = sym(PI) if abs(power) == 1 else sym(PI) ** abs(power)
    above = [const(p)] * (p > 1) + [pi] * (power > 0) + list(map(with_symbol_pi, above)) or [const(1)]
    below = [const(q)] * (q > 1) + [pi] * (power < 0) + list(map(with_symbol_pi, below))
    above[0] = -above[0] if number < 0 else above[0]
    top = reduce(Expr.__mul__, above)
    return top / reduce(Expr.__mul__, below) if below else top


def _factors(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """Those above the line, and those below."""
    if expr.op not in ("*", "/"):
        return [expr], []
    (above, below), (over, under) = map(_factors, expr.args)
    return (
        (above + over, below + under)
        if expr.op == "*"
        else (above, [*below, expr.args[1]] if under else below + over)
    )
