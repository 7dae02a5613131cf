"""SymPy: text that `sympy.sympify` reads, and the expression itself."""

from __future__ import annotations

import builtins
import keyword
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.export.syntax import (
    ARITHMETIC,
    ATOM,
    CHOICE,
    POWER,
    PRODUCT,
    SIGN,
    SUM,
    Form,
    functions,
    literal,
    render,
)
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.forms import MEMORY
from autoaxiom.language.ir import Expr, distinct, substitute, sym
from autoaxiom.language.limits import MAX_DEPTH, MAX_FLAT_NODES
from autoaxiom.language.operators import FUNCTIONS, OPERATORS, is_scalar
from autoaxiom.language.printer import show, show_number

_RENAMED = {"==": "Eq", "!=": "Ne", "and": "And", "or": "Or", "not": "Not"}
# SymPy has no rounding function. This one sends halves to the even neighbour, as ours does.
_ROUND = "floor({0} / 2 + 1/4) + ceiling({0} / 2 - 1/4)"
_TOO_LONG = (
    "with its vectors and locals written out, this law is too long for SymPy; export it to python or c"
)

FORMS = {
    **ARITHMETIC,
    **functions("sympy", "NAME(ARGS)"),
    **{
        op: Form(name + ("({0}, {1})" if OPERATORS[op].takes[1:] else "({0})"))
        for op, name in _RENAMED.items()
    },
    "^": Form("{0}**{1}", POWER, (ATOM, SIGN)),
    "sigmoid": Form("1 / (1 + exp(-{0}))", PRODUCT, (POWER,)),
    "round": Form(_ROUND, SUM, (PRODUCT,)),
    # SymPy's own has no value at the origin.
    "atan2": Form("Piecewise((0, Eq({0}, 0) & Eq({1}, 0)), (atan2({0}, {1}), True))"),
    "if": Form("Piecewise(({1}, {0}), ({2}, True))"),
}


@cache
def _words_of_sympy() -> frozenset[str]:
    """Those of the file that lists its names. Importing it takes half a second, which most laws can spare."""
    found = find_spec("sympy")
    assert found and found.origin
    return frozenset(re.findall(r"\w+", Path(found.origin).read_text(encoding="utf-8")))


def _is_taken(name: str) -> bool:
    if keyword.iskeyword(name) or hasattr(builtins, name):
        return True
    return name in _words_of_sympy() and name in import_module("sympy").__all__


def sympy_name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and not _is_taken(name)
    return name if plain else f"Symbol({name!r})"


def _is_named(node: Expr) -> bool:
    """`x[0]` and `previous(u)` are single symbols, as they are once flattened."""
    return node.op == "sym" or (node.op in ("at", *MEMORY) and node.args[0].op == "sym")


def _special(node: Expr) -> Form | None:
    if node.op == "const":
        return literal(show_number(node.value))
    if _is_named(node):
        return literal(sympy_name(show(node)))
    if node.op == "sign" and len(node.args) == 1:
        return Form("sign({0})")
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
    flat = flatten(domain, law)
    locals_ = _locals(domain, law, flat)
    return {control: sympy_text(_inlined(expr, locals_)) for control, expr in flat.law.rules.items()}


def sympy_memory(domain: Domain, law: Law) -> dict[str, dict[str, str]]:
    """The `initial` and `next` value of each scalar state of the law's own. An update may read controls."""
    flat = flatten(domain, law)
    locals_ = _locals(domain, law, flat)
    return {
        name: {
            "initial": sympy_text(symbol.value),
            "next": sympy_text(_inlined(flat.nexts.get(name, sym(name)), locals_)),
        }
        for name, symbol in flat.symbols.items()
        if name.partition("[")[0] in law.states and symbol.value
    }


def sympy_source(domain: Domain, law: Law) -> str:
    """One formula, or else a dict of the controls, and of `initial(x)` and `next(x)` for each state."""
    if any(rule.op in DISTRIBUTIONS for rule in law.rules.values()):
        raise InputError("a law with random draws is not a formula; export it to latex")
    if flatten(domain, law).law.size > MAX_FLAT_NODES:
        raise InputError(_TOO_LONG)
    entries = {sympy_name(control): text for control, text in sympy_law(domain, law).items()}
    for state, texts in sympy_memory(domain, law).items():
        entries |= {f"Function({when!r})({sympy_name(state)})": text for when, text in texts.items()}
    if len(entries) == 1:
        return next(iter(entries.values()))
    return "{" + ",\n ".join(f"{key}: {text}" for key, text in entries.items()) + "}"


def _locals(domain: Domain, law: Law, flat: Domain) -> dict[str, Expr]:
    """Each local of the law, in terms of what is not one."""
    own = law.rules.keys() - domain.symbols.keys()
    written_out: dict[str, Expr] = {}
    for name, rule in flat.rules.items():
        if name.partition("[")[0] in own:
            written_out[name] = _inlined(rule, written_out)
    return written_out


def _inlined(expr: Expr, locals_: Mapping[str, Expr]) -> Expr:
    whole = substitute(expr, locals_) if locals_ else expr
    # Locals that each read the last twice double in length.
    if whole.size > max(expr.size, MAX_FLAT_NODES) or whole.depth > max(expr.depth, MAX_DEPTH):
        raise InputError(_TOO_LONG)
    return whole


@cache
def constructors() -> dict[str, Callable[..., Any]]:
    import sympy

    quarter = sympy.Rational(1, 4)
    python = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "^": "pow", "neg": "neg"}
    named = {name: FORMS[name].template.partition("(")[0] for name in FUNCTIONS}
    named |= {"<": "Lt", "<=": "Le", ">": "Gt", ">=": "Ge"}
    return {
        **{op: getattr(operator, name) for op, name in python.items()},
        **{op: getattr(sympy, name) for op, name in (named | _RENAMED).items() if name.isidentifier()},
        "atan2": lambda y, x: sympy.Piecewise(
            (0, sympy.Eq(y, 0) & sympy.Eq(x, 0)), (sympy.atan2(y, x), True)
        ),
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
