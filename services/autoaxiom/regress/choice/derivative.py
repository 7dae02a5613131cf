"""A formula's slope by one input, as a formula."""

from __future__ import annotations

from collections.abc import Callable

from autoaxiom.language.ir import Expr, call, const, distinct, sym
from autoaxiom.language.operators import OPERATORS

_ZERO, _ONE = const(0), const(1)
# Each function's slope, from the function itself and its argument.
_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "neg": lambda f, u: const(-1),
    **{name: op.slope for name, op in OPERATORS.items() if op.slope},
    "abs": lambda f, u: call("if", call("<", u, 0), -1, 1),
}


def derivative(expr: Expr, name: str) -> Expr | None:
    """None if the formula may jump as that input changes. At a kink, it is the slope of one side."""
    slopes: dict[Expr, Expr] = {}
    for node in distinct(expr):
        parts = [slopes[arg] for arg in node.args]
        if all(part == _ZERO for part in parts):
            slopes[node] = _ONE if node == sym(name) else _ZERO
        elif (slope := _chained(node, parts)) is None:
            return None
        else:
            slopes[node] = slope
    return slopes[expr]


def _chained(node: Expr, slopes: list[Expr]) -> Expr | None:
    def total(*products: tuple[Expr, Expr]) -> Expr:
        terms = [by if slope == _ONE else by * slope for by, slope in products if slope != _ZERO]
        return sum(terms[1:], terms[0])

    if node.op in _SLOPES:
        return total((_SLOPES[node.op](node, node.args[0]), slopes[0]))
    if node.op == "if":  # its condition is steady, or that would have been refused
        return call("if", node.args[0], *slopes[1:])
    if len(node.args) != 2:
        return None
    (u, v), (du, dv) = node.args, slopes
    match node.op:
        case "+" | "-":
            return total((_ONE, du), (const(1 if node.op == "+" else -1), dv))
        case "*":
            return total((v, du), (u, dv))
        case "/":
            return total((v, du), (-u, dv)) / v**2
        case "^":
            lowered = const(v.value - 1) if v.op == "const" else v - 1
            return total((v * u**lowered, du), (node * call("log", u), dv))
        case "min" | "max":
            return call("if", call("<" if node.op == "min" else ">", u, v), du, dv)
    return None
