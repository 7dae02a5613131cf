"""Dimensional analysis in which every number is pure, so that none can convert a unit."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from autoaxiom.language.ir import Expr
from autoaxiom.language.printer import show
from autoaxiom.regress.problem import Dimension, Task

_Powers = Mapping[str, Fraction]
_ALIKE = ("+", "-", "min", "max", "clamp", "neg", "abs", "<", "<=", ">", ">=", "==", "!=")
_FINEST_ROOT = 12  # a dimension under any other power is no longer a dimension


class _Mismatch(Exception):
    pass


def unit_fault(expr: Expr, task: Task) -> str | None:
    """Why the formula lacks the target's dimension, if it does. Every column that it reads needs one."""
    assert task.dimensions is not None
    *inputs, target = task.dimensions
    try:
        found = _powers(expr, dict(zip(task.names, inputs, strict=True)))
        is_right = found is None or target is None or found == _exact(target)
    except _Mismatch as mismatch:
        return str(mismatch)
    return None if is_right else "the formula does not have the target's dimension"


def _exact(dimension: Dimension) -> _Powers:
    return {
        base: Fraction(power).limit_denominator(_FINEST_ROOT) for base, power in dimension.items() if power
    }


def _powers(node: Expr, columns: Mapping[str, Dimension | None]) -> _Powers | None:
    """None stands for any dimension: that of zero, or of a column without a unit."""
    if node.op == "const":
        return {} if node.value else None
    if node.op == "sym":
        return None if (dimension := columns[node.name]) is None else _exact(dimension)
    args = [_powers(arg, columns) for arg in node.args]
    if node.op in (*_ALIKE, "if"):
        known = [arg for arg in args[node.op == "if" :] if arg is not None]
        if any(arg != known[0] for arg in known):
            raise _Mismatch(f"'{show(node)}' mixes dimensions")
        return known[0] if known else None
    if node.op in ("*", "/"):
        a, b = args
        if a is None or b is None:
            return None
        sign = 1 if node.op == "*" else -1
        return {base: p for base in {*a, *b} if (p := a.get(base, 0) + sign * b.get(base, Fraction(0)))}
    if node.op == "sqrt" or (node.op == "^" and node.args[1].op == "const"):
        power = 0.5 if node.op == "sqrt" else node.args[1].value
        ratio = Fraction(power).limit_denominator(_FINEST_ROOT)
        if not args[0] or float(ratio) == power:
            return args[0] and {base: p * ratio for base, p in args[0].items() if ratio}
    if any(args) and node.op not in ("and", "or", "not"):
        raise _Mismatch(f"'{show(node)}' needs a pure number")
    return {}
