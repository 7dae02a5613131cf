"""Guesses that need no level: what the loop's own switches test, and the few values that some states take."""

from __future__ import annotations

from fractions import Fraction
from itertools import combinations

import numpy as np

from autoaxiom.language.algebra import Polynomial, collect, plus
from autoaxiom.language.ir import Expr, call, distinct, sym
from autoaxiom.verify.exact.quadratics import Expansion, atoms, degree
from autoaxiom.verify.invariants.samples import Samples, short
from autoaxiom.verify.logic import OPPOSITE, excesses, joined

_MOST_VALUES, _MOST_COMBINATIONS = 8, 48
_MOST_COMPARISONS, _MOST_TERMS = 12, 6


def comparisons(samples: Samples) -> list[Polynomial]:
    """For each switch or limit that reads only states, the polynomial whose sign it turns on."""
    dynamics, expand, differences = samples.dynamics, Expansion(2), list[Expr]()
    for node in distinct(*map(dynamics.update, samples.states)):
        if node.op in OPPOSITE or node.op in ("min", "max", "clamp"):
            differences += [node.args[0] - other for other in node.args[1:]]
    states = set(map(sym, samples.states))
    forms = [form for form in map(expand, differences) if degree(form) and states.issuperset(atoms(form))]
    return forms[:_MOST_COMPARISONS]


def guards(samples: Samples) -> list[Expr]:
    """A guard tests an invariant with something to spare. So drop terms from each, or add them to a line."""
    now, expand, forms = samples.dynamics.loop.now, Expansion(2), list[Polynomial]()
    parts = [now.inline(line.part) for line in samples.dynamics.lines if line.invariant]
    lines = [expand(excess) for part in parts for excess in excesses(part) or ()]
    tested = [
        plus({}, form, sign) for form in comparisons(samples) if len(form) <= _MOST_TERMS for sign in (1, -1)
    ]
    for form in tested:
        for line in lines:
            shared = [term for term in line if term and form.get(term, 0) * line[term] > 0]
            if shared and set(map(sym, samples.states)).issuperset(atoms(line)):
                others = {term: c for term, c in form.items() if term and term not in shared}
                forms += [plus(kept, line, form[shared[0]] / line[shared[0]]) for kept in _subsets(others)]
    forms += [kept for form in tested for kept in _subsets(form) if len(form) - len(kept) <= 1]
    return samples.holding(_at_most_zero(form) for form in forms if degree(form))


def modes(samples: Samples) -> dict[str, list[float]]:
    """The states that take only a few values, with those values."""
    seen = {name: np.unique(samples.points[name]).tolist() for name in samples.states}
    return {
        name: values
        for name, values in seen.items()
        if 1 < len(values) <= _MOST_VALUES and all(short(x, 12) == x for x in values)
    }


def value_sets(samples: Samples) -> list[Expr]:
    """That each such state takes no other value, and that together they take no other combination."""
    few = modes(samples)
    groups = [[name] for name in few] + [list(few)] * (len(few) > 1)
    found = []
    for names in groups:
        rows = np.unique(np.array([samples.points[name] for name in names]).T, axis=0).tolist()
        cases = (
            joined("and", (call("==", sym(n), x) for n, x in zip(names, row, strict=True))) for row in rows
        )
        found += [joined("or", cases)] if len(rows) <= _MOST_COMBINATIONS else []
    return found


def _subsets(form: Polynomial) -> list[Polynomial]:
    """The shortest first, and of those the highest powers."""
    terms = sorted(form.items(), key=lambda item: -len(item[0]))
    return [dict(kept) for count in range(1, len(terms) + 1) for kept in combinations(terms, count)]


def _at_most_zero(form: Polynomial) -> Expr:
    """Scaled so that its numbers are short decimals, as they were before a division by 3 or by 7."""
    scale = 1
    for coefficient in form.values():
        denominator = (coefficient * scale).denominator
        for factor in (2, 5):
            while denominator % factor == 0:
                denominator //= factor
        scale *= denominator
    # With a positive term first, it reads as it would be written.
    sign = 1 if any(c > 0 for term, c in form.items() if term) else -1
    varying = {term: sign * scale * c for term, c in form.items() if term}
    return call(
        "<=" if sign > 0 else ">=", collect(varying), float(-sign * scale * form.get((), Fraction(0)))
    )
