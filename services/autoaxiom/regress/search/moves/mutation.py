"""Edits of a fitted formula that the residual cannot point to: pruning, bending, freeing, swapping."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from autoaxiom.language.operators import apply
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.library import Library
from autoaxiom.regress.search.forms.form import (
    COLUMN,
    GROUP,
    ONE,
    Factor,
    Place,
    Sum,
    Term,
    alone,
    column,
    is_settled,
    places,
    put,
    scaled,
    with_factor,
    with_term,
)  # fmt: skip
from autoaxiom.regress.search.forms.rewrite import equivalents
from autoaxiom.regress.search.moves.growth import NUDGE

_LIKE_IDENTITY = ("sin", "tanh", "asin", "sinh", "tan", "atan")  # f(z) is z near zero

# Children of each kind, for each edit asked for. Changes pay off most often, and spellings least.
_CUTS, _CHANGES, _BENDS, _SPELLINGS = 0.7, 1.2, 0.8, 0.3
# The span of a bend's argument: enough to curve, and within the domain of asin and log(1 + z).
_LEAST_BEND, _MORE_BEND, _MORE_BOUNDED_BEND = 0.4, 1.6, 0.55
_SPLIT_RATIOS = (1.1, 2.5)  # two halves any closer would fall together again
_ROOTS = (0.5, 2.0, -1.0)  # the commonest powers of a sum
_RATE_STEPS = (0.5, 2.0)  # a wave is often found at a harmonic


class Mutator:
    def __init__(self, library: Library, random: np.random.Generator) -> None:
        self.sample, self.columns, self.random = library.sample, library.columns, random
        self.positive = [index for index in self.columns if self.sample.positive[index]]
        self.operators = library.writer.operators
        self.bends = [
            op for op in (*_LIKE_IDENTITY, "sin", "exp", "exp", "log", "cos") if op in self.operators
        ]

    def children(self, form: Sum, count: int) -> Iterator[Sum]:
        """A random choice of each kind of edit, about three times `count` in all."""
        program = self.sample.program(form)
        program.run()
        values, at = program.registers, program.register_of
        cuts: list[tuple[Place, Sum]] = []
        changes: list[tuple[Place, Sum]] = []
        bends: list[tuple[Place, Sum]] = []
        for place, part in places(form):
            total = values[at[place, -1, -1]]
            changes += ((place, new) for new in self._of_sum(part, total))
            if len(part) > 1:
                bends += ((place, (alone(*bent),)) for bent in self._bent(part, total))
            for i, term in enumerate(part):
                cuts += [(place, with_term(part, i))] if len(part) > 1 else []
                changes += (
                    [(place, with_term(part, i, self._freed(term, self.positive)))] if self.positive else []
                )
                if any(factor.inner for factor in term.factors):
                    changes.append((place, with_term(part, i, *self._split(term))))
                if len(term.factors) > 1 or any(factor.power != 1 for factor in term.factors):
                    for bent in self._bent((term,), values[at[place, i, -1]]):
                        bends.append((place, with_term(part, i, alone(*bent))))
                for j, factor in enumerate(term.factors):
                    base, power = values[at[place, i, j]], factor.power
                    size = float(np.abs(base).mean())
                    cuts.append((place, with_factor(part, i, j, times=apply("^", size, power))))
                    for new, times in self._of_factor(factor, base, size):
                        changes.append((place, with_factor(part, i, j, *new, times=times)))
                    for new_factor, times in self._bent((alone(factor.raised(1.0)),), base):
                        edit = with_factor(
                            part, i, j, new_factor.raised(power), times=apply("^", times, power)
                        )
                        bends.append((place, edit))
        spellings: list[tuple[Place, Sum]] = [((), new) for new in equivalents(form)]
        for edits, share in ((cuts, _CUTS), (changes, _CHANGES), (bends, _BENDS), (spellings, _SPELLINGS)):
            for index in self.random.permutation(len(edits))[: round(share * count)]:
                yield put(form, *edits[index])

    def _bent(self, inner: Sum, values: Floats) -> Iterator[tuple[Factor, float]]:
        """Two functions of `inner`, each with the multiplier that makes it resemble `inner`."""
        size = float(np.abs(values).max())
        if not self.bends or not 0 < size < np.inf:
            return
        for which, reach, sign in self.random.random((2, 3)).tolist():
            op = self.bends[int(which * len(self.bends))]
            span = _LEAST_BEND + reach * (_MORE_BOUNDED_BEND if op in ("asin", "log") else _MORE_BEND)
            scale = span / (size if sign < 0.5 else -size)
            argument = scaled(inner, scale)
            if op == "exp":
                yield Factor(GROUP, (Term(-1.0), alone(Factor(op, argument)))), 1 / scale
            elif op == "cos":
                yield Factor(op, argument), float(values.mean())
            else:
                yield Factor(op, (ONE, *argument) if op == "log" else argument), 1 / scale

    def _split(self, term: Term) -> Iterator[Term]:
        """Two halves, with their inner constants pulled apart."""
        for by in (ratio := self.random.uniform(*_SPLIT_RATIOS), 1 / ratio):
            factors = (
                Factor(f.op, (*f.inner[:-1], *scaled(f.inner[-1:], by)), f.power, f.column)
                for f in term.factors
            )
            yield Term(term.coefficient / 2, tuple(factors))

    def _freed(self, term: Term, columns: Sequence[int] = ()) -> Term:
        """With fitted exponents on its positive columns, and on `columns` as well."""
        present = {factor.column for factor in term.factors}
        freed = (f.raised(f.power + NUDGE) if f.column in self.positive else f for f in term.factors)
        return Term(
            term.coefficient, (*freed, *(column(index, NUDGE) for index in columns if index not in present))
        )

    def _of_sum(self, part: Sum, values: Floats) -> Iterator[Sum]:
        if all(term.factors for term in part):
            yield (*part, Term(0.0))
        sign, size = 1.0 if values[0] > 0 else -1.0, float(np.abs(values).mean())
        if len(part) > 1 and (sign * values > 0).all():
            unit = scaled(part, sign / size)
            yield (alone(Factor(GROUP, unit, 1 + NUDGE), sign * size),)
            yield (alone(Factor(GROUP, tuple(map(self._freed, unit)), 1 + NUDGE), sign * size),)
            # Near 1, s is (1 - 1/p + s/p)^p to first order.
            power = _ROOTS[self.random.integers(len(_ROOTS))]
            yield (alone(Factor(GROUP, (Term(1 - 1 / power), *scaled(unit, 1 / power)), power), sign * size),)

    def _of_factor(
        self, factor: Factor, base: Floats, size: float
    ) -> Iterator[tuple[tuple[Factor, ...], float]]:
        """Replacements, each with the multiplier that keeps the term's size."""
        op, inner, power, _ = factor
        if not is_settled(power):
            for near in {float(np.floor(power)), float(np.ceil(power)), round(2 * power) / 2}:
                yield (factor.raised(near),), apply("^", size, power - near)
        elif op != "exp":
            if base.min() > 0:
                yield (factor.raised(power + NUDGE),), 1.0
            elif base.max() < 0 and op == GROUP:
                yield (Factor(GROUP, scaled(inner, -1.0), power + NUDGE),), apply("^", -1.0, power)
            step = 1.0 if self.random.random() < 0.5 else -1.0
            yield (factor.raised(power + step),), apply("^", size, -step)
        if op == COLUMN:
            other = self.columns[int(self.random.integers(len(self.columns)))]
            if other != factor.column:
                yield (column(other, power),), apply("^", size / self.sample.typical[other], power)
            return
        if op == GROUP and "exp" in self.operators and size > 0:
            yield (
                (Factor("exp", scaled(inner, power / (float(base.mean()) or size))),),
                apply("^", size / np.e, power),
            )
        if op == "exp":
            yield (Factor(GROUP, (ONE, alone(factor.raised(-1.0))), -1.0),), 1 + size
            yield (Factor(GROUP, (ONE, *scaled(inner, -1.0)), -1.0),), 1.0
        elif op != GROUP:
            yield (Factor(GROUP, inner, power),), 1.0
            if self.bends:
                yield (Factor(self.bends[self.random.integers(len(self.bends))], inner, power),), 1.0
        if op in ("sin", "cos"):
            yield (
                (Factor(op, scaled(inner, _RATE_STEPS[self.random.integers(len(_RATE_STEPS))]), power),),
                1.0,
            )
