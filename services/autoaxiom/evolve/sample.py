"""States that a simulation really visited. They give every symbol and sub-expression its scale."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoaxiom.evolve.examiner import Examiner
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law, Symbol
from autoaxiom.language.flatten import lowering_for
from autoaxiom.language.forms import MEMORY, in_order
from autoaxiom.language.ir import Expr, rewrite, substitute, sym, symbols
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate

_STATES = 128
# This share of them is drawn evenly on a logarithmic clock, so that a short transient is seen too.
_EARLY_SHARE = 0.25
_ELEMENTS = 4  # of a vector, enough to see its scale
_BLOCK = 4096  # lanes
_HUGE = 1e100  # values are cut to this before they are squared
# A state is a clock if it follows time this closely in a run's second half, over this share of its range.
_CLOCK_CORRELATION, _CLOCK_DRIFT, _CLOCK_SEEDS = 0.9, 0.25, 4


@dataclass(frozen=True)
class States:
    """Each flat symbol's values at some steps, now and one recorded step earlier, and its mean at first."""

    now: dict[str, Floats]
    before: dict[str, Floats]
    first: dict[str, float]

    def digest(self) -> bytes:
        columns = [*self.now.values(), *self.before.values(), np.array([*self.first.values()])]
        return hashlib.blake2b(np.concatenate(columns).tobytes()).digest()

    @classmethod
    def visited(cls, examiner: Examiner, law: Law, seeds: Sequence[int]) -> States:
        trace, rng = examiner.trace(law, seeds), np.random.default_rng(seeds[0])
        controls = [name for name in trace if name.partition("[")[0] in examiner.domain.controls]
        # Steps after a fault, or after a run's end, hold nothing.
        alive = np.isfinite(sum(trace[name] for name in controls))
        steps, lanes = np.nonzero(alive[: _before_divergence(trace)])
        if not len(steps):
            steps, lanes = np.zeros(1, dtype=int), np.zeros(1, dtype=int)
        early = 1 / (steps + 1.0)
        chances = _EARLY_SHARE * early / early.sum() + (1 - _EARLY_SHARE) / len(steps)
        picks = rng.choice(len(steps), size=_STATES, p=chances)
        steps, lanes = steps[picks], lanes[picks]
        now, before, first = (
            np.nan_to_num([values[rows, lanes] for values in trace.values()], posinf=0, neginf=0)
            for rows in (steps, np.maximum(steps - 1, 0), 0)
        )
        return cls(
            now=dict(zip(trace, now, strict=True)),
            before=dict(zip(trace, before, strict=True)),
            first=dict(zip(trace, first.mean(axis=1).tolist(), strict=True)),
        )


def _before_divergence(trace: Mapping[str, Floats]) -> int:
    """How many steps to sample. A runaway's late values say nothing of where a good law would work."""
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(list(trace.values())), axis=2), nan=0, posinf=0)
    steps = int(np.flatnonzero(sizes.any(axis=0)).max(initial=0)) + 1
    while steps >= 16:
        _, second, third, last = (part.max(axis=1) for part in np.array_split(sizes[:, :steps], 4, axis=1))
        if not ((last > 3 * third) & (third > 3 * second) & (second > 0)).any():
            break
        steps //= 2
    return steps


def clocks(examiner: Examiner, law: Law, seeds: Sequence[int]) -> list[str]:
    """The law's own states that never settle, and so tell the time."""
    trace = examiner.trace(law, seeds[:_CLOCK_SEEDS]) if law.states else {}
    return [name for name in law.states if name in trace and _tells_time(trace[name])]


