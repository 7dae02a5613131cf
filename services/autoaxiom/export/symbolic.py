"""SymPy: text that `sympy.sympify` reads, and the expression itself."""

from __future__ import annotations

import builtins
import keyword
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from autoaxiom.export.syntax import (
    ARITHMETIC,
    ATOM,
    CHOICE,
    ELEMENTARY,
    POWER,
    PRODUCT,
    SIGN,
    SUM,
    Form,
    functions,
    literal,
    render,
)
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, distinct
from autoaxiom.language.operators import OPERATORS, is_scalar
from autoaxiom.language.printer import show, show_number

_RENAMED = {"abs": "Abs", "ceil": "ceiling", "min": "Min", "max": "Max", "==": "Eq", "!=": "Ne"}
_RENAMED |= {"and": "And", "or": "Or", "not": "Not"}
# SymPy has no rounding function. This one sends halves to the even neighbour, as ours does.
_ROUND = "floor({0} / 2 + 1/4) + ceiling({0} / 2 - 1/4)"

FORMS = {
    **ARITHMETIC,
    **functions(ELEMENTARY + " floor", "NAME({0})"),
    **{
        op: Form(name + ("({0}, {1})" if OPERATORS[op].takes[1:] else "({0})"))
        for op, name in _RENAMED.items()
    },
    "^": Form("{0}**{1}", POWER, (ATOM, SIGN)),
    "sigmoid": Form("1 / (1 + exp(-{0}))", PRODUCT, (POWER,)),
    "round": Form(_ROUND, SUM, (PRODUCT,)),
    "clamp": Form("Min(Max({0}, {1}), {2})"),
    "if": Form("Piecewise(({1}, {0}), ({2}, True))"),
}


@cache
def _taken() -> frozenset[str]:
    import sympy

    return frozenset((*sympy.__all__, *dir(builtins), *keyword.kwlist))


def sympy_name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name not in _taken()
    return name if plain else f"Symbol({name!r})"


def _is_named(node: Expr) -> bool:
    """`x[0]` and `previous(u)` are single symbols, as they are once flattened."""
    return node.op == "sym" or (node.op in ("at", "previous", "ewma") and node.args[0].op == "sym")


def _special(node: Expr) -> Form | None:
    if node.op == "const":
        return literal(show_number(node.value))
    if _is_named(node):
        return literal(sympy_name(show(node)))
    if not is_scalar(node):
        slots = ", ".join(f"{{{index}}}" for index in range(len(node.args)))
        return Form(f"Function({node.op!r})({slots})", ATOM, (CHOICE,) * len(node.args))
    if node.op == "round" and any(inner.op == "round" for inner in distinct(*node.args)):
        # Writing the argument twice would double the text at each level.
        return Form(f"Lambda(r, {_ROUND.format('r')})({{0}})")
    return None


def sympy_text(expr: Expr) -> str:
    """Constants are written in full. A vector function, such as `mean`, stays an undefined function."""
    return render(expr, FORMS, _special)


def sympy_law(domain: Domain, law: Law) -> dict[str, str]:
    """The text for each scalar control, with params at their stated values. The law must pass Tier I."""
    return {control: sympy_text(expr) for control, expr in flatten(domain, law).law.rules.items()}


@cache
def constructors() -> dict[str, Callable[..., Any]]:
    import sympy

    quarter = sympy.Rational(1, 4)
    python = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "^": "pow", "neg": "neg"}
    named = {name: name for name in (ELEMENTARY + " floor").split()} | {
        "<": "Lt",
        "<=": "Le",
        ">": "Gt",
        ">=": "Ge",
    }
    return {
        **{op: getattr(operator, name) for op, name in python.items()},
        **{op: getattr(sympy, name) for op, name in (named | _RENAMED).items()},
        "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
        "round": lambda x: sympy.floor(x / 2 + quarter) + sympy.ceiling(x / 2 - quarter),
        "clamp": lambda x, low, high: sympy.Min(sympy.Max(x, low), high),
        "if": lambda condition, yes, no: sympy.Piecewise((yes, condition), (no, True)),
    }


def to_sympy(expr: Expr) -> Any:
    """Built node by node, so no text is evaluated. Whole numbers are exact, and symbols are plain."""
    import sympy

    built: dict[Expr, Any] = {}
    for node in distinct(expr):
        if node.op == "const":
            whole = node.value.is_integer() and abs(node.value) < 1e16
            built[node] = sympy.Integer(int(node.value)) if whole else sympy.Float(node.value)
        elif _is_named(node):
            built[node] = sympy.Symbol(show(node))
        else:
            constructor = constructors()[node.op] if is_scalar(node) else sympy.Function(node.op)
            built[node] = constructor(*(built[arg] for arg in node.args))
    return built[expr]
