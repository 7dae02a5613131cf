"""Each operator on intervals: bounds on its value where it is defined, and whether it always is."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from math import inf

from autoaxiom.language.operators import OPERATORS
from autoaxiom.verify.arithmetic import DOUBLES, REALS, SLACK, Arithmetic, Interval, is_plain, padded

Image = tuple[float, float, bool]
Rule = Callable[..., Image]

_ANYTHING: Image = (-inf, inf, False)
# Below the logarithm of any positive double.
_LEAST_LOG = -745.0


def _hull(parts: list[Interval], defined: bool = True) -> Image:
    return min(parts)[0], max([high for _, high in parts]), defined


def _add(numbers: Arithmetic, a: Interval, b: Interval) -> Image:
    return numbers.add(a[0], b[0])[0], numbers.add(a[1], b[1])[1], True


def _multiply(numbers: Arithmetic, a: Interval, b: Interval) -> Image:
    return _hull([numbers.multiply(x, y) for x in {*a} for y in {*b}])


def _divide(numbers: Arithmetic, a: Interval, b: Interval) -> Image:
    if b[0] < 0 < b[1] or b == (0, 0):
        return _ANYTHING
    if b[1] <= 0:
        a, b = (-a[1], -a[0]), (-b[1], -b[0])

    def quotient(x: float, y: float) -> Interval:
        return numbers.divide(x, y) if y and math.isfinite(x) else (x and x * inf, x and x * inf)

    return quotient(a[0], b[a[0] >= 0])[0], quotient(a[1], b[a[1] < 0])[1], b[0] > 0


def magnitude(a: Interval) -> Interval:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


def _power_at(numbers: Arithmetic, base: float, exponent: float) -> Interval:
    """For a base that is not negative."""
    if exponent == 0 or base == 1:
        return 1.0, 1.0
    if base == 0:
        return (0.0, 0.0) if exponent > 0 else padded(inf)
    if is_plain(base) and exponent in range(-16, 17):
        exact = Fraction(base) ** int(exponent)
        if is_plain(float(exact)) and float(exact) == exact:
            return float(exact), float(exact)
    values = [_or_infinite(math.pow, x, y) if x else 0.0 if y > 0 else inf
              for x in numbers.around(base) for y in numbers.around(exponent)]  # fmt: skip
    return max(padded(min(values))[0], 0.0), padded(max(values))[1]


def _power(numbers: Arithmetic, a: Interval, b: Interval) -> Image:
    if a[1] < 0:
        return _ANYTHING
    # The logarithm of a power is bilinear, so its extremes are at corners.
    corners = [_power_at(numbers, x, y) for x in {max(a[0], 0.0), a[1]} for y in {*b}]
    return _hull(corners, a[0] > 0 or (a[0] == 0 and b[0] >= 0))


def whole_power(numbers: Arithmetic, a: Interval, exponent: float) -> Image:
    """Under a constant whole exponent the base may be negative."""
    if exponent == 2:
        low, high = magnitude(a)
        return numbers.multiply(low, low)[0], numbers.multiply(high, high)[1], True
    if exponent % 2 == 0:
        return _power(numbers, magnitude(a), (exponent, exponent))
    parts = []
    if a[1] >= 0:
        parts.append(_power(numbers, a, (exponent, exponent))[:2])
    if a[0] < 0:
        low, high, _ = _power(numbers, (-a[1], -a[0]), (exponent, exponent))
        parts.append((-high, -low))
    return _hull(parts, exponent > 0 or not a[0] <= 0 <= a[1])


def _or_infinite(function: Callable[..., float], *args: float) -> float:
    try:
        return function(*args)
    except OverflowError:
        return math.copysign(inf, args[0])


def _increasing(
    op: str, anchor: Interval, image: Interval = (-inf, inf), domain: Interval = (-inf, inf)
) -> Rule:
    """A library function that passes exactly through the point `anchor`."""
    function = OPERATORS[op].meaning

    def at(x: float) -> Interval:
        x = min(max(x, domain[0]), domain[1])
        return padded(-inf if op == "log" and x == 0 else _or_infinite(function, x))

    def rule(numbers: Arithmetic, a: Interval) -> Image:
        if a[1] < domain[0] or a[0] > domain[1]:
            return _ANYTHING
        low = max(at(numbers.around(a[0])[0])[0], anchor[1] if a[0] >= anchor[0] else image[0])
        if op == "log" and numbers is DOUBLES:
            low = max(low, _LEAST_LOG)
        high = min(at(numbers.around(a[1])[1])[1], anchor[1] if a[1] <= anchor[0] else image[1])
        return low, high, domain[0] <= a[0] and a[1] <= domain[1] and (op != "log" or a[0] > 0)

    return rule


def _may_reach(a: Interval, phase: float, period: float) -> bool:
    """Whether phase + k * period may lie in `a`, for some whole k."""
    if a[1] - a[0] >= period or magnitude(a)[1] > 1e14:
        return True
    slack = SLACK * (1 + magnitude(a)[1])
    return math.ceil((a[0] - phase) / period - slack) <= math.floor((a[1] - phase) / period + slack)


def _at_ends(numbers: Arithmetic, function: Callable[[float], float], a: Interval) -> Image:
    ends = numbers.around(a[0])[0], numbers.around(a[1])[1]
    return _hull([padded(function(x)) if x else (function(x), function(x)) for x in ends])


def _wave(function: Callable[[float], float], crest: float) -> Rule:
    def rule(numbers: Arithmetic, a: Interval) -> Image:
        top, bottom = _may_reach(a, crest, math.tau), _may_reach(a, crest + math.pi, math.tau)
        if top and bottom:
            return -1.0, 1.0, True
        low, high, _ = _at_ends(numbers, function, a)
        return -1.0 if bottom else max(low, -1.0), 1.0 if top else min(high, 1.0), True

    return rule


def _tan(numbers: Arithmetic, a: Interval) -> Image:
    return _ANYTHING if _may_reach(a, math.pi / 2, math.pi) else _at_ends(numbers, math.tan, a)


def _sqrt(numbers: Arithmetic, a: Interval) -> Image:
    if a[1] < 0:
        return _ANYTHING
    return numbers.root(max(a[0], 0.0))[0], numbers.root(a[1])[1], a[0] >= 0


def _atan2(numbers: Arithmetic, y: Interval, x: Interval) -> Image:
    """Off the negative half of the x axis, where it jumps, its extremes are at corners."""
    half_turn = math.pi if numbers is DOUBLES else math.nextafter(math.pi, inf)
    least, most = 0.0 if y[0] >= 0 else -half_turn, 0.0 if y[1] < 0 else half_turn
    if x[0] < 0 and y[0] < 0 <= y[1]:
        return least, most, True
    rises, runs = ({end for value in span for end in numbers.around(value)} for span in (y, x))
    corners = [padded(OPERATORS["atan2"].meaning(rise, run)) for rise in rises for run in runs]
    # At the origin it is 0, whatever the corners say.
    low, high, _ = _hull(corners + [(0.0, 0.0)] * (x[0] <= 0 <= x[1] and y[0] <= 0 <= y[1]))
    return max(low, least), min(high, most), True


def _mod(_: Arithmetic, a: Interval, b: Interval) -> Image:
    """The evaluator's remainder is exact but for its last addition, so the reals' arithmetic bounds both."""
    low, high, defined = min(b[0], 0.0), max(b[1], 0.0), not b[0] <= 0 <= b[1]
    least, most, _defined = _divide(REALS, a, b)
    if defined and math.isfinite(least) and most < math.floor(least) + 1:
        back = -float(math.floor(least))
        within_one_turn = _add(REALS, a, _multiply(REALS, (back, back), b)[:2])
        low, high = max(low, within_one_turn[0]), min(high, within_one_turn[1])
    return low, high, defined


def _step(function: Callable[[float], int]) -> Rule:
    def at(x: float) -> float:
        return float(function(x)) if math.isfinite(x) else x

    return lambda _, a: (at(a[0]), at(a[1]), True)


def _clamp(_: Arithmetic, a: Interval, low: Interval, high: Interval) -> Image:
    if low[0] > high[1]:
        return _ANYTHING
    least = max(min(a[0], high[0]), low[0])
    return least, min(max(a[1], low[1]), high[1]), low[1] <= high[0]


def _truth(always: bool, ever: bool) -> Image:
    return float(always), float(ever), True


def _equal(a: Interval, b: Interval) -> tuple[bool, bool]:
    return a[0] == a[1] == b[0] == b[1], a[0] <= b[1] and b[0] <= a[1]


_cosh = _increasing("cosh", (0.0, 1.0), (1.0, inf), (0.0, inf))

# `if`, `and` and `or` are missing because they narrow their branches: see Scope.
RULES: dict[str, Rule] = {
    "+": _add,
    "-": lambda numbers, a, b: _add(numbers, a, (-b[1], -b[0])),
    "*": _multiply,
    "/": _divide,
    "^": _power,
    "neg": lambda _, a: (-a[1], -a[0], True),
    **{
        name: _increasing(name, *op.rising, op.support[:2] if op.support else (-inf, inf))
        for name, op in OPERATORS.items()
        if op.rising
    },
    "sqrt": _sqrt,
    "sin": _wave(math.sin, math.pi / 2),
    "cos": _wave(math.cos, 0.0),
    "tan": _tan,
    "atan2": _atan2,
    "mod": _mod,
    "cosh": lambda numbers, a: _cosh(numbers, magnitude(a)),
    "abs": lambda _, a: (*magnitude(a), True),
    "floor": _step(math.floor),
    "ceil": _step(math.ceil),
    "round": _step(round),
    "min": lambda _, a, b: (min(a[0], b[0]), min(a[1], b[1]), True),
    "max": lambda _, a, b: (max(a[0], b[0]), max(a[1], b[1]), True),
    "clamp": _clamp,
    "<": lambda _, a, b: _truth(a[1] < b[0], a[0] < b[1]),
    "<=": lambda _, a, b: _truth(a[1] <= b[0], a[0] <= b[1]),
    ">": lambda _, a, b: _truth(a[0] > b[1], a[1] > b[0]),
    ">=": lambda _, a, b: _truth(a[0] >= b[1], a[1] >= b[0]),
    "==": lambda _, a, b: _truth(*_equal(a, b)),
    "!=": lambda _, a, b: _truth(not _equal(a, b)[1], not _equal(a, b)[0]),
    "not": lambda _, a: (1 - a[1], 1 - a[0], True),
}