def _tells_time(values: Floats) -> bool:
    late = values[len(values) // 2 :]
    if len(late) < 2 or not np.isfinite(values).all():
        return False
    drift = abs(late[-1].mean() - late[0].mean())
    time = np.repeat(np.arange(len(late), dtype=np.float64), late.shape[1])
    return drift > _CLOCK_DRIFT * np.ptp(values) and abs(correlation(time, late.ravel())) > _CLOCK_CORRELATION


def spread_of(values: Floats) -> float:
    """The standard deviation, or the size of what never moved."""
    values = values.clip(-_HUGE, _HUGE)
    size, deviation = float(np.abs(values).max()), float(values.std())
    return deviation if deviation > 1e-9 * size else size or 1.0


def correlation(a: Floats, b: Floats) -> float:
    if len(a) != len(b):
        return 0.0
    return float(((a - a.mean()) / spread_of(a) * (b - b.mean()) / spread_of(b)).mean())


class Sample:
    """The values of expressions on the states that `law` visited. They may read its states and locals."""

    def __init__(self, domain: Domain, law: Law, states: States) -> None:
        self.domain, self.law, self.states = domain, law, states
        self._lowering = lowering_for(domain, law)
        self._columns = {name: np.full(_STATES, value) for name, value in domain.stated_values.items()}
        self._columns |= states.now | {f"{name}'": values for name, values in states.before.items()}
        self._locals = self._written_out(law)
        self._known: dict[Expr, Floats] = {}

    @property
    def width(self) -> int:
        """How many values `outputs` holds for the largest control."""
        lengths = (control.length or 1 for control in self.domain.with_role("control"))
        return _STATES * min(max(lengths), _ELEMENTS)

    def values(self, expr: Expr) -> Floats:
        """The defined values that `expr` takes. There is at least one."""
        if expr not in self._known:
            values = self._evaluate(self._scalars(expr, self._locals), {}, 1).ravel()
            defined = values[np.isfinite(values)].clip(-_HUGE, _HUGE)
            self._known[expr] = defined if len(defined) else np.zeros(1)
        return self._known[expr]

    def changes(self, expr: Expr) -> Floats:
        """How much a scalar had changed since the recorded step before."""
        (now,) = self._scalars(expr, self._locals)
        earlier = {name: sym(f"{name}'") for name in symbols(now) if name in self.states.before}
        return np.nan_to_num(self._evaluate([now - substitute(now, earlier)], {}, 1).ravel())

    def at_first(self, expr: Expr) -> float:
        """About the value of a scalar at a run's first step."""
        scalars = self._scalars(expr, self._locals)
        first = {name: self.states.first.get(name, self._columns[name][0]) for name in symbols(*scalars)}
        return float(np.nan_to_num(evaluate(scalars, first)).mean())

    def holds(self, expr: Expr) -> bool:
        """Whether the trace has all that `expr` reads. It has no condition that the plant names."""
        recorded = {name.partition("[")[0] for name in self._columns}
        return all(name in recorded or name == "dt" for name in symbols(expr))

    def mean(self, expr: Expr) -> float:
        return float(self.values(expr).mean())

    def spread(self, expr: Expr) -> float:
        return spread_of(self.values(expr))

    def moves(self, expr: Expr) -> bool:
        return bool(np.ptp(self.values(expr)))

    def correlation(self, a: Expr, b: Expr) -> float:
        return correlation(self.values(a), self.values(b))

    def length(self, expr: Expr) -> int | None:
        """None for a scalar."""
        length = len(self._lowering.elements(substitute(expr, self._locals)))
        return length if length > 1 else None

    def scale(self, control: Symbol, part: Expr | None = None) -> float:
        """How much a control, or the given element of it, usually moves."""
        values = self.values(part or sym(control.name))
        width = control.bounds[1] - control.bounds[0] if control.bounds else 0.0
        size = float(np.abs(values).mean())
        if values.std() > 1e-6 * size:
            scale = max(float(values.std()), min(size, width or size) / 10)
        else:
            scale = min(width / 4, 3 * size or width) or size or 1.0
        return max(scale, 2.0) if control.integer and width > 2 else scale

    def outputs(
        self, law: Law, constants: Mapping[str, Floats] | None = None, *, limited: bool = True
    ) -> Floats:
        """A row for each setting of the constants: all that the law computes at every state, scaled.

        A control is measured by its usual moves, an update by its state's usual step, and an initial
        value by its state's spread. If `limited`, a control stops at its range.
        """
        constants = constants or {}
        count = len(next(iter(constants.values()))) if constants else 1
        locals_, rows = self._written_out(law), []

        def values(expr: Expr, owner: Symbol) -> Floats:
            scalars = self._scalars(expr, locals_)
            if len(scalars) == 1:
                scalars *= min(owner.length or 1, _ELEMENTS)
            return self._evaluate(scalars, constants, count)

        for control in self.domain.with_role("control"):
            low, high = (limited and control.bounds) or (-np.inf, np.inf)
            rows.append(values(law.rules[control.name], control).clip(low, high) / self.scale(control))
        for name, state in self.law.states.items():
            # A state that `law` has dropped stands as it was.
            update, start = law.nexts.get(name), law.states.get(name, state).value
            step = self.spread(self.law.nexts.get(name, sym(name)) - sym(name))
            rows.append(values(update or self.law.nexts.get(name, sym(name)), state) / step)
            if start is not None and start.op not in DISTRIBUTIONS:
                rows.append(values(start, state) / self.spread(sym(name)))
        return np.hstack(rows)

    def _written_out(self, law: Law) -> dict[str, Expr]:
        """Each local in terms of what is not one. A draw stays a name, since the trace holds its values."""
        own = {name: rule for name, rule in law.rules.items() if name not in self.domain.symbols}
        locals_: dict[str, Expr] = dict(self._locals) if law is not self.law else {}
        for name in in_order({name: symbols(rule) for name, rule in own.items()}):
            if own[name].op not in DISTRIBUTIONS:
                locals_[name] = substitute(own[name], locals_)
        return locals_

    def _scalars(self, expr: Expr, locals_: Mapping[str, Expr]) -> list[Expr]:
        # A trace holds a remembered value only if its own law used it. The step before is near enough.
        def as_symbol(node: Expr) -> Expr:
            return node.args[0] if node.op in MEMORY else node

        def pick(whole: Expr) -> list[Expr]:
            scalars = self._lowering.elements(whole)
            count = min(len(scalars), _ELEMENTS)
            return [scalars[index * len(scalars) // count] for index in range(count)]

        expr = substitute(expr, locals_) if locals_ else expr
        scalars = pick(expr)
        missing = [name for name in symbols(*scalars) if name not in self._columns and name[0] != "#"]
        if not missing:
            return scalars
        earlier = {name: sym(name.partition("(")[2].rstrip(")").partition(",")[0] + "'") for name in missing}
        if all(stand_in.name in self._columns for stand_in in earlier.values()):
            return [substitute(scalar, earlier) for scalar in scalars]
        return pick(rewrite(expr, as_symbol))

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


def observe(examiner: Examiner, law: Law, seeds: Sequence[int]) -> Sample:
    return Sample(examiner.domain, law, States.visited(examiner, law, seeds))
