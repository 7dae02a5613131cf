"""The two number systems that a proof is about: the reals, and the evaluator's doubles.

Over the reals a double stands for the decimal that it prints as, so 0.1 is a tenth. That reading
keeps the order of doubles: comparing them is exact, and only arithmetic has to round outwards.
"""

from __future__ import annotations

import math
import sys
from fractions import Fraction

Interval = tuple[float, float]

LARGEST = sys.float_info.max
SMALLEST = math.ulp(0.0)
# Eight units in the last place: more than the error of any C library's elementary functions.
SLACK = 2.0**-49


def is_plain(x: float) -> bool:
    """Such a double is the decimal that it prints as, and two of them add without rounding."""
    return -1e7 < x < 1e7 and (x * 256).is_integer()


def padded(x: float) -> Interval:
    """Around a result that is a few roundings from the truth. It may have overflowed or underflowed."""
    if math.isinf(x):
        return (LARGEST / 2, x) if x > 0 else (x, -LARGEST / 2)
    error = abs(x) * SLACK + 4 * SMALLEST
    return x - error, x + error


class Doubles:
    """IEEE rounding is monotone, so the rounded results at an interval's ends bound all others."""

    def exactly(self, x: float) -> Fraction:
        return Fraction(x)

    def around(self, x: float) -> Interval:
        """Doubles on either side of the number that `x` stands for."""
        return x, x

    def after(self, x: float, towards: float) -> float:
        """The bound that a strict comparison with `x` gives."""
        return math.nextafter(x, towards)

    def add(self, a: float, b: float) -> Interval:
        return a + b, a + b

    def multiply(self, a: float, b: float) -> Interval:
        product = a * b if a and b else 0.0
        return product, product

    def divide(self, a: float, b: float) -> Interval:
        return a / b, a / b

    def root(self, a: float) -> Interval:
        return math.sqrt(a), math.sqrt(a)


class Reals(Doubles):
    """Rounds outwards, so its intervals hold the real result and the evaluator's too."""

    def exactly(self, x: float) -> Fraction:
        return Fraction(repr(x))

    def around(self, x: float) -> Interval:
        return (x, x) if is_plain(x) else (math.nextafter(x, -math.inf), math.nextafter(x, math.inf))

    def after(self, x: float, towards: float) -> float:
        return x

    def add(self, a: float, b: float) -> Interval:
        total = a + b
        if not (a and b and total) or (is_plain(a) and is_plain(b) and is_plain(total)):
            return total, total
        if math.isinf(total):
            # An infinite end is no bound; two finite ends that overflow are still far from zero.
            return padded(total)
        # Half a unit each for reading a and b as decimals and for the sum; the rest is for the ends.
        error = 4 * math.ulp(max(abs(a), abs(b), abs(total)))
        return (
            (max(total - error, 0.0), total + error)
            if total > 0
            else (total - error, min(total + error, 0.0))
        )

    def multiply(self, a: float, b: float) -> Interval:
        if not (a and b):
            return 0.0, 0.0
        product = a * b
        if abs(a) == 1 or abs(b) == 1 or (is_plain(a) and is_plain(b) and is_plain(product)):
            return product, product
        return _scaled(product, a, b)

    def divide(self, a: float, b: float) -> Interval:
        quotient = a / b
        if not a or abs(b) in (1, abs(a), math.inf):
            return quotient, quotient
        if is_plain(a) and is_plain(b) and is_plain(quotient) and quotient * b == a:
            return quotient, quotient
        return _scaled(quotient, a, b)

    def root(self, a: float) -> Interval:
        root = math.sqrt(a)
        if is_plain(a) and is_plain(root) and root * root == a:
            return root, root
        return _scaled(root, a, a)


def _scaled(result: float, a: float, b: float) -> Interval:
    """Around a product or a quotient of `a` and `b`, keeping its sign."""
    low, high = padded(abs(result))
    if min(abs(a), abs(b)) < sys.float_info.min:
        # A subnormal double has few digits, so the decimal may be far from it.
        low, high = low / 4, high * 4
    low = max(low, 0.0)
    return (low, high) if (a > 0) == (b > 0) else (-high, -low)


DOUBLES, REALS = Doubles(), Reals()
# What either of them offers.
Arithmetic = Doubles
