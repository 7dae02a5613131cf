"""A law under construction: its new constants, each with many guesses, and its new states."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autoaxiom.evolve.candidate import Guesses
from autoaxiom.evolve.tuning.tidying import unused_name
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.ir import Expr, const, sym
from autoaxiom.language.template import slot
from autoaxiom.runtime.machine import Floats

# For each new constant. Screening tries as many as its budget allows.
GUESSES = 96


class Draft:
    """`core` is the law so far. A knob is a slot in it, and may stand in several places."""

    def __init__(self, domain: Domain, core: Law, rng: random.Random) -> None:
        self.core = core
        self._domain, self._chance = domain, np.random.default_rng(rng.getrandbits(64))
        self._knobs: list[Floats] = []

    @property
    def guesses(self) -> Guesses | None:
        return Guesses(self.core, np.transpose(self._knobs)) if self._knobs else None

    def between(self, low: float, high: float) -> Expr:
        return self._knob(self._chance.uniform(min(low, high), max(low, high), GUESSES))

    def positive(self, low: float, high: float) -> Expr:
        """Evenly on a logarithmic scale."""
        return self._knob(self._magnitudes(low, high))

    def signed(self, low: float, high: float) -> Expr:
        """The same, with either sign."""
        return self._knob(self._magnitudes(low, high) * self._chance.choice((-1.0, 1.0), GUESSES))

    def around(self, centre: float, spread: float) -> Expr:
        return self._knob(self._chance.normal(centre, spread, GUESSES))

    def among(self, values: Sequence[float] | Floats) -> Expr:
        """Each value in turn, in a random order."""
        return self._knob(np.resize(self._chance.permutation(np.asarray(values, dtype=np.float64)), GUESSES))

    def state(self, wanted: str, start: float) -> Expr:
        """A new state, under a name like the one wanted. It keeps its value until it is given an update."""
        name = unused_name(self._domain, self.core, wanted)
        self.core = replace(self.core, states={**self.core.states, name: Symbol(name, "state", const(start))})
        return sym(name)

    def update(self, state: Expr, expr: Expr) -> None:
        self.core = replace(self.core, nexts={**self.core.nexts, state.name: expr})

    def rule(self, name: str, expr: Expr) -> None:
        self.core = replace(self.core, rules={**self.core.rules, name: expr})

    def _magnitudes(self, low: float, high: float) -> Floats:
        return np.exp(self._chance.uniform(np.log(low), np.log(high), GUESSES))

    def _knob(self, guesses: Floats) -> Expr:
        self._knobs.append(guesses)
        return sym(slot(len(self._knobs) - 1))
