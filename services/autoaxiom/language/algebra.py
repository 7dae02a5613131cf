"""Expressions as sums of products with exact coefficients: the one place where like terms are collected.

Unlike the normal form, this may change rounding, drop an undefined point, or drop a factor of 1 that
converted a unit. So a law that comes out of it is a new law, to be checked, scored and proved.
"""

from __future__ import annotations

import math
from collections import Counter
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache, reduce
from operator import mul

from autoaxiom.language.ir import Expr, call, const, rewrite
from autoaxiom.language.operators import OPERATORS, constant_value, is_scalar

# A product of whatever is not multiplied out, in a fixed order. A divisor is the atom `1 / x`.
Monomial = tuple[Expr, ...]
Polynomial = dict[Monomial, Fraction]

_ARITHMETIC = ("+", "-", "*", "/", "neg")
_ONE = const(1)
# Past these, a product of sums or a power stays as it is written.
_MOST_TERMS, _HIGHEST_DEGREE = 24, 24
# A factor is written as a divisor where that is shorter by more than this.
_DIGITS_SAVED = 6


class Spread(IntEnum):
    """What is multiplied into a bracket. Each level includes those before it."""

    NOTHING = 0
    NUMBERS = 1
    PRODUCTS = 2
    POWERS = 3


def plus(a: Polynomial, b: Polynomial, scale: Fraction | int = 1) -> Polynomial:
    total = dict(a)
    for term, coefficient in b.items():
        total[term] = total.get(term, 0) + scale * coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def expand(expr: Expr, spread: Spread = Spread.PRODUCTS) -> Polynomial:
    """Equal to `expr` wherever that is defined. The arguments of functions are left as they are."""
    if expr.op not in _ARITHMETIC:
        if math.isfinite(value := constant_value(expr)):
            return {(): _as_written(value)} if value else {}
        return _power(expr) if expr.op == "^" and spread == Spread.POWERS else {(expr,): Fraction(1)}
    *others, last = (expand(arg, spread) for arg in expr.args)
    first = others[0] if others else {}
    if expr.op == "*":
        return _product(first, last, spread)
    if expr.op == "/":
        return _product(first, _inverse(last), spread)
    return plus(first, last, 1 if expr.op == "+" else -1)


def collect(polynomial: Polynomial) -> Expr:
    """In the terms' own order, but with a positive one first, and otherwise the constant last."""
    terms = sorted(polynomial.items(), key=lambda item: not item[0])
    if not terms:
        return const(0)
    total = _term(*terms.pop(next((place for place, (_, c) in enumerate(terms) if c > 0), 0)))
    for monomial, coefficient in terms:
        total = call("+" if coefficient > 0 else "-", total, _term(monomial, abs(coefficient)))
    return total


def multiplied_out(expr: Expr) -> Expr:
    """Expanded at every depth, with the terms in a fixed order, so that equal polynomials are equal trees."""

    def in_order(node: Expr) -> Expr:
        terms = expand(node, Spread.POWERS)
        try:
            return collect(dict(sorted(terms.items(), key=lambda item: [*map(_order, item[0])])))
        except OverflowError:
            return node

    return rewrite(expr, in_order)


# The cuts of one law share most of their sub-trees.
@lru_cache(maxsize=20_000)
def shortened(expr: Expr) -> Expr:
    """Written the short way: like terms collected, constants folded, and minus signs in place."""
    node = _decided(expr.with_args(tuple(map(shortened, expr.args))))
    if node.op not in _ARITHMETIC:
        return node
    try:
        # Multiplying a number in can lengthen a sum, or shorten it.
        sums = [collect(expand(node, spread)) for spread in (Spread.NOTHING, Spread.NUMBERS)]
    except OverflowError:
        return node
    return min((*sums, node), key=lambda option: option.size)


