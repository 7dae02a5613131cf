"""The building blocks: each is a function of `x`, with constants named for what they mean."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.regress.problem import Floats, Mask
from autoaxiom.runtime.tape import evaluate

X = "x"


class Block(NamedTuple):
    """`price` is in nats: the rarer the shape is in the sciences, the more.

    Of the `spellings`, the first within the allowed operators is used. A block that `adds` is also tried
    as a further term of a sum. One that `swings` runs between 0 and about 1. `size` names its multiplier.
    """

    price: float
    spellings: str
    size: str = "height"
    adds: bool = False
    swings: bool = False

    @property
    def has_constants(self) -> bool:
        return bool(constants_of(_parsed(self.spellings)[0]))


def _swinging(price: float, spellings: str, *, adds: bool = False) -> Block:
    return Block(price, spellings, adds=adds, swings=True)


OFFSET = Block(0.5, "1", "offset", adds=True)
LINE = Block(0.5, "x", "slope", adds=True)
BLOCKS = (
    OFFSET,
    LINE,
    # Powers and logarithms
    Block(2.0, "x^2 | x*x", "factor", adds=True),
    Block(3.5, "x^3", "factor", adds=True),
    Block(2.5, "sqrt(x)", "factor", adds=True),
    Block(2.0, "1/x", "factor", adds=True),
    Block(3.0, "1/x^2", "factor", adds=True),
    Block(4.0, "1/sqrt(x)", "factor"),
    Block(2.0, "log(x)", "slope", adds=True),
    Block(1.5, "x^power", "factor"),
    Block(6.0, "x*log(x)", "factor"),
    Block(5.5, "log(1 + x/scale)"),
    # Decay and growth
    Block(1.0, "exp(-rate*x)", adds=True),
    _swinging(3.5, "exp(-(x/scale)^order)"),
    Block(2.5, "1/(1 + x/half)"),
    Block(5.5, "(1 + x/scale)^power"),
    Block(3.5, "exp(x/scale) - 1"),
    Block(3.0, "exp(-barrier/x)"),
    Block(5.0, "exp(-barrier/(x + scale))"),
    # Saturation
    Block(1.5, "x/(half + x)", adds=True),
    Block(2.0, "1 - exp(-x/scale)", adds=True),
    _swinging(4.0, "tanh(x/scale) | 2/(1 + exp(-2*x/scale)) - 1"),
    _swinging(4.0, "atan(x/scale)"),
    _swinging(5.5, "x/sqrt(scale^2 + x^2)"),
    _swinging(4.5, "1/sqrt(1 + (x/scale)^2)"),
    # Sigmoids
    _swinging(2.0, "1/(1 + exp(-(x - centre)/run))", adds=True),
    _swinging(3.5, "exp(-exp(-(x - centre)/run))"),
    _swinging(2.5, "x^order/(half^order + x^order)"),
    _swinging(3.0, "1/(1 + (x/half)^order)"),
    _swinging(4.0, "1 - exp(-(x/scale)^order)"),
    _swinging(5.0, "(1 - exp(-x/scale))^order"),
    # Peaks
    _swinging(2.0, "exp(-((x - centre)/width)^2/2)", adds=True),
    _swinging(2.5, "1/(1 + ((x - centre)/width)^2)", adds=True),
    _swinging(4.0, "exp(-(x/scale)^2/2)"),
    _swinging(4.0, "1/(1 + (x/scale)^2)"),
    _swinging(4.5, "exp(-(log(x/mode)/order)^2/2)"),
    _swinging(5.0, "1/sqrt((1 - (x/mode)^2)^2 + (x/scale)^2)"),
    # A rise and a fall
    Block(3.0, "x*exp(-rate*x)"),
    Block(4.0, "x^order*exp(-rate*x)"),
    Block(3.5, "exp(-x/scale) - exp(-x/rise)"),
    Block(4.5, "x/(half + x + x^2/scale)"),
    # Hinges, sharp and rounded
    Block(3.0, "max(x - knee, 0)", "slope", adds=True),
    Block(3.5, "min(x, knee)", "slope"),
    Block(4.0, "max(knee - x, 0)", "slope"),
    Block(4.5, "abs(x - knee) | max(x - knee, knee - x)", "slope"),
    Block(6.0, "log(1 + exp((x - centre)/run))"),
    Block(5.5, "sqrt(scale^2 + x^2)", "slope"),
    Block(6.0, "x - scale*(1 - exp(-x/scale))", "slope"),
    # Waves
    Block(3.0, "sin(frequency*x + phase)", "amplitude", adds=True),
    Block(3.5, "exp(-damping*x)*sin(frequency*x + phase)", "amplitude"),
)
# Only their squares matter, so they are reported without a sign.
UNSIGNED = ("width",)
# People measure so as to see a peak or a step. A fragment of one stands in for some other bend.
_USUAL_SWING = 0.6
_NATS_PER_HALVING = 4.0  # of the swing that the rows show
_UNSEEN_CENTRE_NATS = 3.0
_FLANK = 0.05  # the share of the rows that must lie on each side of a centre for it to be seen
_NARROWEST = 0.5  # of the rows' spacing; a narrower peak is one row's error


def _both_signs(sizes: Floats) -> Floats:
    return np.concatenate([sizes, -sizes])


def _scales(x: Floats) -> Floats:
    """A factor of two apart, from well within the data to well past it."""
    return np.geomspace(0.01, 4, 10) * float(np.abs(x).max())


def _places(x: Floats) -> Floats:
    """About every twentieth of the rows."""
    return np.quantile(x, np.linspace(0.02, 0.98, 19))


# The first guesses of each kind of constant. They are close enough together for least squares to go on.
GUESSES: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(("scale", "half"), _scales),
    **dict.fromkeys(("centre", "mode", "knee"), _places),
    "rise": lambda x: _scales(x) / 1.5,  # off the scales, whose difference from it would vanish
    "width": lambda x: np.ptp(x) * np.geomspace(0.015, 0.6, 6),
    "run": lambda x: np.ptp(x) * _both_signs(np.geomspace(0.02, 0.4, 4)),
    "rate": lambda x: np.array([*np.geomspace(0.3, 60, 9), -0.5, -2, -5]) / np.ptp(x),
    "damping": lambda x: np.array([0.7, 3]) / np.ptp(x),
    "barrier": lambda x: np.abs(x).max() * _both_signs(np.geomspace(0.03, 30, 7)),
    "power": lambda x: _both_signs(np.array([0.3, 0.7, 1.4, 2.5, 4])),
    "order": lambda x: np.array([0.3, 0.6, 1.3, 2.2, 4, 8]),
    # From half a period in the data to four rows a period, or 20 periods.
    "frequency": lambda x: np.arange(2, min(len(x), 80)) * np.pi / 2 / np.ptp(x),
    "phase": lambda x: np.arange(3) * np.pi / 3,
}


@cache
def _parsed(spellings: str) -> list[Expr]:
    from autoaxiom.language.parser import parse_expr

    return [parse_expr(text) for text in spellings.split("|")]


def spelled(block: Block, operators: Collection[str]) -> Expr | None:
    allowed = {*operators, "const", "sym", "neg"}
    return next((e for e in _parsed(block.spellings) if all(n.op in allowed for n in distinct(e))), None)


@cache
def constants_of(expr: Expr) -> tuple[str, ...]:
    return tuple(name for name in symbols(expr) if name != X)


def are_sensible(names: Sequence[str], values: Floats, x: Floats) -> Mask:
    """For each row of a block's constants: the rows resolve its peak, and it rises before it falls."""
    named, sensible = dict(zip(names, values.T, strict=True)), np.ones(len(values), bool)
    if "width" in named:
        sensible &= np.abs(named["width"]) > _NARROWEST * np.median(np.diff(np.unique(x)))
    if "rise" in named:
        sensible &= (named["rise"] > 0) & (named["rise"] < named["scale"])
    return sensible


def unseen_nats(expr: Expr, constants: Floats, x: Floats) -> float:
    """The charge for a block that swings, if the rows show little of that."""
    named = dict(zip(constants_of(expr), constants.tolist(), strict=True))
    swing = float(np.ptp(evaluate([expr], {**named, X: x})))
    first, last = np.quantile(x, [_FLANK, 1 - _FLANK])
    is_outside = any(not first <= named[name] <= last for name in ("centre", "mode") if name in named)
    halvings = max(0.0, math.log2(_USUAL_SWING / swing)) if swing > 0 else math.inf
    return _NATS_PER_HALVING * halvings + _UNSEEN_CENTRE_NATS * is_outside
