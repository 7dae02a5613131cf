"""LaTeX, for amsmath. The formula keeps the order and the names that it was written with."""

from __future__ import annotations

import re
import unicodedata

from autoaxiom.export.syntax import (
    AND,
    ARITHMETIC,
    ATOM,
    CHOICE,
    COMPARISON,
    NOT,
    OR,
    POWER,
    PRODUCT,
    SIGN,
    Form,
    functions,
    infix,
    literal,
    render,
)
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.forms import is_matrix
from autoaxiom.language.ir import Expr, call, symbols
from autoaxiom.language.printer import show_number

_GREEK = {
    letter: (str.title if letter.isupper() else str.lower)(unicodedata.name(letter).split()[-1]).replace(
        "amda", "ambda"
    )
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}

FORMS = {
    **ARITHMETIC,
    **functions("latex", r"\operatorname{{NAME}}\left(ARGS\right)"),
    **{
        op: infix(sign, COMPARISON)
        for op, sign in {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne"}.items()
    },
    "*": Form(r"{0} \cdot {1}", PRODUCT, (PRODUCT, POWER)),
    "/": Form(r"\frac{{{0}}}{{{1}}}", POWER),
    "^": Form("{{{0}}}^{{{1}}}", POWER, (ATOM, CHOICE)),
    "and": infix(r"\land", AND),
    "or": infix(r"\lor", OR),
    "not": Form(r"\lnot {0}", NOT, (SIGN,)),
    "if": Form(r"\begin{{cases}} {1} & \text{{if }} {0} \\ {2} & \text{{otherwise}} \end{{cases}}", CHOICE),
}


def _word(text: str) -> str:
    if (greek := _GREEK.get(text, text)) in _GREEK.values():
        return f"\\{greek}"
    if re.fullmatch("[A-Za-z]|[0-9]+", text):
        return text
    escaped = re.sub(r"[\\^~]", "?", text)
    escaped = re.sub("([_#$%&{}])", r"\\\1", escaped)
    escaped = "".join(f"{{\\{_GREEK[letter]}}}" if letter in _GREEK else letter for letter in escaped)
    return f"\\mathrm{{{escaped}}}"


def _name(name: str) -> str:
    parts = re.fullmatch(r"([^_]+)_(.+)|([^\W\d_])([0-9]+)", name)
    return f"{_word(parts[1] or parts[3])}_{{{_word(parts[2] or parts[4])}}}" if parts else _word(name)


def _special(node: Expr) -> Form | None:
    if node.op == "const":
        digits, _, exponent = show_number(node.value).partition("e")
        return (
            Form(rf"{digits} \times 10^{{{{{int(exponent)}}}}}", PRODUCT, ()) if exponent else literal(digits)
        )
    if node.op == "sym":
        return literal(_name(node.name))
    if node.op == "@" and len(node.args) == 2:
        return Form(r"{0} \, {1}", PRODUCT, (ATOM, POWER))
    if is_matrix(node):
        rows = r" \\ ".join(" & ".join(map(latex, row.args)) for row in node.args)
        return literal(rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}")
    if node.op == "at":
        return Form(r"{0}\left[{1}\right]", ATOM, (ATOM, CHOICE))
    if node.op in FORMS and (node.op not in ("min", "max") or len(node.args) == 2):
        return None
    slots = ", ".join(f"{{{index}}}" for index in range(len(node.args)))
    template = (
        rf"\left[{slots}\right]"
        if node.op == "vector"
        else rf"\operatorname{{{{{node.op}}}}}\left({slots}\right)"
    )
    return Form(template, ATOM, (CHOICE,) * len(node.args))


def latex(expr: Expr) -> str:
    return render(expr, FORMS, _special, (r"\left(", r"\right)"))


def latex_law(domain: Domain, law: Law) -> str:
    """One aligned equation for each rule, update and initial value, then each param that they read."""
    rows = []
    for name, expr in law.rules.items():
        integer = name in domain.symbols and domain.symbols[name].integer
        sign = r"\sim" if expr.op in DISTRIBUTIONS else "="
        rows.append(f"{_name(name)} &{sign} {latex(call('round', expr) if integer else expr)}")
    rows += [
        rf"\operatorname{{next}}\left({_name(name)}\right) &= {latex(expr)}"
        for name, expr in law.nexts.items()
    ]
    rows += [
        rf"\operatorname{{initial}}\left({_name(name)}\right) &= {latex(state.value)}"
        for name, state in law.states.items()
        if state.value
    ]
    for name in symbols(*law.formulas):
        param = domain.symbols.get(name) or domain.matrices.get(name)
        if param and param.role == "param" and param.value:
            rows.append(f"{_name(name)} &= {latex(param.value)}")
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n"
