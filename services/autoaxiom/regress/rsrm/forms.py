"""Form discovery: from the winners of a round to A + f, A * f and A ^ f, where f is the next search's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

from autoaxiom.language.algebra import Monomial, Polynomial, Spread, collect, expand, multiplied_out
from autoaxiom.language.ir import Expr, call, const, rewrite, symbols
from autoaxiom.regress.rsrm.hyperparameters import Hyperparameters


class Scored(NamedTuple):
    error: float
    expr: Expr


class Form(NamedTuple):
    op: str
    kept: Expr

    def around(self, rest: Expr) -> Expr:
        return call(self.op, self.kept, rest)


def discover(scored: Sequence[Scored], settings: Hyperparameters, *, fitted_constants: bool) -> list[Form]:
    """The sum form, then one for each factor or base of the best expression. `scored` is best first."""
    near = [expr for error, expr in scored if error * settings.selection_ratio <= scored[0].error]
    if not near:
        return []
    winners: dict[Hashable, dict[Hashable, Polynomial]] = {}
    for expr in near:
        polynomial = expand(multiplied_out(expr), Spread.POWERS)
        terms = {_key(m, factor, fitted_constants): {m: factor} for m, factor in polynomial.items()}
        winners.setdefault(frozenset(terms), terms)
        if len(winners) == settings.max_winners:
            break
    counts = Counter(key for terms in winners.values() for key in terms)
    needed = max(settings.term_share * counts.total(), min(2, len(winners)))
    # Taking them from one winner keeps apart two terms that do the same job.
    best = next(iter(winners.values()))
    recurring = {
        m: factor for key, term in best.items() if counts[key] >= needed for m, factor in term.items()
    }
    forms = [Form("+", collect(recurring))] if recurring else []
    if len(factors := _factors(near[0])) > 1:
        forms += [Form("*", multiplied_out(factor)) for factor in factors]
    if base := _base(near[0]):
        forms.append(Form("^", multiplied_out(base)))
    return [form for form in dict.fromkeys(forms) if form.op == "+" or symbols(form.kept)]


def _key(monomial: Monomial, factor: Fraction, fitted_constants: bool) -> Hashable:
    """Fitted numbers differ a little from winner to winner, so then only the shape and the sign count."""
    if not fitted_constants:
        return monomial, factor
    shapes = (rewrite(atom, lambda node: const(1) if node.op == "const" else node) for atom in monomial)
    return tuple(shapes), factor > 0


def _factors(expr: Expr) -> list[Expr]:
    if expr.op == "*":
        return [*_factors(expr.args[0]), *_factors(expr.args[1])]
    return [*_factors(expr.args[0]), const(1) / expr.args[1]] if expr.op == "/" else [expr]


def _base(expr: Expr) -> Expr | None:
    """The base of a power, which tokens spell as a root or as exp(b * log(a))."""
    if expr.op in ("^", "sqrt"):
        return expr.args[0]
    logs = [factor for factor in _factors(expr.args[0]) if factor.op == "log"] if expr.op == "exp" else []
    return logs[0].args[0] if logs else None
