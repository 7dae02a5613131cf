"""Red lines are proved over the reals, so a run allows them the error of rounding."""

from __future__ import annotations

from autoaxiom.language.domain import TOLERANCE
from autoaxiom.language.ir import Expr, call


def widened(low: float, high: float) -> tuple[float, float]:
    """A range with the tolerance added. A bound of 0 takes its scale from the other, up to 1."""
    floor = min(1.0, max(abs(low), abs(high)))
    return low - TOLERANCE * max(floor, abs(low)), high + TOLERANCE * max(floor, abs(high))


def lenient(condition: Expr, *, wanted: bool = True) -> Expr:
    """`condition`, with each comparison that is all but a tie settled the way that gives `wanted`."""
    op = condition.op
    if op in ("and", "or", "not"):
        return call(op, *(lenient(arg, wanted=wanted != (op == "not")) for arg in condition.args))
    if op in (">", ">="):
        return lenient(call(op.replace(">", "<"), *reversed(condition.args)), wanted=wanted)
    if op not in ("<", "<=", "==" if wanted else "!="):
        return condition
    left, right = condition.args
    # Where one side is a number, the slack goes with it, and is worked out once for the run.
    if op in ("<", "<=") and left.op == "const":
        return call(op, left - _slack(left) if wanted else left + _slack(left), right)
    if op in ("<", "<="):
        return call(op, left, right + _slack(right) if wanted else right - _slack(right))
    return call("<=" if wanted else ">", call("abs", left - right), _slack(right))


def lenient_but_for_ties(condition: Expr, *, wanted: bool = True) -> Expr:
    """As `lenient`, but a strict comparison stays as it is: a count that reaches 10 is not under 10."""
    op = condition.op
    if op in ("and", "or", "not"):
        return call(
            op, *(lenient_but_for_ties(arg, wanted=wanted != (op == "not")) for arg in condition.args)
        )
    return (
        condition
        if (op in ("<", ">")) == wanted and op not in ("==", "!=")
        else lenient(condition, wanted=wanted)
    )


def _slack(side: Expr) -> Expr:
    if side.op == "const" and side.value:
        return call("abs", side) * TOLERANCE
    return call("max", call("abs", side), 1) * TOLERANCE
