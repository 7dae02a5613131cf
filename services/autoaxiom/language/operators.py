"""The scalar operators, each declared once. The passes derive their tables from these declarations.

A new function also needs its case in `runtime/machine.py` and, unless it is `rising`, its bounds in
`verify/intervals.py`. Tests fail while either is missing.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple

from autoaxiom.language.ir import Expr, call, const, symbols

Type = Literal["real", "bool"]
# The result's unit: the one that all arguments share; none, though they must share one; the first
# argument's; whatever its place needs; or one that is worked out.
UnitRule = Literal["shared", "compared", "first", "free", "product", "quotient", "power"]
Notation = Literal["python", "c", "sympy", "latex", "promql"]


class Rising(NamedTuple):
    """A strictly increasing function passes exactly `through` a point, and stays strictly within `image`."""

    through: tuple[float, float] = (0.0, 0.0)
    image: tuple[float, float] = (-inf, inf)


class Support(NamedTuple):
    """Where a function of one argument is defined."""

    low: float
    high: float = inf
    includes_low: bool = True


@dataclass(frozen=True)
class Operator:
    """`meaning` is the reference against which every pass is tested. `about` says it in words.

    In the texts, {0}, {1} and {2} are the arguments, and {v} is the result.
    """

    takes: tuple[Type, ...]
    gives: Type
    meaning: Callable[..., float]
    about: str = ""
    unit: UnitRule = "free"
    commutative: bool = False
    # Whether no finite arguments can make it fault, even by overflow.
    total: bool = False
    jumps: bool = False
    # Whether it is zero wherever its first argument is.
    keeps_zero: bool = False
    # Whether doubles give the true result; the nearest double to it; or one that a maths library finds.
    accuracy: Literal["exact", "nearest", "library"] = "exact"
    support: Support | None = None
    # The derivative of a smooth function of one argument, from the function itself and that argument.
    slope: Callable[[Expr, Expr], Expr] | None = None
    rising: Rising | None = None
    # In SMT-LIB: where it is surely defined, if `support` does not say. Then one of: a term for it; an
    # equation that fixes {v}, with a whole number {k} if need be; or mere facts about {v}.
    defined: str = "true"
    term: str = ""
    equation: str = ""
    facts: str = ""
    # Where a notation does not call the function by its own name. `helpers` holds what such a text calls.
    spelt: Mapping[Notation, str] = field(default_factory=dict)
    helpers: Mapping[Notation, str] = field(default_factory=dict)


def _sigmoid(x: float) -> float:
    # Neither form can overflow.
    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))


def _clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high) if low <= high else math.nan


_ONE = const(1)
_X: tuple[Type, ...] = ("real",)
_XY = _X * 2
_SAME_NAME_IN_LATEX = r"\NAME\left({0}\right)"


def _smooth(
    meaning: Callable[[float], float],
    slope: Callable[[Expr, Expr], Expr],
    *,
    about: str = "",
    total: bool = False,
    support: Support | None = None,
    rising: Rising | None = None,
    defined: str = "true",
    spelt: Mapping[Notation, str] | None = None,
    helpers: Mapping[Notation, str] | None = None,
) -> Operator:
    """A function of one argument from the maths library."""
    return Operator(
        _X,
        "real",
        meaning,
        about,
        total=total,
        keeps_zero=support in (None, Support(-1, 1)) and meaning(0.0) == 0,
        accuracy="library",
        support=support,
        slope=slope,
        rising=rising,
        defined=defined,
        spelt=spelt or {"latex": _SAME_NAME_IN_LATEX},
        helpers=helpers or {},
    )


def _step(
    meaning: Callable[[float], int], about: str, equation: str, spelt: Mapping[Notation, str]
) -> Operator:
    return Operator(
        _X, "real", meaning, about, "first", total=True, jumps=True, equation=equation, spelt=spelt
    )


def _extreme(meaning: Callable[..., float], sign: str, sympy: str, promql: str) -> Operator:
    """Unlike C's fmin and fmax, it passes a NaN on."""
    name = meaning.__name__
    return Operator(
        _XY,
        "real",
        meaning,
        "of two or more numbers, or of one vector",
        "shared",
        commutative=True,
        total=True,
        term=f"(ite ({sign} {{0}} {{1}}) {{0}} {{1}})",
        spelt={
            "python": "NAME({0}, {1})",
            "c": "aa_NAME({0}, {1})",
            "sympy": sympy + "({0}, {1})",
            "latex": r"\NAME\left({0}, {1}\right)",
            "promql": promql + "({0}, scalar({1}))",
        },
        helpers={"c": f"double aa_{name}(double a, double b) {{ return a {sign} b || isnan(a) ? a : b; }}"},
    )


def _comparison(meaning: Callable[..., float], sign: str) -> Operator:
    is_equality = sign in ("=", "distinct")
    term = f"({sign} {{0}} {{1}})"
    return Operator(_XY, "bool", meaning, "", "compared", is_equality, total=True, jumps=True, term=term)


