"""Edits of a fitted formula that the residual cannot point to: pruning, bending, freeing, swapping."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autoaxiom.language.operators import apply
from autoaxiom.regress.full.form import (
    COLUMN,
    GROUP,
    ONE,
    Factor,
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
from autoaxiom.regress.full.growth import NUDGE
from autoaxiom.regress.full.library import Library
from autoaxiom.regress.full.rewrite import equivalents
from autoaxiom.regress.problem import Floats

_LIKE_IDENTITY = ("sin", "tanh", "asin", "sinh", "tan")  # f(z) is z near zero


class Mutator:
    def __init__(self, library: Library, random: np.random.Generator) -> None:
        self.sample, self.columns, self.random = library.sample, library.columns, random
        self.operators = library.writer.operators
        self.bends = [op for op in (*_LIKE_IDENTITY, "exp", "exp", "log", "cos") if op in self.operators]

    def children(self, form: Sum, count: int) -> Iterator[Sum]:
        """Up to `count` of each kind."""
        program = self.sample.program(form)
        program.run()
        values, at = program.registers, program.register_of
        cuts: list[Sum] = []
        changes: list[Sum] = []
        edits = []
        for place, part in places(form):
            cuts.clear()
            changes = list(self._of_sum(part, values[at[place, -1, -1]], top=not place))
            for i, term in enumerate(part):
                cuts += [with_term(part, i)] if len(part) > 1 else []
                changes += self._of_term(part, i, values[at[place, i, -1]])
                for j, factor in enumerate(term.factors):
                    base = values[at[place, i, j]]
                    size = float(np.abs(base).mean())
                    cuts.append(with_factor(part, i, j, times=apply("^", size, factor.power)))
                    for new, times in self._of_factor(factor, base, size):
                        changes.append(with_factor(part, i, j, *new, times=times))
            edits += [(kind, place, new) for kind, group in enumerate((cuts, changes)) for new in group]
        edits += [(2, (), new) for new in equivalents(form)]
        left = [count // 2, count, count // 4]
        for index in self.random.permutation(len(edits)):
            kind, place, new = edits[index]
            if left[kind]:
                left[kind] -= 1
                yield put(form, place, new)

    def _bent(self, inner: Sum, values: Floats) -> tuple[Factor, float] | None:
        """A function of `inner`, and the multiplier that makes it resemble `inner`."""
        size = float(np.abs(values).max())
        if not self.bends or not 0 < size < np.inf:
            return None
        op = self.bends[self.random.integers(len(self.bends))]
        scale = self.random.uniform(0.4, 0.95 if op in ("asin", "log") else 2.0) / size
        scale *= -1 if self.random.random() < 0.5 else 1
        argument = scaled(inner, scale)
        if op == "exp":
            return Factor(GROUP, (Term(-1.0), alone(Factor(op, argument)))), 1 / scale
        if op == "cos":
            return Factor(op, argument), float(values.mean())
        return Factor(op, (ONE, *argument) if op == "log" else argument), 1 / scale

    def _of_sum(self, part: Sum, values: Floats, top: bool) -> Iterator[Sum]:
        if all(term.factors for term in part):
            yield (*part, Term(0.0))
        if len(part) > 1:
            sign = 1.0 if values[0] > 0 else -1.0
            if (sign * values > 0).all():
                size = float(np.abs(values).mean())
                for power in (1 + NUDGE, (0.5, 2.0, -1.0)[self.random.integers(3)]):
                    # To first order, s is (1 - 1/p + s/p)^p near 1.
                    inner = (Term(1 - 1 / power), *scaled(part, sign / size / power))
                    keep = top and power != 1 + NUDGE
                    yield (alone(Factor(GROUP, inner if keep else inner[1:], power), sign * size),)
            if bent := self._bent(part, values):
                yield (alone(*bent),)

    def _of_term(self, part: Sum, i: int, values: Floats) -> Iterator[Sum]:
        coefficient, factors = part[i]
        positive = [index for index in self.columns if self.sample.positive[index]]
        if positive:
            present = {factor.column for factor in factors}
            freed = (f.raised(f.power + NUDGE) if f.column in positive else f for f in factors)
            added = (column(index, NUDGE) for index in positive if index not in present)
            yield with_term(part, i, Term(coefficient, (*freed, *added)))
        if len(factors) > 1 and (bent := self._bent((part[i],), values)):
            yield with_term(part, i, alone(*bent))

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
        if bent := self._bent(inner if op == GROUP else (alone(factor.raised(1.0)),), base):
            yield (bent[0].raised(power),), apply("^", bent[1], power)
        if op == COLUMN:
            other = self.columns[self.random.integers(len(self.columns))]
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
            yield (Factor(op, scaled(inner, (0.5, 2.0)[self.random.integers(2)]), power),), 1.0
