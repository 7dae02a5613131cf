"""How a law's score moves when each of its constants changes a little."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.examiner import Examiner
from autoaxiom.evolve.state import Scale
from autoaxiom.evolve.tuning.template import Template, rounded, template_of
from autoaxiom.language.ir import symbols
from autoaxiom.language.template import slot

CHANGE = 0.01
# A change may cost this share of the score, or of the lead over the start, before it is a collapse.
_SHARE_OF_SCORE, _SHARE_OF_LEAD = 0.03, 0.01
# A constant on the edge of a collapse is moved this many changes away from it, and rounded to these digits.
_RETREAT, _DIGITS = 1.5, 3


@dataclass(frozen=True)
class Nudge:
    """One constant changed one way. The rise in loss is infinite if the law then meets a fault."""

    index: int
    factor: float
    rise: float
    error: float  # of the rise, as a standard error


@dataclass(frozen=True)
class Sturdiness:
    """For each constant of the core that is free and not 0, the nudge down and then the nudge up."""

    template: Template
    nudges: list[Nudge]

    @classmethod
    def measured(cls, examiner: Examiner, candidate: Candidate, seeds: Sequence[int]) -> Sturdiness:
        template = template_of(candidate, examiner.conventions)
        moves = [
            (int(index), 1 + sign * CHANGE) for index in np.flatnonzero(template.values) for sign in (-1, 1)
        ]
        if not moves:
            return cls(template, [])
        settings = np.tile(template.values, (len(moves) + 1, 1))
        for row, (index, factor) in enumerate(moves, start=1):
            settings[row, index] *= factor
        given, *trials = examiner.sweep(template.candidate.law, template.columns(settings), seeds)
        nudges = []
        for (index, factor), trial in zip(moves, trials, strict=True) if given.scored else ():
            rises = trial.losses - given.losses
            rise, error = (
                (rises.mean(), rises.std() / math.sqrt(len(seeds))) if trial.scored else (math.inf, 0)
            )
            nudges.append(Nudge(index, factor, float(rise), float(error)))
        return cls(template, nudges)

    def fragility(self, scale: Scale) -> float:
        """What a collapse adds to the loss: the worst rise, less what is allowed and what may be noise."""
        allowed = max(_SHARE_OF_SCORE * scale.best, _SHARE_OF_LEAD * scale.lead)
        worst = max((nudge.rise - nudge.error for nudge in self.nudges), default=0.0)
        return max(0.0, (worst if math.isfinite(worst) else scale.best + scale.lead) - allowed)

    def retreated(self) -> Candidate:
        """With the constant that does most harm moved the other way."""
        worst = max(self.nudges, key=lambda nudge: nudge.rise)
        values = self.template.values.copy()
        values[worst.index] = rounded(values[worst.index] * (1 - _RETREAT * (worst.factor - 1)), _DIGITS)
        return self.template.fill(values)

    def formula_of(self, index: int) -> str:
        """Where a constant stands: `u`, `next i` or `state i`."""
        core = self.template.candidate.core
        formulas = {
            **core.rules,
            **{f"next {name}": update for name, update in core.nexts.items()},
            **{f"state {name}": state.value for name, state in core.states.items() if state.value},
        }
        return next(name for name, expr in formulas.items() if slot(index) in symbols(expr))
