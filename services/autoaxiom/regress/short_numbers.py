"""Numbers that are short to write, and what they cost to write, in nats. Only such a number is snapped."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right

_MOST_DIGITS = 9
_ROOT_TAU = math.sqrt(2 * math.pi)
_IRRATIONALS = {
    1.0: 0.0, math.pi: 4.0, 1 / math.pi: 4.0, math.sqrt(2): 6.0, math.sqrt(3): 7.0, math.log(2): 7.0,
    math.pi**2: 6.0, math.pi**-2: 6.0, math.pi**-3: 8.0, _ROOT_TAU: 6.0, 1 / _ROOT_TAU: 6.0,
    math.log(10): 7.0, 1 / math.log(10): 7.0,
}  # fmt: skip
_COSTS = {
    p * unit / q: extra + (p * q > 1) * 1.5 + 1.3 * math.log(p) + 1.7 * math.log(q)
    for unit, extra in _IRRATIONALS.items()
    for p in range(1, 13)
    for q in (*range(1, 13), 16, 32)
    if math.gcd(p, q) == 1
}
_SORTED = sorted(_COSTS)
_DECIMAL_NATS = 4.5  # for a decimal's first digit and its power of ten


def cost(value: float) -> float | None:
    """None for a number that is not short."""
    size = abs(value)
    if size in _COSTS:
        return _COSTS[size]
    if not math.isfinite(size) or float(text := f"{size:.{_MOST_DIGITS - 1}e}") != size:
        return None
    return _DECIMAL_NATS + math.log(10) * (len(text.split("e")[0].rstrip("0")) - 1)


def shortest(value: float, tolerance: float) -> float | None:
    """The cheapest short number of the same sign within `tolerance`."""
    size = abs(value)
    near = _SORTED[bisect_left(_SORTED, size - tolerance) : bisect_right(_SORTED, size + tolerance)]
    decimals = (float(f"{size:.{digits}e}") for digits in range(_MOST_DIGITS))
    near.extend([decimal for decimal in decimals if abs(decimal - size) <= tolerance][:1])
    return math.copysign(min(near, key=lambda number: cost(number) or 0.0), value) if near else None
