"""Searches in a vector or a table, written as balanced trees of `if`."""

from __future__ import annotations

from collections.abc import Sequence

from autoaxiom.language.ir import Expr, call, const

# The fault of a computed index. No law is likely to hold the same node, so a verdict can tell it from others.
NO_ELEMENT = call("clamp", 0, 0.5, -0.5)


def sign(x: Expr) -> Expr:
    return call("if", call(">", x, 0), 1, call("if", call("<", x, 0), -1, 0))


def extreme_index(op: str, elements: Sequence[Expr], first: int = 0) -> tuple[Expr, Expr]:
    """The first index of the `min` or the `max`, and that value."""
    if not (half := len(elements) // 2):
        return const(first), elements[0]
    early, a = extreme_index(op, elements[:half], first)
    late, b = extreme_index(op, elements[half:], first + half)
    return call("if", call(">=" if op == "max" else "<=", a, b), early, late), call(op, a, b)


def element(elements: Sequence[Expr], index: Expr) -> Expr:
    """The index is rounded, as an integer control is. As in Python, a negative one counts from the end."""
    count, index = len(elements), index if index.op in ("round", "floor", "ceil") else call("round", index)
    is_inside = call("and", call(">=", index, -count), call("<", index, count))
    place = call("if", call("<", index, 0), index + count, index)
    chosen = _piece(place, elements, range(count))
    return call("if", is_inside, chosen, NO_ELEMENT)


def interpolated(x: Expr, points: Sequence[float], values: Sequence[Expr]) -> Expr:
    segments = []
    for left, right, start, end in zip(points, points[1:], values, values[1:], strict=False):
        share = (call("clamp", x, left, right) - left) / (const(right) - left)
        line = start + (end - start) * share
        # Rounding could take it a little past its ends.
        is_fixed = start.op == end.op == "const"
        segments.append(call("clamp", line, *sorted((start.value, end.value))) if is_fixed else line)
    return _piece(x, segments, points)


def _piece(x: Expr, pieces: Sequence[Expr], starts: Sequence[float]) -> Expr:
    """The last piece that starts at or before `x`, or else the first."""
    if not (half := len(pieces) // 2):
        return pieces[0]
    before, after = _piece(x, pieces[:half], starts), _piece(x, pieces[half:], starts[half:])
    return call("if", call("<", x, starts[half]), before, after)
