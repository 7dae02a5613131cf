"""The spelling of a finished formula that a person would choose: few nodes, and short numbers."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from itertools import combinations, count, permutations

import numpy as np

from autoaxiom.language.ir import Expr
from autoaxiom.language.operators import apply
from autoaxiom.language.template import parametrize
from autoaxiom.regress import short_numbers
from autoaxiom.regress.search.forms.convert import Writer
from autoaxiom.regress.search.forms.form import (
    GROUP,
    Factor,
    Sum,
    Term,
    alone,
    places,
    put,
    scaled,
    tidy,
    with_factor,
    with_term,
)
from autoaxiom.regress.search.forms.rewrite import divided, equivalents, expanded
from autoaxiom.regress.search.sample import Sample

_STEPS = 12  # spellings to rewrite further, since the last gain
_MOST_SPELLINGS = 600
_MOST_TERMS, _MOST_DEGREE = 10, 12
_LONG_NUMBER = 12  # its cost, in nodes
_ROUNDING = 1e-12

_GAIN = 0.05  # nodes; less is a tie, which the earlier spelling keeps
_NATS_PER_NODE = 4  # of short numbers, so that a plainer number only breaks near ties
_SIGN_COST, _BRACKET_COST, _STACKED_COST = 0.25, 2, 8  # in nodes; the last is a fraction within a divisor
_TIDYINGS = 3  # each can uncover another common factor, but seldom twice
_FACTORED_TERMS = range(4, 7)  # two pairs, and up to two more
_SAME_ROOT = 2e-3  # rounding splits a fivefold root by about this share
_REAL_ROOT = 1e-9


def most_readable(sample: Sample, form: Sum, writer: Writer, max_size: int) -> Sum:
    """A best-first search over rewrites. Some hold only for one sign, so the rows check each."""
    wanted = sample.program(form, snapped=True).run()
    tolerance = _ROUNDING * np.linalg.norm(sample.w * wanted)

    def cost(spelling: Sum) -> float:
        expr = writer.write(spelling)
        return math.inf if expr is None or expr.size > max_size else _cost(expr)

    def checked(spelling: Sum) -> Sum | None:
        values = sample.program(spelling, snapped=True).run()
        signs = (s for s in (1.0, -1.0) if np.linalg.norm(sample.w * (s * values - wanted)) <= tolerance)
        return next((scaled(spelling, sign) for sign in signs), None)

    order = count()
    best, least, idle, first = form, math.inf, 0, _neat(form)
    seen, waiting = {first}, [(cost(first), next(order), first)]
    while waiting and idle < _STEPS and len(seen) < _MOST_SPELLINGS:
        price, _, candidate = heapq.heappop(waiting)
        if (parent := checked(candidate)) is None:
            continue
        best, least, idle = (parent, price, 0) if price < least - _GAIN else (best, least, idle + 1)
        for spelling in map(_neat, _rewrites(parent)):
            if spelling not in seen:
                seen.add(spelling)
                heapq.heappush(waiting, (cost(spelling), next(order), spelling))
    return best


def _cost(expr: Expr) -> float:
    """A short number is paid for once. Each long one is a constant to fit, so none may be added."""
    values = parametrize(expr)[1]
    digits = [(short_numbers.cost(value), abs(value)) for value in values.tolist()]
    short = {size: nats for nats, size in digits if nats is not None}
    long = sum(nats is None for nats, _ in digits)
    return (
        _nodes(expr)
        + sum(short.values()) / _NATS_PER_NODE
        + _LONG_NUMBER * long
        + _SIGN_COST * np.count_nonzero(values < 0)
    )


def _nodes(expr: Expr, in_divisor: bool = False) -> int:
    """A bracket counts for more than its nodes, and a whole power for less, so polynomials stay plain."""
    divides, args = expr.op == "/", expr.args
    if expr.op == "^" and args[1].op == "const" and args[1].value.is_integer():
        args = args[:1]
    brackets = sum(arg.op in ("+", "-") for arg in args) if expr.op in ("*", "/", "^") else 0
    inside = sum(_nodes(arg, in_divisor or (divides and index == 1)) for index, arg in enumerate(args))
    # 1/(1 + k/x) is undefined at 0, where x/(x + k) is not.
    return 1 + inside + _BRACKET_COST * brackets + _STACKED_COST * (divides and in_divisor)


def _short(value: float) -> float:
    return (math.isfinite(value) and short_numbers.shortest(value, _ROUNDING * abs(value))) or value


def _neat(form: Sum) -> Sum:
    """Tidy and in lowest terms, without the rounding errors that a rewrite leaves in short numbers."""

    def shared_size(group: Sum) -> float:
        sizes = {abs(term.coefficient) for term in group}
        return sizes.pop() if len(sizes) == 1 else 1.0

    def neater(part: Sum) -> Sum:
        return tuple(
            _in_lowest_terms(Term(_short(c), tuple(f._replace(inner=neater(f.inner)) for f in factors)))
            for c, factors in part
        )

    for _ in range(_TIDYINGS):
        before, form = form, neater(tidy(form, shared_size))
        if form == before:
            break
    return form


def _rewrites(form: Sum) -> Iterator[Sum]:
    yield from equivalents(form)
    for place, part in places(form):
        if len(part) <= _MOST_TERMS:
            for rule in (_pivots, _divisions, _common_denominators, _factorings, _roots, _pairs, _twins):
                yield from (put(form, place, new) for new in rule(part))


def _product(*sums: Sum) -> Sum:
    return (Term(1.0, tuple(Factor(GROUP, part) for part in sums)),)


def _pivots(part: Sum) -> Iterator[Sum]:
    """(a*x + b) is a*(x + b/a), and log(a*x + b) is log(a) + log(x + b/a)."""
    for i, term in enumerate(part):
        for j, (op, inner, power, _) in enumerate(term.factors):
            for size in dict.fromkeys([-1.0, *(abs(c) for c, _ in inner)]):
                unit = scaled(inner, 1 / size)
                if op == GROUP and (size > 0 or power.is_integer()):
                    yield with_factor(part, i, j, Factor(op, unit, power), times=apply("^", size, power))
                elif op == "log" and size > 0:
                    split = (Term(math.log(size)), alone(Factor(op, unit)))
                    yield with_factor(part, i, j, Factor(GROUP, split, power))


def _twins(part: Sum) -> Iterator[Sum]:
    """Functions that differ by a scale and an offset fit alike, so rounding decided which one was found."""
    for i, term in enumerate(part):
        for j, factor in enumerate(term.factors):
            for twin in _twins_of(factor):
                others = term.factors[:j] + term.factors[j + 1 :]
                yield with_term(part, i, *(Term(term.coefficient * c, others + own) for c, own in twin))


def _twins_of(factor: Factor) -> Iterator[Sum]:
    op, inner, power, _ = factor
    is_ratio = len(inner) == 1 and any(each.power < 0 for each in inner[0].factors)
    if op in ("log", "atan") and power == 1 and is_ratio:
        inverted = Factor(op, divided((Term(1 / inner[0].coefficient),), inner[0].factors))
        # An angle's complement has the sign of the ratio.
        for offset in (0.0,) if op == "log" else (math.pi / 2, -math.pi / 2):
            yield Term(offset), alone(inverted, -1.0)
    elif op in ("sin", "cos") and power == 2:
        yield Term(1.0), alone(Factor("cos" if op == "sin" else "sin", inner, 2.0), -1.0)
    elif op == "cos" and power == 1:
        yield Term(-1.0), alone(Factor("cos", scaled(inner, 0.5), 2.0), 2.0)


def _fractions(part: Sum) -> Iterator[tuple[int, Term, Sum]]:
    """Each term that is divided by a sum: its index, its numerator, and that sum."""
    for i, (coefficient, factors) in enumerate(part):
        for j, factor in enumerate(factors):
            if factor.op == GROUP and factor.power == -1:
                yield i, Term(coefficient, factors[:j] + factors[j + 1 :]), factor.inner


def _remainder(above: Sum, quotient: Sum, below: Sum) -> Sum:
    taken = (Term(-a * b, f + g) for a, f in quotient for b, g in below)
    return tidy((*above, *taken))


def _divisions(part: Sum) -> Iterator[Sum]:
    """Long division, for as long as each step shortens the numerator: (x + a)/(x + b) is 1 + c/(x + b)."""
    for i, numerator, below in _fractions(part):
        divisors = tuple(f for f in numerator.factors if f.op == GROUP and f.power < 0)
        whole = expanded(tidy(divided((numerator,), divisors)))
        for first in _quotients(whole[:_MOST_TERMS], below):
            quotient: Sum = (first,)
            above = _remainder(whole, quotient, below)
            if len(above) > len(whole) + len(below) - 2:
                continue
            while True:
                split = (*quotient, Term(1.0, (Factor(GROUP, above), Factor(GROUP, below, -1.0))))
                yield with_term(part, i, Term(1.0, (Factor(GROUP, split), *divisors)))
                steps = ((term, _remainder(above, (term,), below)) for term in _quotients(above, below))
                if not (step := next((step for step in steps if len(step[1]) < len(above)), None)):
                    break
                quotient, above = (*quotient, step[0]), step[1]


def _quotients(above: Sum, below: Sum) -> Iterator[Term]:
    """Each term of `above` over the last of `below`, and over the first."""
    for coefficient, factors in dict.fromkeys((below[-1], below[0])):
        yield from divided(scaled(above, 1 / coefficient), factors)


def _common_denominators(part: Sum) -> Iterator[Sum]:
    """a + b/d is (a*d + b)/d."""
    for i, numerator, below in _fractions(part):
        for k, other in enumerate(part):
            if k != i:
                above = expanded(tidy((numerator, *_product((other,), below))))
                rest = (term for m, term in enumerate(part) if m not in (i, k))
                yield (*rest, Term(1.0, (Factor(GROUP, above), Factor(GROUP, below, -1.0))))


def _factorings(part: Sum) -> Iterator[Sum]:
    """a*c + a*d + b*c + b*d is (a + b)*(c + d), with or without further terms."""
    if len(part) not in _FACTORED_TERMS:
        return
    for pair in combinations(part, 2):
        rest = tuple(term for term in part if term not in pair)
        divisor = tidy(divided(scaled(pair, 1 / pair[0].coefficient), pair[0].factors))
        for other in rest:
            if len(left := _remainder(rest, (other,), divisor)) == len(rest) - 2:
                common = tuple(f.raised(-f.power) for f in divisor[-1].factors if f.power < 0)
                first, second = divided((pair[0], other), common), _product(divisor, (Term(1.0, common),))
                yield (*left, *_product(first, expanded(tidy(second))))


def _roots(part: Sum) -> Iterator[Sum]:
    """A polynomial, as a power of a linear factor times what is left."""
    if len(part) > 2:
        yield from ((Term(1.0, factors),) for _, factors in _linear_factors(part))


def _linear_factors(part: Sum) -> Iterator[tuple[float, tuple[Factor, ...]]]:
    """If `part` is a polynomial in one thing: each real root, and the factors that it gives."""
    bases = {factor.raised(1.0) for term in part for factor in term.factors}
    powers = [term.factors[0].power if term.factors else 0.0 for term in part]
    if len(bases) != 1 or any(power % 1 for power in powers):
        return
    (base,), lowest = bases, min(powers)
    if (degree := int(max(powers) - lowest)) > _MOST_DEGREE:
        return
    coefficients = np.zeros(degree + 1)
    coefficients[[degree - int(power - lowest) for power in powers]] = [term.coefficient for term in part]
    if not np.isfinite(coefficients / coefficients[0]).all():
        return
    roots = np.roots(coefficients)
    # A repeated root comes as a cluster, whose centre is accurate.
    for cluster in dict.fromkeys(
        tuple(roots[np.abs(roots - root) <= _SAME_ROOT * abs(root)]) for root in roots
    ):
        if abs((centre := np.mean(cluster)).imag) < _REAL_ROOT * abs(centre):
            root = _short(float(centre.real))
            left = np.polydiv(coefficients, np.poly([root] * len(cluster)))[0][::-1]
            left[np.abs(left) < _ROUNDING * np.abs(left).max()] = 0
            rest = tuple(alone(base.raised(float(power)), c) for power, c in enumerate(left.tolist()))
            linear = Factor(GROUP, (Term(-root), alone(base)), float(len(cluster)))
            yield root, (base.raised(lowest), linear, Factor(GROUP, rest))


def _in_lowest_terms(term: Term) -> Term:
    """(x^3 - 1)/(x - 1) is short, but undefined at 1."""
    groups = [factor for factor in term.factors if factor.op == GROUP and factor.power.is_integer()]
    for above, below in permutations(groups, 2):
        if above.power > 0 > below.power:
            roots = dict(_linear_factors(above.inner))
            for root, under in _linear_factors(below.inner):
                if (over := roots.get(root)) and over[1].inner == under[1].inner:
                    rest = [factor for factor in term.factors if factor not in (above, below)]
                    rest += [f.raised(f.power * above.power) for f in over]
                    rest += [f.raised(f.power * below.power) for f in under]
                    return Term(term.coefficient, tuple(rest))
    return term


def _pairs(part: Sum) -> Iterator[Sum]:
    """log(u) - log(v) is log(u/v), and sin(u) + sin(v) is 2*sin((u + v)/2)*cos((u - v)/2)."""
    for first, second in combinations(part, 2):
        own = [f for f in first.factors if f not in second.factors]
        other = [f for f in second.factors if f not in first.factors]
        sign = second.coefficient / first.coefficient
        if abs(sign) != 1 or len(own) != 1 or len(other) != 1:
            continue
        (op, u, power, _), v = own[0], other[0].inner
        if power != 1 or other[0][::2] != (op, 1) or op not in ("log", "sin", "cos"):
            continue
        if op == "log":
            joined = alone(Factor("log", (Term(1.0, (Factor(GROUP, u), Factor(GROUP, v, sign))),)))
        else:
            outer = op if sign > 0 else "cos" if op == "sin" else "sin"
            mean, half = scaled(u + v, 0.5), scaled(u + scaled(v, -1.0), 0.5)
            waves = (Factor(outer, mean), Factor("cos" if sign > 0 else "sin", half))
            joined = Term(2 * (sign if op == "cos" else 1.0), waves)
        shared = Term(first.coefficient, tuple(f for f in first.factors if f in second.factors))
        yield (*(term for term in part if term not in (first, second)), *_product((shared,), (joined,)))
