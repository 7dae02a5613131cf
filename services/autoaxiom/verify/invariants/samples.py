"""Points of a loop's inputs, on which a guess is formed and weeded before it is checked."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from autoaxiom.language.algebra import Monomial, collect
from autoaxiom.language.ir import Expr, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.scope import Scope

# The search for an invariant ends once it has done this much work, in nodes: a few seconds' worth.
_BUDGET = 30_000


class Samples:
    """`states` are those that the guess is about, and `points` holds a column for every input."""

    def __init__(self, proof: Induction, states: Sequence[str], points: Mapping[str, Floats]) -> None:
        self.proof, self.dynamics, self.states, self.points = proof, proof.dynamics, list(states), points

    @property
    def is_spent(self) -> bool:
        return self.proof.meter.nodes > _BUDGET * self.proof.effort

    def of(self, exprs: Sequence[Expr]) -> Floats:
        """One row for each expression over the loop's inputs."""
        return evaluate(exprs, self.points)

    def holding(self, conditions: Iterable[Expr]) -> list[Expr]:
        """The conditions on states that no point breaks."""
        listed = list(dict.fromkeys(conditions))
        truths = self.of([self.dynamics.loop.now.inline(condition) for condition in listed])
        return [condition for condition, row in zip(listed, truths, strict=True) if (row == 1).all()]

    def scope(self) -> Scope:
        """What is known of every input, by the facts so far."""
        inputs = {**self.dynamics.loop.inputs, **self.proof.ranges()}
        return Scope({name: values[:2] for name, values in inputs.items()}, REALS)

    @cached_property
    def cloud(self) -> Floats:
        """[state, point]"""
        return np.array([self.points[name] for name in self.states])

    @cached_property
    def centre(self) -> Floats:
        middle: Floats = self.cloud.min(axis=1) / 2 + self.cloud.max(axis=1) / 2
        return middle

    @cached_property
    def radius(self) -> Floats:
        """Half the width that each state covers. One that never moves counts as 1."""
        half = np.ptp(self.cloud, axis=1) / 2
        return np.where(half > 1e-9 * np.abs(self.centre), half, 1.0)


def short(x: float, digits: int) -> float:
    return float(f"{x:.{digits}g}")


def weighted(names: Sequence[str], weights: Iterable[float], digits: int, constant: float = 0.0) -> Expr:
    """A sum of the named inputs, with short weights."""
    terms: dict[Monomial, float] = {(sym(name),): weight for name, weight in zip(names, weights, strict=True)}
    terms[()] = constant
    return collect(
        {term: REALS.exactly(short(x, digits)) for term, x in terms.items() if x and math.isfinite(x)}
    )