def _arithmetic(meaning: Callable[..., float], sign: str, unit: UnitRule) -> Operator:
    term = f"({sign} {{0}} {{1}})"
    return Operator(_XY, "real", meaning, "", unit, commutative=sign != "-", accuracy="nearest", term=term)


OPERATORS: dict[str, Operator] = {
    "+": _arithmetic(operator.add, "+", "shared"),
    "-": _arithmetic(operator.sub, "-", "shared"),
    "*": _arithmetic(operator.mul, "*", "product"),
    "/": Operator(
        _XY,
        "real",
        operator.truediv,
        unit="quotient",
        keeps_zero=True,
        accuracy="nearest",
        defined="(distinct {1} 0.0)",
        equation="(= (* {v} {1}) {0})",
    ),
    # See also `has_constant_exponent`.
    "^": Operator(
        _XY,
        "real",
        math.pow,
        "a negative base needs a constant whole exponent",
        "power",
        accuracy="library",
        defined="(or (> {0} 0.0) (and (= {0} 0.0) (>= {1} 0.0)))",
        facts="(=> (> {0} 0.0) (> {v} 0.0))",
    ),
    "neg": Operator(_X, "real", operator.neg, unit="first", total=True, keeps_zero=True, term="(- {0})"),
    "exp": _smooth(math.exp, lambda f, x: f, rising=Rising((0.0, 1.0), (0.0, inf))),
    "log": _smooth(
        math.log,
        lambda f, x: _ONE / x,
        about="the natural logarithm, also written ln",
        support=Support(0, includes_low=False),
        rising=Rising((1.0, 0.0)),
        spelt={"latex": r"\ln\left({0}\right)", "promql": "ln({0})"},
    ),
    "sqrt": Operator(
        _X,
        "real",
        math.sqrt,
        unit="power",
        keeps_zero=True,
        accuracy="nearest",
        support=Support(0),
        slope=lambda f, x: const(0.5) / f,
        equation="(and (>= {v} 0.0) (= (* {v} {v}) {0}))",
        spelt={"latex": r"\sqrt{{{0}}}"},
    ),
    "tanh": _smooth(math.tanh, lambda f, x: _ONE - f**2, total=True, rising=Rising(image=(-1.0, 1.0))),
    "sigmoid": _smooth(
        _sigmoid,
        lambda f, x: const(0.25) - (f - 0.5) ** 2,
        about="1 / (1 + exp(-x))",
        total=True,
        rising=Rising((0.0, 0.5), (0.0, 1.0)),
        spelt={"python": "_sigmoid({0})", "c": "aa_sigmoid({0})", "promql": "(1 / (1 + exp(-({0}))))"},
        helpers={
            "python": "def _sigmoid(x):\n"
            "    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))",
            "c": "double aa_sigmoid(double x) { return x >= 0 ? 1 / (1 + exp(-x)) : exp(x) / (1 + exp(x)); }",
        },
    ),
    "sin": _smooth(math.sin, lambda f, x: call("cos", x), total=True),
    "cos": _smooth(math.cos, lambda f, x: -call("sin", x), total=True),
    "tan": _smooth(
        math.tan, lambda f, x: _ONE + f**2, defined="(and (<= (- 1.57079632679) {0}) (<= {0} 1.57079632679))"
    ),
    "asin": _smooth(
        math.asin,
        lambda f, x: _ONE / call("sqrt", _ONE - x**2),
        support=Support(-1, 1),
        rising=Rising(image=(-1.6, 1.6)),
        spelt={"latex": r"\arcsin\left({0}\right)"},
    ),
    "atan": _smooth(
        math.atan,
        lambda f, x: _ONE / (_ONE + x**2),
        total=True,
        rising=Rising(image=(-1.6, 1.6)),
        spelt={"latex": r"\arctan\left({0}\right)"},
    ),
    # Adding zero drops the sign of -0.0, which would turn pi into -pi.
    "atan2": Operator(
        _XY,
        "real",
        lambda y, x: math.atan2(y + 0.0, x + 0.0),
        "atan2(y, x) is the angle of the point (x, y), from -pi to pi, and 0 at the origin",
        "compared",
        total=True,
        jumps=True,
        accuracy="library",
        facts="(and (= (< {0} 0.0) (< {v} 0.0)) (= (and (= {0} 0.0) (>= {1} 0.0)) (= {v} 0.0))"
        " (=> (>= {1} 0.0) (<= (- 1.5707963268) {v} 1.5707963268))"
        " (=> (< {1} 0.0) (or (< {v} (- 1.5707963267)) (> {v} 1.5707963267))))",
        spelt={
            "python": "_atan2({0}, {1})",
            "c": "aa_atan2({0}, {1})",
            "promql": "((({0}) + 0) atan2 (({1}) + 0))",
        },
        helpers={
            "python": "def _atan2(y, x):\n    return math.atan2(y + 0.0, x + 0.0)",
            "c": "double aa_atan2(double y, double x) { return atan2(y == 0 ? 0 : y, x == 0 ? 0 : x); }",
        },
    ),
    "sinh": _smooth(math.sinh, lambda f, x: call("cosh", x), rising=Rising()),
    "cosh": _smooth(math.cosh, lambda f, x: call("sinh", x)),
    "abs": Operator(
        _X,
        "real",
        abs,
        unit="first",
        total=True,
        keeps_zero=True,
        term="(ite (< {0} 0.0) (- {0}) {0})",
        spelt={"python": "abs({0})", "c": "fabs({0})", "sympy": "Abs({0})", "latex": r"\left|{0}\right|"},
    ),
    "floor": _step(
        math.floor,
        "",
        "(and (= {v} {k}) (<= {v} {0}) (< {0} (+ {v} 1.0)))",
        {"python": "float(math.floor({0}))", "latex": r"\left\lfloor {0} \right\rfloor"},
    ),
    "ceil": _step(
        math.ceil,
        "",
        "(and (= {v} {k}) (>= {v} {0}) (> {0} (- {v} 1.0)))",
        {
            "python": "float(math.ceil({0}))",
            "sympy": "ceiling({0})",
            "latex": r"\left\lceil {0} \right\rceil",
        },
    ),
    "round": _step(
        round,
        "halves go to the even neighbour",
        "(or (and (= {v} (* 2.0 {k})) (<= (- {v} 0.5) {0}) (<= {0} (+ {v} 0.5)))"
        " (and (= {v} (+ (* 2.0 {k}) 1.0)) (< (- {v} 0.5) {0}) (< {0} (+ {v} 0.5))))",
        {
            "python": "round({0}, 0)",
            "c": "rint({0})",
            "promql": "(floor(({0}) / 2 + 0.25) + ceil(({0}) / 2 - 0.25))",
        },
    ),
    "mod": Operator(
        _XY,
        "real",
        operator.mod,
        "mod(a, b) is the remainder of a / b, with the sign of b",
        "shared",
        jumps=True,
        accuracy="nearest",
        defined="(distinct {1} 0.0)",
        equation="(and (= {v} (- {0} (* {1} {k})))"
        " (or (and (<= 0.0 {v}) (< {v} {1})) (and (< {1} {v}) (<= {v} 0.0))))",
        spelt={
            "python": "_mod({0}, {1})",
            "c": "aa_mod({0}, {1})",
            "sympy": "Mod({0}, {1})",
            "promql": "((({0}) % ({1}) + ({1})) % ({1}))",
        },
        helpers={
            "python": "def _mod(a, b):\n    return a % b",
            "c": "double aa_mod(double a, double b) {\n"
            "    const double rest = fmod(a, b);\n"
            "    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;\n}",
        },
    ),
    "min": _extreme(min, "<", "Min", "clamp_max"),
    "max": _extreme(max, ">", "Max", "clamp_min"),
    "clamp": Operator(
        _X * 3,
        "real",
        _clamp,
        "clamp(x, low, high)",
        "shared",
        defined="(<= {1} {2})",
        term="(ite (< {0} {1}) {1} (ite (> {0} {2}) {2} {0}))",
        spelt={
            "python": "_clamp({0}, {1}, {2})",
            "c": "aa_clamp({0}, {1}, {2})",
            "sympy": "Min(Max({0}, {1}), {2})",
            "promql": "clamp({0}, scalar({1}), scalar({2}))",
        },
        helpers={
            "python": "def _clamp(x, low, high):\n"
            "    if low > high:\n"
            '        raise ValueError("the bounds of clamp are crossed")\n'
            "    return min(max(x, low), high)",
            "c": "double aa_clamp(double x, double low, double high) {\n"
            "    return low <= high ? (x < low ? low : x > high ? high : x) : NAN;\n}",
        },
    ),
    "<": _comparison(operator.lt, "<"),
    "<=": _comparison(operator.le, "<="),
    ">": _comparison(operator.gt, ">"),
    ">=": _comparison(operator.ge, ">="),
    "==": _comparison(operator.eq, "="),
    "!=": _comparison(operator.ne, "distinct"),
    # `and` and `or` short-circuit, so their order decides what must be defined.
    "and": Operator(("bool", "bool"), "bool", lambda a, b: a and b, total=True, term="(and {0} {1})"),
    "or": Operator(("bool", "bool"), "bool", lambda a, b: a or b, total=True, term="(or {0} {1})"),
    "not": Operator(("bool",), "bool", operator.not_, total=True, term="(not {0})"),
    "if": Operator(
        ("bool", "real", "real"),
        "real",
        lambda c, a, b: a if c else b,
        "if(condition, a, b), where only the branch taken must be defined",
        "shared",
        total=True,
        term="(ite {0} {1} {2})",
    ),
}
# Those that every notation writes as a call. The others are its grammar.
FUNCTIONS = {
    name: op
    for name, op in OPERATORS.items()
    if name.isalnum() and name not in ("neg", "and", "or", "not", "if")
}
# Names that stand for a number, unless the file gives them another meaning.
CONSTANTS = {"pi": const(math.pi)}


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
