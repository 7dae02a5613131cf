"""A normal form that changes no value, no undefined point and no Tier I acceptance.

Every rule is exact in floating point. So sums and products are ordered but never regrouped.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Container
from dataclasses import replace

from autoaxiom.language.domain import Law
from autoaxiom.language.forms import STENCILS
from autoaxiom.language.ir import Expr, call, const, distinct
from autoaxiom.language.measure import RULES
from autoaxiom.language.operators import OPERATORS, apply, constant_value, is_scalar
from autoaxiom.language.printer import show, show_law
from autoaxiom.language.units import Unit

_ZERO, _ONE = const(0), const(1)
_MIRROR = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
# These cannot fault on defined arguments.
_TOTAL = {"const", "sym", *(name for name, op in OPERATORS.items() if op.total)}


def normalize(expr: Expr, dimensioned: Container[str] | None = None) -> Expr:
    """Fold constants, drop identities, order commutative arguments, and share equal sub-expressions.

    A factor of 1 may be what converts a unit, so it stays beside a name in `dimensioned`.
    By default that is any name; pass `()` where there are no units.
    """
    return _Normalizer(dimensioned).visit(expr, keep=False)


def fingerprint(law: Law) -> str:
    """The same in every process, for all laws with one normal form."""
    rules, nexts = ({name: normalize(part[name]) for name in sorted(part)} for part in (law.rules, law.nexts))
    text = show_law(Law(rules, dict(sorted(law.states.items())), nexts))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class _Normalizer:
    """With `keep`, no name may be dropped: it gives a vector its length, or makes an exponent variable."""

    def __init__(self, dimensioned: Container[str] | None) -> None:
        self._dimensioned = dimensioned
        self._done: dict[tuple[Expr, bool], Expr] = {}
        self._shared: dict[Expr, Expr] = {}

    def visit(self, node: Expr, keep: bool) -> Expr:
        if (node, keep) not in self._done:
            scalar = is_scalar(node)
            args = [
                self.visit(arg, keep or not scalar or (node.op, index) == ("^", 1))
                for index, arg in enumerate(node.args)
            ]
            if node.op in STENCILS and args and args[0].op == "sym":
                args[0] = node.args[0]  # a bare name would bring its declared boundaries
            result = node.with_args(tuple(args))
            if scalar:
                result = self._simplify(result, keep)
            self._done[node, keep] = self._shared.setdefault(result, result)
        return self._done[node, keep]

    def _simplify(self, node: Expr, keep: bool) -> Expr:
        if OPERATORS[node.op].gives == "real" and all(arg.op == "const" for arg in node.args):
            value = apply(node.op, *(arg.value for arg in node.args))
            return node if math.isnan(value) else const(value)
        node = _ordered(node)
        rule = _IDENTITIES.get(node.op)
        simpler = rule(self, node, keep) if rule else None
        return node if simpler is None else self.visit(simpler, keep)

    def _unit(self, node: Expr) -> Unit | None:
        """Only whether there is one matters here, so any unit stands for all."""
        if node.op == "sym":
            return Unit() if self._dimensioned is None or node.name in self._dimensioned else None
        return (
            RULES[node.op](node, [self._unit(arg) for arg in node.args])
            if node.op in RULES and node.args
            else None
        )

    def _add(self, node: Expr, keep: bool) -> Expr | None:
        a, b = node.args
        if b == _ZERO:
            return a
        if _is_negative(b):
            return a - _negated(b)
        return b - _negated(a) if _is_negative(a) else None

    def _subtract(self, node: Expr, keep: bool) -> Expr | None:
        a, b = node.args
        if _ZERO in (a, b):
            return a if b == _ZERO else -b
        if a == b and _droppable(a, keep):
            return _ZERO
        return a + _negated(b) if _is_negative(b) else None

    def _multiply(self, node: Expr, keep: bool) -> Expr | None:
        factor, other = node.args
        if factor == _ZERO and _droppable(other, keep):
            return _ZERO
        return self._signed(factor, other)

    def _divide(self, node: Expr, keep: bool) -> Expr | None:
        return self._signed(node.args[1], node.args[0])

    def _signed(self, factor: Expr, other: Expr) -> Expr | None:
        if factor.op != "const":
            return None
        if abs(factor.value) == 1 and self._unit(other) is None:
            return other if factor.value > 0 else -other
        return None

    def _power(self, node: Expr, keep: bool) -> Expr | None:
        base, exponent = node.args
        if exponent == _ZERO and _droppable(base, keep):
            return _ONE
        return base if exponent == _ONE else None

    def _negate(self, node: Expr, keep: bool) -> Expr | None:
        (inner,) = node.args
        if inner.op == "-":
            return call("-", *reversed(inner.args))
        return inner.args[0] if inner.op == node.op and len(inner.args) == 1 else None

    def _not(self, node: Expr, keep: bool) -> Expr | None:
        return node.args[0].args[0] if node.args[0].op == "not" else None

    def _absolute(self, node: Expr, keep: bool) -> Expr | None:
        return call("abs", *node.args[0].args) if node.args[0].op in ("abs", "neg") else None

    def _whole(self, node: Expr, keep: bool) -> Expr | None:
        return node.args[0] if node.args[0].op in ("floor", "ceil", "round") else None

    def _extreme(self, node: Expr, keep: bool) -> Expr | None:
        a, b = node.args
        if a.op == node.op and len(a.args) == 2 and b.op == a.args[1].op == "const":
            return call(node.op, a.args[0], apply(node.op, a.args[1].value, b.value))
        return a if a == b else None

    def _clamp(self, node: Expr, keep: bool) -> Expr | None:
        inner = node.args[0]
        return inner if inner.op == "clamp" and inner.args[1:] == node.args[1:] else None

    def _choose(self, node: Expr, keep: bool) -> Expr | None:
        condition, yes, no = node.args
        if condition.op == "not":
            return call("if", condition.args[0], no, yes)
        if yes == no and _droppable(condition, keep):
            return yes
        truth = _truth(condition)
        return None if truth is None or (keep and _has_names(node)) else yes if truth else no

    def _connect(self, node: Expr, keep: bool) -> Expr | None:
        a, b = node.args
        neutral = node.op == "and"
        if a == b or _truth(b) is neutral:
            return a
        if _truth(a) is neutral:
            return b
        return a if _truth(a) is not None and not keep else None


_IDENTITIES: dict[str, Callable[[_Normalizer, Expr, bool], Expr | None]] = {
    "+": _Normalizer._add,
    "-": _Normalizer._subtract,
    "*": _Normalizer._multiply,
    "/": _Normalizer._divide,
    "^": _Normalizer._power,
    "neg": _Normalizer._negate,
    "not": _Normalizer._not,
    "abs": _Normalizer._absolute,
    "clamp": _Normalizer._clamp,
    "if": _Normalizer._choose,
    **dict.fromkeys(("floor", "ceil", "round"), _Normalizer._whole),
    **dict.fromkeys(("min", "max"), _Normalizer._extreme),
    **dict.fromkeys(("and", "or"), _Normalizer._connect),
}


def _ordered(node: Expr) -> Expr:
    """Larger first and numbers last, except that a coefficient leads: 2 * x + 1."""
    if not (OPERATORS[node.op].commutative or node.op in _MIRROR):
        return node
    a, b = node.args
    rank_a, rank_b = (((arg.op == "const") != (node.op == "*"), -arg.size) for arg in node.args)
    if rank_a < rank_b or (rank_a == rank_b and show(a) <= show(b)):
        return node
    return replace(node, op=_MIRROR.get(node.op, node.op), args=(b, a))


def _is_negative(node: Expr) -> bool:
    return node.value < 0 or (node.op == "neg" and len(node.args) == 1)


def _negated(node: Expr) -> Expr:
    return node.args[0] if node.args else -node


def _droppable(node: Expr, keep: bool) -> bool:
    return not keep and all(part.op in _TOTAL for part in distinct(node))


def _has_names(node: Expr) -> bool:
    return any(part.op != "const" and part.op not in OPERATORS for part in distinct(node))


def _truth(condition: Expr) -> bool | None:
    value = math.nan if _has_names(condition) else constant_value(condition)
    return None if math.isnan(value) else bool(value)
