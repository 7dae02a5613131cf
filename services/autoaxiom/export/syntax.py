"""Writing an expression in another notation, with brackets only where they are needed."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from autoaxiom.language.ir import Expr
from autoaxiom.language.operators import FUNCTIONS, Notation

CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


class Form(NamedTuple):
    """A template, how tightly it binds, and how tightly each argument must (by default, not at all)."""

    template: str
    level: int = ATOM
    needs: tuple[int, ...] = (CHOICE, CHOICE, CHOICE)


def infix(sign: str, level: int) -> Form:
    # The right side keeps its brackets even in a + (b + c): rounding depends on them.
    return Form(f"{{0}} {sign} {{1}}", level, (level + (level == COMPARISON), level + 1))


def functions(notation: Notation, usual: str) -> dict[str, Form]:
    """Each function as it is declared to be spelt, or else the `usual` way, around its NAME and its ARGS."""
    forms = {}
    for name, function in FUNCTIONS.items():
        slots = ", ".join(f"{{{index}}}" for index in range(len(function.takes)))
        forms[name] = Form(function.spelt.get(notation, usual).replace("NAME", name).replace("ARGS", slots))
    return forms


def helpers_for(notation: Notation, code: str) -> list[str]:
    """The definitions of the helpers that `code` calls."""
    definitions = (
        function.helpers[notation] for function in FUNCTIONS.values() if notation in function.helpers
    )
    return [text for text in definitions if re.search(rf"\b{text.partition('(')[0].split()[-1]}\(", code)]


ARITHMETIC = {
    **{sign: infix(sign, SUM) for sign in "+-"},
    **{sign: infix(sign, PRODUCT) for sign in "*/"},
    **{sign: infix(sign, COMPARISON) for sign in ("<", "<=", ">", ">=", "==", "!=")},
    "neg": Form("-{0}", SIGN, (POWER,)),
}


def literal(text: str) -> Form:
    return Form(text.replace("{", "{{").replace("}", "}}"), SIGN if text.startswith("-") else ATOM, ())


def render(
    expr: Expr,
    forms: Mapping[str, Form],
    special: Callable[[Expr], Form | None],
    brackets: tuple[str, str] = ("(", ")"),
    needed: int = CHOICE,
) -> str:
    """`special` gives the form of leaves, and of any node that the table does not suit."""
    form = special(expr) or forms[expr.op]
    args = [
        render(arg, forms, special, brackets, need) for arg, need in zip(expr.args, form.needs, strict=False)
    ]
    text = form.template.format(*args)
    return text.join(brackets) if form.level < needed else text
