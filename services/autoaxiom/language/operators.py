"""The scalar operators and what they mean. Every pass has a table with these keys."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from autoaxiom.language.ir import Expr, symbols

Type = Literal["real", "bool"]


@dataclass(frozen=True)
class Operator:
    takes: tuple[Type, ...]
    gives: Type
    meaning: Callable[..., float]
    commutative: bool = False


def _sigmoid(x: float) -> float:
    # Neither form can overflow.
    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))


def _clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high) if low <= high else math.nan


def _real(arity: int, meaning: Callable[..., float], *, commutative: bool = False) -> Operator:
    takes: tuple[Type] = ("real",)
    return Operator(takes * arity, "real", meaning, commutative)


def _comparison(meaning: Callable[..., float], *, commutative: bool = False) -> Operator:
    return Operator(("real", "real"), "bool", meaning, commutative)


OPERATORS: dict[str, Operator] = {
    "+": _real(2, operator.add, commutative=True),
    "-": _real(2, operator.sub),
    "*": _real(2, operator.mul, commutative=True),
    "/": _real(2, operator.truediv),
    "^": _real(2, math.pow),  # see also `has_constant_exponent`
    "neg": _real(1, operator.neg),
    "exp": _real(1, math.exp),
    "log": _real(1, math.log),
    "sqrt": _real(1, math.sqrt),
    "tanh": _real(1, math.tanh),
    "sigmoid": _real(1, _sigmoid),
    "sin": _real(1, math.sin),
    "cos": _real(1, math.cos),
    "tan": _real(1, math.tan),
    "asin": _real(1, math.asin),
    "atan": _real(1, math.atan),
    "sinh": _real(1, math.sinh),
    "cosh": _real(1, math.cosh),
    "abs": _real(1, abs),
    "floor": _real(1, math.floor),
    "ceil": _real(1, math.ceil),
    "round": _real(1, round),  # halves go to the even neighbour, as in Python
    "min": _real(2, min, commutative=True),
    "max": _real(2, max, commutative=True),
    "clamp": _real(3, _clamp),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "==": _comparison(operator.eq, commutative=True),
    "!=": _comparison(operator.ne, commutative=True),
    # `and` and `or` short-circuit, so their order decides what must be defined.
    "and": Operator(("bool", "bool"), "bool", lambda a, b: a and b),
    "or": Operator(("bool", "bool"), "bool", lambda a, b: a or b),
    "not": Operator(("bool",), "bool", operator.not_),
    "if": Operator(("bool", "real", "real"), "real", lambda c, a, b: a if c else b),
}


def has_constant_exponent(power: Expr) -> bool:
    """Only then may the base be negative, and only if the exponent is whole."""
    return not symbols(power.args[1])


def apply(op: str, *args: float) -> float:
    """One operator on defined arguments. Truth is 1 or 0, and a fault is NaN."""
    try:
        result = float(OPERATORS[op].meaning(*args))
    except (ValueError, OverflowError, ZeroDivisionError):
        return math.nan
    return result if math.isfinite(result) else math.nan


def is_scalar(node: Expr) -> bool:
    """Whether a node is a plain operator. With one argument, `min` and `max` reduce a vector."""
    return node.op in OPERATORS and len(node.args) == len(OPERATORS[node.op].takes)


def constant_value(expr: Expr) -> float:
    """The value of a scalar expression that reads no symbol. Anything else, or a fault, is NaN."""
    if expr.op == "const":
        return expr.value
    if not is_scalar(expr):
        return math.nan
    args = [constant_value(arg) for arg in expr.args]
    if math.isnan(args[0]):
        return math.nan
    if expr.op == "if":
        return args[1] if args[0] else args[2]
    if expr.op in ("and", "or") and bool(args[0]) == (expr.op == "or"):
        return args[0]
    return math.nan if any(map(math.isnan, args)) else apply(expr.op, *args)