def _decided(node: Expr) -> Expr:
    """Without a choice that has one answer, or an operation on numbers alone."""
    match node.op, node.args:
        case "if", (_, yes, no) if yes == no:
            return yes
        case "if", (condition, yes, no) if not math.isnan(truth := constant_value(condition)):
            return yes if truth else no
        case (("min" | "max"), (a, b)) if a == b:
            return a
        case "^", (base, exponent) if exponent == _ONE:
            return base
    is_number = is_scalar(node) and node.op not in _ARITHMETIC and OPERATORS[node.op].gives == "real"
    value = constant_value(node) if is_number and all(arg.op == "const" for arg in node.args) else math.nan
    return node if math.isnan(value) else const(value)


@lru_cache(maxsize=4096)
def _as_written(value: float) -> Fraction:
    """0.1 is a tenth, and not the double that is nearest to it."""
    return Fraction(repr(value))


def _single(polynomial: Polynomial) -> Polynomial:
    """As one term: a sum becomes an atom."""
    return polynomial if len(polynomial) <= 1 else {(collect(polynomial),): Fraction(1)}


def _reciprocal(atom: Expr) -> Expr:
    return atom.args[1] if atom.op == "/" else _ONE / atom


def _inverse(polynomial: Polynomial) -> Polynomial:
    if not polynomial:
        return {(_ONE / 0,): Fraction(1)}
    ((monomial, coefficient),) = _single(polynomial).items()
    return {tuple(map(_reciprocal, monomial)): 1 / coefficient}


def _product(left: Polynomial, right: Polynomial, spread: Spread) -> Polynomial:
    by_number = [()] in (list(left), list(right))
    needed = Spread.NUMBERS if by_number else Spread.PRODUCTS
    if spread < needed or (not by_number and len(left) * len(right) > _MOST_TERMS):
        left, right = _single(left), _single(right)
    product: Polynomial = {}
    for first, scale in left.items():
        product = plus(product, {_merged(first, second): c for second, c in right.items()}, scale)
    return product


def _merged(first: Monomial, second: Monomial) -> Monomial:
    atoms = list(first)
    for atom in second:
        if atoms and (inverse := _reciprocal(atom)) in atoms:
            atoms.remove(inverse)
        else:
            atoms.append(atom)
    return tuple(sorted(atoms, key=_order) if atoms[1:] else atoms)


def _power(power: Expr) -> Polynomial:
    base, exponent = expand(power.args[0], Spread.POWERS), power.args[1].value
    degree = exponent * max(map(len, base), default=1)
    if not (exponent.is_integer() and 1 <= degree <= _HIGHEST_DEGREE):
        return {(power,): Fraction(1)}
    return reduce(lambda a, b: _product(a, b, Spread.POWERS), [base] * int(exponent))


def _order(expr: Expr) -> tuple[object, ...]:
    return (expr.size, expr.op, expr.name, expr.value, *map(_order, expr.args))


def _term(monomial: Monomial, coefficient: Fraction) -> Expr:
    powers = Counter(monomial).items()
    over = [_raised(atom, power) for atom, power in powers if atom.op != "/"]
    under = [_raised(_reciprocal(atom), power) for atom, power in powers if atom.op == "/"]
    # `t / 95` is exact, where 0.010526315789473684 * t is neither exact nor short.
    spare = _digits(coefficient) - _DIGITS_SAVED
    if monomial and spare > 0 and _digits(1 / coefficient) < spare:
        under.append(const(float(1 / abs(coefficient))))
        coefficient /= abs(coefficient)
    if not over or abs(coefficient) != 1:
        over.insert(0, const(float(coefficient)))
    elif coefficient < 0:
        over[0] = -over[0]
    product = reduce(mul, over)
    return product / reduce(mul, under) if under else product


def _raised(atom: Expr, power: int) -> Expr:
    return atom if power == 1 else atom**power


def _digits(number: Fraction) -> int:
    return len(f"{float(abs(number)):.15e}".partition("e")[0].rstrip("0"))
