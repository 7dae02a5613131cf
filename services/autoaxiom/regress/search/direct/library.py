"""Candidate terms in bulk: monomials, and simple shapes of them at many scales."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.language.ir import Expr, call, const, substitute
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.forms.convert import INDEXED, Writer, read, variable
from autoaxiom.regress.search.forms.form import Sum, Term, alone, places, with_round_exponents
from autoaxiom.regress.search.sample import COMPUTED_TERMS, Sample
from autoaxiom.runtime.machine import Code, execute
from autoaxiom.runtime.tape import Tape

Z = variable(0)
_ONE, _EXP = const(1), call("exp", Z)
_EXPONENT_COSTS = {1: 1.0, 2: 1.6, 3: 2.4, 0.5: 2.4, 4: 3.0, 5: 3.8, 6: 4.0}

_INVERSE_COST = 0.1  # so that x comes before 1/x
_MONOMIALS_PER_COLUMN, _MOST_MONOMIALS = (
    200,
    1600,
)  # their products with the residual take about a millisecond
_SIMPLE_PER_PAIR = 4  # monomials, for each pair of columns: about the products and ratios of two
_SAFE_SQUARE = 1e250  # a sum of squares within this of 1 survives the algebra
_WAVES = 130  # rates, two radians apart over the range: about 40 periods, or four rows to each
_ADOPTED_SHARE = 0.4  # of the arguments drawn are parts of good formulas
_BY_SPREAD_SHARE = 0.4  # of the scales are set by the argument's spread, and the rest by its size
_UNSCALED_SHARE = 0.2  # of the arguments keep a scale of 1, as textbook formulas have
_OFF_ROW_SHARE = 0.4  # of the centres are moved off a row, perhaps out of the data
_LEAST_REACH = 0.15  # over a shorter span, any shape is a straight line


class Shape(NamedTuple):
    """A function of Z. `reach` is the most that its argument should span; some also need a centre."""

    expr: Expr
    reach: float = 10.0
    shifted: float = 0.0  # the share of draws that move the centre into the data


ADDENDS = (
    Shape(_EXP), Shape(_ONE / (_ONE + Z)), Shape(call("log", _ONE + Z)), Shape(call("sqrt", _ONE + Z)),
    Shape(call("sin", Z), 40, 0.3), Shape(call("cos", Z), 40, 0.3), Shape(call("exp", -(Z**2)), 5, 0.8),
    Shape(_ONE / (_ONE + _EXP), 8, 0.7), Shape(_ONE / (_ONE + Z**2), 8, 0.5), Shape(call("tanh", Z), 5, 0.3),
    Shape(call("abs", Z), 1, 0.8), Shape(call("tan", Z), 1), Shape(call("asin", Z), 1),
    Shape(call("sinh", Z), 4), Shape(call("cosh", Z), 4), Shape(call("atan", Z), 8, 0.3),
)  # fmt: skip
FACTORS = (
    Shape(_ONE + Z), Shape(_ONE + Z), Shape(_EXP - 1), Shape(_EXP - 1, 5, 0.6), Shape(_EXP + 1, 8, 0.3),
    Shape(call("log", _ONE + Z)), Shape(call("sin", Z)), Shape(call("cos", Z)),
    Shape(call("tanh", Z), 3), Shape(call("asin", Z), 1), Shape(call("atan", Z), 5),
)  # fmt: skip


class Terms(NamedTuple):
    """A row of `values` for each term, cheap ones first. `expr` builds one on demand."""

    values: Floats
    expr: Callable[[int], Expr]

    def __add__(self, other: Terms) -> Terms:  # type: ignore[override]
        count = len(self.values)
        joined = np.concatenate([self.values, other.values])
        return Terms(joined, lambda i: self.expr(i) if i < count else other.expr(i - count))

    def where(self, keep: NDArray[np.bool_]) -> Terms:
        kept = np.flatnonzero(keep)
        return Terms(self.values[kept], lambda i: self.expr(int(kept[i])))

    def times(self, other: Terms) -> Terms:
        """Every product of one of each."""
        width, values = len(other.values), self.values[:, None] * other.values
        return Terms(
            values.reshape(-1, values.shape[2]), lambda i: self.expr(i // width) * other.expr(i % width)
        )

    def first(self, count: int) -> Terms:
        return Terms(self.values[:count], self.expr)

    def first_rows(self, rows: int | None) -> Terms:
        return Terms(self.values[:, :rows], self.expr)

    def usable(self) -> Terms:
        """Without those that are undefined, zero, or too large or small to square."""
        size = np.einsum("ij,ij->i", self.values, self.values)
        return self.where((size > 1 / _SAFE_SQUARE) & (size < _SAFE_SQUARE))

    def logs(self) -> Terms:
        """The logarithms of the sizes. One that changes sign serves only a caller that exponentiates."""

        def expr(i: int) -> Expr:
            return call("log", -self.expr(i) if self.values[i].max() < 0 else self.expr(i))

        return Terms(np.log(np.abs(self.values)), expr).usable()


def applied(shape: Expr, argument: Expr) -> Expr:
    return substitute(shape, {Z.name: argument})


def values_of(shape: Expr, arguments: Floats) -> Floats:
    tape, code, into, out = _compiled(shape)
    registers = tape.registers(arguments.size)
    registers[into] = arguments.ravel()
    execute(code, registers, arguments.size)
    values: Floats = registers[out].reshape(arguments.shape)
    return values


@lru_cache(maxsize=200)
def _compiled(shape: Expr) -> tuple[Tape, Code, int, int]:
    tape = Tape()
    into, out = tape.emit(Z), tape.emit(shape)
    return tape, tape.cut(), into, out


def monomial(columns: Sequence[int], exponents: Floats) -> Expr:
    powers = [variable(c) ** float(p) for c, p in zip(columns, exponents, strict=True) if p]
    return reduce(Expr.__mul__, powers, _ONE)


def monomials(x: Floats, columns: Sequence[int], exponents: Floats) -> Terms:
    values = np.ones((len(exponents), x.shape[1]))
    for index, powers in zip(columns, exponents.T, strict=True):
        different, which = np.unique(powers, return_inverse=True)
        values *= (x[index] ** different[:, None])[which]
    return Terms(values, lambda i: monomial(columns, exponents[i]))


@cache
def cheapest_exponents(columns: int, count: int, inverses: bool = True, roots: bool = True) -> Floats:
    options = {0.0: 0.0} | {float(p): c for p, c in _EXPONENT_COSTS.items() if roots or p != 0.5}
    options |= {-p: c + _INVERSE_COST for p, c in options.items() if p and inverses}
    exponents, costs = np.zeros((1, 0)), np.zeros(1)
    for _ in range(columns):
        total = (costs[:, None] + list(options.values())).ravel()
        kept = np.argsort(total, kind="stable")[:count]
        old, new = np.divmod(kept, len(options))
        exponents, costs = np.column_stack([exponents[old], np.array(list(options))[new]]), total[kept]
    return exponents


class Library:
    """The terms over some of a sample's columns, within the task's operators."""

    def __init__(self, sample: Sample, columns: Sequence[int], writer: Writer) -> None:
        self.sample, self.columns, self.writer = sample, columns, writer
        self.allows = cache(lambda shape: writer.write(read(shape)) is not None)
        exponents = cheapest_exponents(
            len(columns),
            min(_MOST_MONOMIALS, _MONOMIALS_PER_COLUMN * len(columns)),
            self.allows(_ONE / Z),
            self.allows(call("sqrt", Z)),
        )
        self.monomials = monomials(sample.x, columns, exponents).usable()
        self.singles = Terms(sample.x[list(columns)], lambda i: variable(columns[i]))
        pairs = list(combinations(columns, 2))
        gaps = np.array([sample.x[a] - sample.x[b] for a, b in pairs]).reshape(-1, sample.rows)
        self.gaps = Terms(gaps, lambda i: variable(pairs[i][0]) - variable(pairs[i][1]))
        varying = self.monomials.where(np.ptp(self.monomials.values, axis=1) > 0)
        simple = np.arange(len(varying.values)) < _SIMPLE_PER_PAIR * len(columns) ** 2
        exponents_of = self.singles.times(self.mapped(call("log", Z), self.singles))  # for x^y
        self.arguments = (
            self.singles + self.gaps + varying.where(simple) + exponents_of + varying.where(~simple)
        )
        self.arguments = self.arguments.usable()
        self.adopted = self.singles
        sample.meter.spend(len(self.arguments.values))

    def mapped(self, shape: Expr, terms: Terms) -> Terms:
        return Terms(values_of(shape, terms.values), lambda i: applied(shape, terms.expr(i))).usable()

    def functions(self) -> Terms:
        """Plain functions of one column, or of the difference of two."""
        shapes = [call(op, Z) for op in ("sin", "cos", "log", "exp")] + [call("exp", -Z)]
        of_gaps = [Z**2, call("sin", Z), call("cos", Z)]
        parts = [self.mapped(shape, self.singles) for shape in shapes if self.allows(shape)]
        parts += [self.mapped(shape, self.gaps) for shape in of_gaps if self.allows(shape)]
        return reduce(Terms.__add__, parts, self.singles.first(0))

    def products(self, count: int, factors: Terms | None = None) -> Terms:
        """Monomials times plain functions, or times `factors`."""
        factors = factors or self.functions()
        terms = self.monomials.first(count // max(1, len(factors.values))).times(factors)
        self.sample.meter.spend(len(terms.values) // COMPUTED_TERMS)
        return terms.usable()

    def waves(self, random: np.random.Generator) -> Terms:
        """A periodogram's worth of waves in one column: up to a few rows to the period."""
        index = int(random.integers(len(self.columns)))
        values = self.singles.values[index]
        rates = (np.arange(1, _WAVES) + random.random()) * 2 / np.ptp(values)
        phases = Terms(rates[:, None] * values, lambda i: self.singles.expr(index) * float(rates[i]))
        waves = [call(op, Z) for op in ("sin", "cos")]
        return reduce(
            Terms.__add__, [self.mapped(w, phases) for w in waves if self.allows(w)], phases.first(0)
        )

    def adopt(self, forms: Iterable[Sum]) -> None:
        """Take the parts of good formulas as likely arguments and factors of better ones."""
        arguments: list[Sum] = []
        factors: list[Sum] = []
        for form in forms:
            for place, part in places(with_round_exponents(form)):
                arguments += [(Term(1.0, tuple(f for f in term.factors if not f.inner)),) for term in part]
                factors += [(alone(f),) for term in part for f in term.factors if f.inner]
                if place and len(inner := tuple(term for term in part if term.factors)) == 2:
                    arguments.append(inner)
        adopted = self._terms([argument for argument in arguments if argument[0].factors])
        self.adopted = self.singles + adopted + self.mapped(_ONE / Z, adopted)
        self.factors = self._terms(factors)

    def _terms(self, forms: Sequence[Sum]) -> Terms:
        written = {expr: form for form in forms if (expr := INDEXED.write(form))}
        values = np.array([self.sample.program(form).run() for form in written.values()])
        return Terms(values.reshape(-1, self.sample.rows), list(written).__getitem__).usable()

    def draw(
        self,
        shapes: Sequence[Shape],
        count: int,
        random: np.random.Generator,
        times: float = 0.0,
        rows: int | None = None,
        plain: bool = False,
    ) -> Terms:
        """Random shapes of scaled arguments. The share `times` are also multiplied by a monomial.

        When `plain`, the arguments are single columns.
        """
        allowed = [shape for shape in shapes if self.allows(shape.expr)] or [Shape(Z)]
        self.sample.meter.spend(count // COMPUTED_TERMS)
        size = count // len(allowed)
        arguments = self.arguments.first_rows(rows) + self.adopted.first_rows(rows)
        multipliers = self.monomials.first_rows(rows) + self.adopted.first_rows(rows)
        parts = [
            self._draw(shape, size, random, times, None if plain else arguments, multipliers)
            for shape in allowed
        ]
        values = np.concatenate([part.values for part in parts])
        return Terms(values, lambda i: parts[i // size].expr(i % size)).usable()

    def _draw(
        self,
        shape: Shape,
        count: int,
        random: np.random.Generator,
        times: float,
        arguments: Terms | None,
        multipliers: Terms,
    ) -> Terms:
        def chance(share: float) -> NDArray[np.bool_]:
            return random.random(count) < share

        def pick(terms: Terms) -> NDArray[np.int64]:
            """One of the adopted, which come last, or else one of the others, the cheap more often."""
            adopted, head = len(self.adopted.values), len(self.columns)
            others = len(terms.values) - adopted
            cheap = (head * ((others / head + 1) ** random.random(count) - 1)).astype(np.int64)
            return np.where(chance(_ADOPTED_SHARE), others + random.integers(adopted, size=count), cheap)

        which = random.integers(len(self.columns), size=count) if arguments is None else pick(arguments)
        source = arguments or self.singles
        u, shifted = source.values[which], chance(shape.shifted)
        spread = u.std(axis=1)
        size = np.where(shifted | chance(_BY_SPREAD_SHARE), spread, np.abs(u).mean(axis=1))
        scale = _LEAST_REACH * (shape.reach / _LEAST_REACH) ** random.random(count) / size
        scale = np.where(chance(_UNSCALED_SHARE) & ~shifted, 1.0, scale) * random.choice([-1.0, 1.0], count)
        centre = u[np.arange(count), random.integers(u.shape[1], size=count)]
        offset = np.where(
            shifted, -scale * (centre + chance(_OFF_ROW_SHARE) * random.normal(size=count) * spread), 0.0
        )
        by = np.where(chance(times), pick(multipliers), 0)
        values = values_of(shape.expr, u * scale[:, None] + offset[:, None]) * multipliers.values[by]

        def expr(i: int) -> Expr:
            argument = source.expr(int(which[i])) * float(scale[i]) + float(offset[i])
            return multipliers.expr(int(by[i])) * applied(shape.expr, argument)

        return Terms(values, expr)
