"""Building nodes from what was written, with the sugar removed. Shared by both source forms."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import reduce

from autoaxiom.errors import did_you_mean
from autoaxiom.language.domain import OUTSIDE_KINDS, UNBOUNDED, Horizon, Outside
from autoaxiom.language.ir import Expr, Position, substitute, symbols
from autoaxiom.language.limits import MAX_LENGTH, MAX_NAME, MAX_STEPS, MAX_SUBSTEPS, too_large
from autoaxiom.language.operators import CONSTANTS, constant_value
from autoaxiom.language.statements import refuse

_ALIASES = {"ln": "log", "**": "^", "pow": "^", "std": "sd", "SD": "sd"}
# Gymnasium reads "module:name" as an order to import that module, so there is no colon here.
_GYMNASIUM_ID = re.compile(r"(\w[\w-]*/)?\w[\w.-]*", re.ASCII)


def number(value: float, position: Position) -> Expr:
    if not math.isfinite(value):
        refuse("this number is too large", position, "the largest is about 1.8e308")
    return Expr("const", value=value + 0.0, position=position)


def name(text: str, position: Position) -> str:
    if len(text) > MAX_NAME:
        refuse(f"this name is longer than {MAX_NAME} characters", position)
    return str(text)


def node(op: str, args: Sequence[Expr], position: Position) -> Expr:
    op = name(_ALIASES.get(op, op), position)
    if op in ("const", "sym"):
        refuse(f"unknown function '{op}'", position)
    if op in ("min", "max") and len(args) > 2:
        return chain(op, args, position)
    if op == "@" and args[1:] and args[0].op in ("neg", "*", "@") and args[0].args:
        # Only a product with a vector has a value, so -K @ x is read as -(K @ x).
        *factors, matrix = args[0].args
        return node(args[0].op, (*factors, node(op, (matrix, *args[1:]), position)), position)
    expr = Expr(op, tuple(args), position=position)
    if problem := too_large(expr):
        refuse(problem, position, "shorten it, or name parts of it with rules")
    return expr


def chain(op: str, args: Sequence[Expr], position: Position) -> Expr:
    return reduce(lambda left, right: node(op, (left, right), position), args)


def negated(arg: Expr, position: Position) -> Expr:
    return number(-arg.value, position) if arg.op == "const" else node("neg", (arg,), position)


def constant(expr: Expr, what: str) -> float:
    value = constant_value(substitute(expr, CONSTANTS))
    if math.isnan(value):
        hint = f"it cannot read '{read[0]}'" if (read := symbols(expr)) else ""
        refuse(f"{what} must be a finite number", expr.position, hint)
    return value


def whole(value: float, what: str, low: int, high: int, position: Position | None) -> int:
    if not low <= value <= high or value != int(value):
        refuse(f"{what} must be a whole number from {low:,} to {high:,}, not {value:.15g}", position)
    return int(value)


def length(value: float, position: Position | None) -> int:
    return whole(value, "a vector's length", 2, MAX_LENGTH, position)


def bounds(low: float, high: float, position: Position | None) -> tuple[float, float]:
    if low > high:
        refuse(f"the range {low:g}..{high:g} is empty", position, "write the smaller end first")
    return low, high


def horizon(steps: float, dt: float, unit: str | None, position: Position) -> Horizon:
    if not 0 < dt < math.inf:
        refuse("a step must last longer than 0", position)
    count = whole(steps, "the number of steps", 1, MAX_STEPS, position)
    if count * dt > UNBOUNDED:
        refuse(
            "this run lasts past t = 1e12, which is as far as proofs go",
            position,
            "use a longer unit of time",
        )
    return Horizon(count, dt, unit)


def substeps(count: float, position: Position) -> int:
    return whole(count, "the number of sub-steps", 1, MAX_SUBSTEPS, position)


def outside(kind: str, target: str, position: Position) -> Outside:
    if kind not in OUTSIDE_KINDS:
        hint = did_you_mean(kind, OUTSIDE_KINDS) or f"the kinds are {', '.join(OUTSIDE_KINDS)}"
        refuse(f"there is no kind of plant '{kind}'", position, hint)
    if kind == "gymnasium" and not _GYMNASIUM_ID.fullmatch(target):
        refuse(
            f"{target[:60]!r} is not a Gymnasium id", position, "such as CartPole-v1; it cannot name a module"
        )
    if not target.strip():
        refuse("the plant's file has no name", position)
    return Outside(str(kind), target)
