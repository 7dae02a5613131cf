"""A formula that is up for choice."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from autoaxiom.language.ir import Expr, rewrite
from autoaxiom.language.template import Freedom, is_not_whole_exponent, parametrize_all, with_values
from autoaxiom.regress import short_numbers
from autoaxiom.regress.problem import Bounds, Floats

_OPPOSITE = {"+": "-", "-": "+"}


@dataclass(frozen=True, eq=False)
class Formula:
    """`values` fill the template's slots, with a row for each group. `price` is the form's, in nats.

    `names` are the slots', if they have a meaning. Only a user's model has `bounds`. An `exact` formula
    matched the rows that it was found on to rounding error, and too well for chance.
    """

    template: Expr
    values: Floats
    price: float
    names: tuple[str, ...] = ()
    bounds: Bounds | None = None
    exact: bool = False

    @classmethod
    def found(cls, expr: Expr, price: float, *, exact: bool = False) -> Formula:
        """A search's formula, whose short numbers were snapped and stay as they are."""
        return replace(cls._of(expr, price, _is_fitted), exact=exact)

    @classmethod
    def written(cls, expr: Expr, price: float) -> Formula:
        """Every number is a guess, but for whole and half exponents and the 1 of `a * (1 + x)`."""
        outer, node = [], expr
        while node.op in _OPPOSITE:
            outer.append(node)
            node = node.args[0]
        return cls._of(expr, price, lambda node, index: node in outer or _is_guess(node, index))

    @classmethod
    def _of(cls, expr: Expr, price: float, is_free: Freedom) -> Formula:
        (template,), values = parametrize_all([expr], is_free)
        return cls(template, values[None], price)

    def expr(self, group: int = 0) -> Expr:
        return rewrite(with_values(self.template, self.values[group]), _folded)

    def exprs(self) -> list[Expr]:
        return [self.expr(group) for group in range(len(self.values))]

    def at(self, values: Floats) -> Formula:
        return replace(self, values=values)


def _is_fitted(node: Expr, index: int) -> bool:
    arg = node.args[index]
    return arg.op != "const" or (arg.value != 0 and short_numbers.cost(arg.value) is None)


def _is_guess(node: Expr, index: int) -> bool:
    arg = node.args[index]
    if arg.op != "const":
        return True
    if node.op == "^" and index == 1:
        return is_not_whole_exponent(node, index) and abs(arg.value) != 0.5
    return not ((node.op in ("+", "-") and arg.value == 1) or (node.op in ("min", "max") and arg.value == 0))


def _folded(node: Expr) -> Expr:
    """A negated number is a number, as it is when parsed."""
    return -node.args[0] if node.op == "neg" else node


def with_plain_signs(expr: Expr, operators: Collection[str]) -> Expr:
    """`a + -2 * x` is `a - 2 * x`, to the last bit."""

    def plainer(node: Expr) -> Expr:
        if _OPPOSITE.get(node.op) in operators and (positive := _negated(node.args[1])):
            return Expr(_OPPOSITE[node.op], (node.args[0], positive))
        return node

    return rewrite(expr, plainer)


def _negated(term: Expr) -> Expr | None:
    """The term's opposite, if it leads with a negative number."""
    if term.op in ("*", "/") and (first := _negated(term.args[0])):
        return term.with_args((first, term.args[1]))
    return -term if term.op == "const" and term.value < 0 else None
