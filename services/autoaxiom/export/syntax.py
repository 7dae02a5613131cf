"""Writing an expression in another notation, with brackets only where they are needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from autoaxiom.language.ir import Expr

CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


class Form(NamedTuple):
    """A template, how tightly it binds, and how tightly each argument must (by default, not at all)."""

    template: str
    level: int = ATOM
    needs: tuple[int, ...] = (CHOICE, CHOICE, CHOICE)


def infix(sign: str, level: int) -> Form:
    # The right side keeps its brackets even in a + (b + c): rounding depends on them.
    return Form(f"{{0}} {sign} {{1}}", level, (level + (level == COMPARISON), level + 1))


def functions(names: str, template: str) -> dict[str, Form]:
    """`template` has NAME where each function's name goes."""
    return {name: Form(template.replace("NAME", name)) for name in names.split()}


ARITHMETIC = {
    **{sign: infix(sign, SUM) for sign in "+-"},
    **{sign: infix(sign, PRODUCT) for sign in "*/"},
    **{sign: infix(sign, COMPARISON) for sign in ("<", "<=", ">", ">=", "==", "!=")},
    "neg": Form("-{0}", SIGN, (POWER,)),
}
ELEMENTARY = "exp log sqrt tanh sin cos tan asin atan sinh cosh"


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
