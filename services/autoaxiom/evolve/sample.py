"""States that a simulation really visited. They give every symbol and sub-expression its scale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoaxiom.evolve.constants import stated_values
from autoaxiom.evolve.lab import Lab
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.flatten import elements
from autoaxiom.language.ir import Expr, rewrite, substitute, sym, symbols
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate

_STATES = 96
_ELEMENTS = 3  # of a vector, enough to see its scale
_BLOCK = 4096


@dataclass(frozen=True)
class States:
    """Each flat symbol's values at some steps, now and one recorded step earlier."""

    now: dict[str, Floats]
    before: dict[str, Floats]

    @classmethod
    def visited(cls, lab: Lab, law: Law, seeds: Sequence[int], rng: np.random.Generator) -> States:
        trace = lab.simulator.trace(law, seeds)
        lab.work.simulations += len(seeds)
        controls = [name for name in trace if name.partition("[")[0] in law.rules]
        # Steps after a fault, or after a run's end, hold nothing.
        alive = np.isfinite(sum(trace[name] for name in controls))
        steps, lanes = np.nonzero(alive[: _before_divergence(trace)])
        if not len(steps):
            steps, lanes = np.zeros(1, dtype=int), np.zeros(1, dtype=int)
        picks = rng.integers(len(steps), size=_STATES)
        steps, lanes = steps[picks], lanes[picks]
        now, before = (
            {name: np.nan_to_num(values[rows, lanes], posinf=0, neginf=0) for name, values in trace.items()}
            for rows in (steps, np.maximum(steps - 1, 0))
        )
        return cls(now, before)


def _before_divergence(trace: Mapping[str, Floats]) -> int:
    """How many steps to sample. A runaway's late values say nothing of where a good law would work."""
    sizes = np.nan_to_num(np.abs(list(trace.values())), nan=0, posinf=0).max(axis=2)
    steps = int(np.flatnonzero(sizes.any(axis=0)).max(initial=0)) + 1
    while steps >= 16:
        _, second, third, last = (part.max(axis=1) for part in np.array_split(sizes[:, :steps], 4, axis=1))
        if not ((last > 3 * third) & (third > 3 * second) & (second > 0)).any():
            break
        steps //= 2
    return steps


class Sample:
    def __init__(self, domain: Domain, states: States) -> None:
        self.domain = domain
        self._columns = {name: np.full(_STATES, value) for name, value in stated_values(domain).items()}
        self._columns |= states.now | {f"{name}'": values for name, values in states.before.items()}
        self._known: dict[Expr, Floats] = {}
        # How much each control usually moves.
        self.scales = {control.name: self._scale(control) for control in domain.with_role("control")}

    def values(self, expr: Expr) -> Floats:
        """The defined values that `expr` takes. There is at least one."""
        if expr not in self._known:
            values = self._evaluate(self._scalars(expr), {}, 1).ravel()
            self._known[expr] = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        return self._known[expr]

    def mean(self, expr: Expr) -> float:
        return float(self.values(expr).mean())

    def spread(self, expr: Expr) -> float:
        """The standard deviation, or the size of what never moved."""
        values = self.values(expr).clip(-1e100, 1e100)
        size = float(np.abs(values).max())
        return float(values.std()) if values.std() > 1e-9 * size else size or 1.0

    def correlation(self, a: Expr, b: Expr) -> float:
        left, right = self.values(a), self.values(b)
        if len(left) != len(right):
            return 0.0
        return float(((left - left.mean()) / self.spread(a) * (right - right.mean()) / self.spread(b)).mean())

    def controls(self, law: Law, constants: Mapping[str, Floats] | None = None) -> Floats:
        """A row for each setting of the constants: every control at every state, in its own scale."""
        count = len(next(iter(constants.values()))) if constants else 1
        rows = []
        for name, expr in law.rules.items():
            control, scalars = self.domain.symbols[name], self._scalars(expr)
            if control.length and len(scalars) == 1:
                scalars *= _ELEMENTS
            values = self._evaluate(scalars, constants or {}, count)
            low, high = control.bounds or (-np.inf, np.inf)
            rows.append(values.clip(low, high) / self.scales[name])
        return np.hstack(rows)

    def _scale(self, control: Symbol) -> float:
        values = self.values(sym(control.name)).clip(-1e100, 1e100)
        width = control.bounds[1] - control.bounds[0] if control.bounds else 0.0
        size = float(np.abs(values).mean())
        if values.std() > 1e-6 * size:
            scale = max(float(values.std()), min(size, width or size) / 10)
        else:
            scale = min(width / 4, 3 * size or width) or size or 1.0
        return max(scale, 2.0) if control.integer and width > 2 else scale

    def _scalars(self, expr: Expr) -> list[Expr]:
        # A trace holds memory only for the law that made it. The step before is near enough.
        def as_symbol(node: Expr) -> Expr:
            return node.args[0] if node.op in ("previous", "ewma") else node

        def pick(scalars: Sequence[Expr]) -> list[Expr]:
            return (
                [scalars[i * len(scalars) // _ELEMENTS] for i in range(_ELEMENTS)]
                if scalars[1:]
                else [*scalars]
            )

        scalars = pick(elements(self.domain, expr))
        missing = [name for name in symbols(*scalars) if name not in self._columns and name[0] != "#"]
        if not missing:
            return scalars
        earlier = {name: sym(name.partition("(")[2].rstrip(")").partition(",")[0] + "'") for name in missing}
        if all(stand_in.name in self._columns for stand_in in earlier.values()):
            return [substitute(scalar, earlier) for scalar in scalars]
        return pick(elements(self.domain, rewrite(expr, as_symbol)))

    def _evaluate(self, scalars: list[Expr], constants: Mapping[str, Floats], count: int) -> Floats:
        names = symbols(*scalars)
        rows = []
        # In blocks, so that the registers of a law over long vectors stay small.
        for first in range(0, count, _BLOCK // _STATES):
            last = min(count, first + _BLOCK // _STATES)
            inputs = {"lanes": np.zeros((last - first) * _STATES)} | {
                name: np.repeat(constants[name][first:last], _STATES)
                if name in constants
                else np.tile(self._columns[name], last - first)
                for name in names
            }
            values = evaluate(scalars, inputs).reshape(len(scalars), last - first, _STATES)
            rows.append(values.transpose(1, 0, 2).reshape(last - first, -1))
        return np.vstack(rows)
