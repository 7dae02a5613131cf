"""Laws as MathML, in the order and with the names that they were written with."""

from __future__ import annotations

import re
import unicodedata

from markupsafe import Markup, escape

from autoaxiom.errors import InputError
from autoaxiom.export import syntax
from autoaxiom.export.syntax import ATOM, CHOICE, POWER, PRODUCT, SIGN, Form
from autoaxiom.language.domain import DISTRIBUTIONS
from autoaxiom.language.ir import Expr
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.language.printer import show_number

_GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("amda", "ambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
# Browsers never break a formula. So it is cut after these marks, and lines wrap between the pieces.
_BREAK = "<wbr/>"
# A call this small stays in one piece, and its brackets grow with what they hold.
_UNBROKEN_NODES = 8
_SHOWN_DIGITS = 6
_OPEN, _CLOSE = '<mo stretchy="false" form="prefix">(</mo>', '<mo stretchy="false" form="postfix">)</mo>'


def _infix(sign: str, level: int) -> Form:
    return syntax.infix(f'<mo form="infix">{sign}</mo>{_BREAK * (level != PRODUCT)}', level)


def _between(left: str, right: str, inside: str = "{0}") -> str:
    return f"<mrow><mo>{left}</mo>{inside}<mo>{right}</mo></mrow>"


_COMPARISONS = {"<": "&lt;", "<=": "≤", ">": "&gt;", ">=": "≥", "==": "=", "!=": "≠"}
_ROW = "<mtr><mtd><mrow>{}</mrow></mtd><mtd><mrow>{}</mrow></mtd></mtr>"
# Any other operator is written as a call.
_FORMS = {
    **{op: _infix(sign, syntax.COMPARISON) for op, sign in _COMPARISONS.items()},
    "+": _infix("+", syntax.SUM),
    "-": _infix("−", syntax.SUM),
    "*": _infix("⋅", PRODUCT)._replace(needs=(PRODUCT, POWER)),
    "@": _infix("⋅", PRODUCT)._replace(needs=(ATOM, POWER)),
    "/": Form("<mfrac><mrow>{0}</mrow><mrow>{1}</mrow></mfrac>", POWER),
    "^": Form("<msup><mrow>{0}</mrow><mrow>{1}</mrow></msup>", POWER, (ATOM, CHOICE)),
    "neg": Form('<mo form="prefix">−</mo>{0}', SIGN, (POWER,)),
    "sqrt": Form("<msqrt>{0}</msqrt>"),
    "abs": Form(_between("|", "|")),
    "floor": Form(_between("⌊", "⌋")),
    "ceil": Form(_between("⌈", "⌉")),
    "and": _infix("and", syntax.AND),
    "or": _infix("or", syntax.OR),
    "not": Form("<mtext>not&nbsp;</mtext>{0}", syntax.NOT, (SIGN,)),
    "at": Form("{0}" + _between("[", "]", "{1}"), ATOM, (ATOM, CHOICE)),
}


def _word(text: str) -> str:
    return f"<mn>{text}</mn>" if text.isdecimal() else f"<mi>{escape(_GREEK.get(text, text))}</mi>"


def _name(name: str) -> str:
    """`Q_len`, `mu_p` and `x1` have a subscript, and `queue_length` has none."""
    parts = re.fullmatch(rf"([^\W\d_]|{'|'.join(_GREEK)})(?:_([^_]+)|([0-9]+))", name)
    return f"<msub>{_word(parts[1])}{_word(parts[2] or parts[3])}</msub>" if parts else _word(name)


def _shortened(digits: str) -> str:
    """Cut, and not rounded, so that what is shown is true. The text beside a formula has every digit."""
    significant = [match.end() for match in re.finditer("[0-9]", digits.lstrip("-0."))]
    if "." not in digits or len(significant) <= _SHOWN_DIGITS + 2:
        return digits
    end = len(digits) - len(digits.lstrip("-0.")) + significant[_SHOWN_DIGITS - 1]
    return digits[: max(end, digits.index(".") + 2)] + "…"


def _number(value: float) -> Form:
    digits, _, exponent = show_number(value).replace("e-", "e−").partition("e")
    text = f"<mn>{_shortened(digits).replace('-', '−')}</mn>"
    if exponent:
        power = re.sub(r"\+|(?<![0-9])0", "", exponent)
        return Form(f"{text}<mo>×</mo><msup><mn>10</mn><mn>{power}</mn></msup>", PRODUCT, ())
    return Form(text, SIGN if value < 0 else ATOM, ())


def _cases(node: Expr) -> Form:
    """A chain of conditions shares one brace. It is closed too, so that it needs no brackets."""
    rows = ""
    while node.op == "if" and len(node.args) == 3:
        condition, value, node = node.args
        rows += _ROW.format(_mathml(value), f"<mtext>if&nbsp;</mtext>{_mathml(condition)}")
    rows += _ROW.format(_mathml(node), "<mtext>otherwise</mtext>")
    return syntax.literal(_between("{", "}", f"<mtable>{rows}</mtable>"))


def _special(node: Expr) -> Form | None:
    if node.op == "const":
        return _number(node.value)
    if node.op == "sym":
        return syntax.literal(_name(node.name))
    if node.op == "if" and len(node.args) == 3:
        return _cases(node)
    # The parser takes any number of arguments, and a rejected law is shown too.
    if node.op in _FORMS and len(set(re.findall(r"\{\d\}", _FORMS[node.op].template))) == len(node.args):
        return None
    slots = f'<mo form="infix">,</mo>{_BREAK}'.join(f"{{{index}}}" for index in range(len(node.args)))
    name = f"<mi>{escape('ln' if node.op == 'log' else node.op)}</mi>"
    if node.op == "vector":
        template = _between("[", "]", slots)
    elif node.size <= _UNBROKEN_NODES:
        template = name + _between("(", ")", slots)
    else:
        template = name + _OPEN + slots + _CLOSE
    return Form(template, ATOM, (CHOICE,) * len(node.args))


def _pieces(mathml: str) -> Markup:
    """Only a mark outside every fraction, root and row can end a formula."""
    opening, depth = '<math display="inline" displaystyle="true">', 0

    def cut(tag: re.Match[str]) -> str:
        nonlocal depth
        if tag[0] == _BREAK:
            return "" if depth else f"</math><wbr>{opening}"
        depth += -1 if tag[0].startswith("</") else 1
        return tag[0]

    return Markup(opening + re.sub("<[^>]*>", cut, mathml) + "</math>")


def _mathml(expr: Expr) -> str:
    return syntax.render(expr, _FORMS, _special, (_OPEN, _CLOSE))


def expression(expr: Expr) -> Markup:
    return _pieces(_mathml(expr))


def _equation(left: str, expr: Expr) -> Markup:
    sign = "∼" if expr.op in DISTRIBUTIONS else "="
    pieces = _pieces(f'{left}<mo form="infix">{sign}</mo>{_BREAK}{_mathml(expr)}')
    return Markup('<div class="formula">{}</div>').format(pieces)


def typeset(law: str) -> Markup:
    """One equation for each rule, update and initial value. Text that does not parse is shown as it is."""
    try:
        parsed = parse_law(law)
    except InputError:
        return Markup("<pre>{}</pre>").format(law)
    rows = [(_name(name), expr) for name, expr in parsed.rules.items()]
    rows += [(f"<mtext>next&nbsp;</mtext>{_name(name)}", expr) for name, expr in parsed.nexts.items()]
    starts = {name: state.value for name, state in parsed.states.items() if state.value}
    rows += [(f"<mtext>at first&nbsp;</mtext>{_name(name)}", start) for name, start in starts.items()]
    return Markup().join(_equation(left, expr) for left, expr in rows)


def typeset_formula(target: str, formula: str) -> Markup:
    """`target` is any text, such as a column's name."""
    return _equation(_name(target), parse_expr(formula))
