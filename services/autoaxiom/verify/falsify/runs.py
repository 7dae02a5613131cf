"""Running a closed loop on chosen starts, params and draws, and watching how near it comes to its lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.language.domain import DISTRIBUTIONS, Symbol
from autoaxiom.language.flatten import ahead
from autoaxiom.language.ir import Expr, call, const, sym, symbols
from autoaxiom.language.lower import fold
from autoaxiom.runtime.jit import borrowing_kernel
from autoaxiom.runtime.machine import Code, Floats, execute
from autoaxiom.runtime.tape import Tape
from autoaxiom.runtime.tolerance import lenient, lenient_but_for_ties
from autoaxiom.runtime.trace import SUPPORTS
from autoaxiom.verify.closed_loop import base_name, declared
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.logic import INEQUALITIES, ascending, joined, negation
from autoaxiom.verify.obligations import Obligation

Rows = NDArray[np.int64]
# A choice is a share from 0 to 1 of a bounded range, or else a standard variate.
Noise = Literal["share", "normal", "exponential"]


def _between(share: Expr, low: Expr, high: Expr) -> Expr:
    return call("clamp", (const(1) - share) * low + share * high, low, high)


# Each distribution's noise, and the value that it proposes. A count's is near enough its distribution.
PROPOSALS: dict[str, tuple[Noise, Callable[..., Expr]]] = {
    "uniform": ("share", _between),
    "bernoulli": ("share", lambda share, _: share),
    "normal": ("normal", lambda z, mean, spread: mean + spread * z),
    "exponential": ("exponential", lambda e, rate: call("abs", e) / rate),
    "poisson": ("normal", lambda z, rate: rate + call("sqrt", rate) * z),
}


class Choices(NamedTuple):
    """All that makes some runs what they are."""

    start: Floats  # [choice, lane]
    steps: Floats  # [step, choice, lane]

    def lane(self, lane: int, steps: int | None = None) -> Choices:
        return Choices(self.start[:, lane : lane + 1].copy(), self.steps[:steps, :, lane : lane + 1].copy())


class Watch(NamedTuple):
    """What some runs did. A step of -1 is none."""

    crossed: Rows  # [lane]: the step at which a line is first crossed
    margins: Floats  # [step, line, lane]: the room that is left, which is infinite once the run has ended
    values: Floats  # [step, symbol, lane]


class Runs:
    """Watches the `counted` obligations, and measures the margins of all.

    If `literal`, a choice is the value itself. With `ties`, touching a strict line crosses it.
    """

    def __init__(
        self, dynamics: Dynamics, counted: Sequence[Obligation], *, literal: bool = False, ties: bool = False
    ) -> None:
        self.dynamics, self._literal, flat = dynamics, literal, dynamics.flat
        self._tape = tape = Tape()
        self._dt = flat.horizon.dt if flat.horizon else 1.0
        self._time = tape.emit(sym("t"))
        self.at_start: dict[str, Noise] = {}
        self.each_step: dict[str, Noise] = {}
        self._start()
        self._setup = tape.cut()
        for symbol in flat.with_role("aux", "control", "state", "hidden"):
            if symbol.name not in flat.rules and symbol.name not in dynamics.states:
                tape.bind(symbol.name, self._in_range(symbol, self.each_step))
        for name, rule in flat.rules.items():
            tape.bind(name, self._drawn(name, rule, self.each_step))
        self.inputs = [name for name in self.each_step if name not in flat.rules]
        self._flags = [tape.emit(flag) for flag in self._verdicts(counted, ties)]
        lines: dict[object, list[Expr]] = {}
        for obligation in dynamics.obligations:
            if obligation.kind != "defined" and obligation.symbol not in flat.controls:
                key = base_name(obligation.symbol), obligation.written.op, obligation.source
                lines.setdefault(key, []).append(_margin(ahead(flat, obligation.written)))
        self._margins = [tape.emit(fold("min", margins)) for margins in lines.values()]
        # Through copies, since one state's next value may be another state.
        self._moves = [
            (self._copy(tape.emit(rule)), tape.emit(sym(name))) for name, rule in flat.nexts.items()
        ]
        self._code = tape.cut()
        self.work = len(self._code) + len(self.each_step) + 1

    def watch(self, choices: Choices, names: Sequence[str] = ()) -> Watch:
        """Run, and record the values of `names`."""
        tape, (steps, _, lanes) = self._tape, choices.steps.shape
        registers = tape.registers(lanes)
        registers[self._rows(f"@start {name}" for name in self.at_start)] = choices.start
        execute(self._setup, registers, lanes)
        kept = np.array([*self._margins, *self._rows(names)], dtype=np.int64)
        record, crossed = np.empty((steps, len(kept), lanes)), np.full(lanes, -1, dtype=np.int64)
        _run(
            self._code,
            registers,
            self._time,
            self._dt,
            self._rows(f"@step {name}" for name in self.each_step),
            np.ascontiguousarray(choices.steps),
            np.array(self._moves, dtype=np.int64).reshape(-1, 2),
            np.array(self._flags, dtype=np.int64),
            kept,
            record,
            np.ones(lanes, dtype=np.bool_),
            crossed,
        )
        margins = record[:, : len(self._margins)]
        return Watch(crossed, np.where(np.isnan(margins), np.inf, margins), record[:, len(self._margins) :])

    def _rows(self, names: Iterable[str]) -> Rows:
        return np.array([self._tape.register_of[sym(name)] for name in names], dtype=np.int64)

    def _start(self) -> None:
        flat, tape = self.dynamics.flat, self._tape
        for param in flat.with_role("param"):
            assert param.value is not None
            tape.bind(param.name, self._in_range(param, self.at_start) if param.bounds else param.value)
        for state in (flat.symbols[name] for name in self.dynamics.states):
            if state.value is None:
                value = self._in_range(state, self.at_start)
            else:
                value = self._drawn(state.name, state.value, self.at_start)
            tape.register_of[sym(state.name)] = self._copy(tape.emit(value))

    def _copy(self, register: int) -> int:
        self._tape.instruct("copy", target := self._tape.allocate(), register)
        return target

    def _choice(self, name: str, noise: Noise, choices: dict[str, Noise]) -> Expr:
        choices[name] = noise
        return sym(f"@{'start' if choices is self.at_start else 'step'} {name}")

    def _in_range(self, symbol: Symbol, choices: dict[str, Noise]) -> Expr:
        low, high, integer = declared(symbol)
        value = self._drawn(symbol.name, call("uniform", low, high), choices)
        return call("round", value) if integer else value

    def _drawn(self, name: str, rule: Expr, choices: dict[str, Noise]) -> Expr:
        if rule.op not in DISTRIBUTIONS:
            return rule
        noise, propose = PROPOSALS[rule.op]
        choice = self._choice(name, noise, choices)
        return SUPPORTS[rule.op](choice if self._literal else propose(choice, *rule.args), *rule.args)

    def _verdicts(self, counted: Sequence[Obligation], ties: bool) -> tuple[Expr, ...]:
        """Whether the lines hold. Any fault: before the law, in it, and after it. Whether the run ends."""
        flat, law = self.dynamics.flat, self.dynamics.law
        own = {name for name in flat.rules if base_name(name) in law.rules}
        late = set(own)
        for name, rule in flat.rules.items():
            if not late.isdisjoint(symbols(rule)):
                late.add(name)
        # The law answers for its own states, and for what it alone remembers, as in `ewma(1 / x, 0.5)`.
        defined = {o.symbol for o in self.dynamics.obligations if o.kind == "defined"}
        updates = {name: f"next {name}" in defined for name in flat.nexts}
        groups = (
            [sym(name) for name in (*self.dynamics.states, *flat.rules) if name not in late],
            [
                *(sym(name) for name in flat.rules if name in own),
                *(flat.nexts[n] for n in updates if updates[n]),
            ],
            [
                *(sym(name) for name in flat.rules if name in late and name not in own),
                *(flat.nexts[name] for name in updates if not updates[name]),
            ],
        )
        lines = [ahead(flat, obligation.written) for obligation in counted if obligation.kind != "defined"]
        given, by_law, by_plant = (fold("min", group or [const(0)]) for group in groups)
        holds = joined("and", map(lenient_but_for_ties if ties else lenient, lines))
        return holds, given, by_law, by_plant, ahead(flat, joined("or", flat.until))


def _margin(condition: Expr) -> Expr:
    """Positive where the condition holds with room to spare, and negative where it fails."""
    op, args = condition.op, condition.args
    if op in ("and", "or"):
        return call("min" if op == "and" else "max", *map(_margin, args))
    if op == "not":
        return _margin(negation(args[0]))
    small, large = ascending(condition)
    gap = large - small
    return gap if op in INEQUALITIES else call("abs", gap) if op == "!=" else -call("abs", gap)


@borrowing_kernel
def _run(
    code: Code,
    r: Floats,
    time: int,
    dt: float,
    chosen: Rows,
    choices: Floats,
    moves: Rows,
    flags: Rows,
    kept: Rows,
    record: Floats,
    live: NDArray[np.bool_],
    crossed: Rows,
) -> None:
    """A lane ends where it crosses a line, where the law faults, where the plant does, or at `until`."""
    lanes = np.uint64(len(live))
    for step in range(len(choices)):
        for i in range(lanes):
            r[time, i] = step * dt
        for row in range(len(chosen)):
            target = np.uint64(chosen[row])
            for i in range(lanes):
                r[target, i] = choices[step, row, i]
        execute(code, r, len(live))
        for row in range(len(kept)):
            source = np.uint64(kept[row])
            for i in range(lanes):
                record[step, row, i] = r[source, i] if live[i] else np.nan
        holds, given, by_law, by_plant = r[flags[0]], r[flags[1]], r[flags[2]], r[flags[3]]
        for i in range(lanes):
            if live[i] and (holds[i] != 1 or np.isnan(given[i] + by_law[i] + by_plant[i])):
                live[i] = False
                is_ours = holds[i] == 0 or np.isnan(by_law[i]) or not np.isnan(by_plant[i])
                if is_ours and not np.isnan(given[i]):
                    crossed[i] = step
            live[i] &= r[flags[4], i] == 0
        for row in range(len(moves)):
            source, target = np.uint64(moves[row, 0]), np.uint64(moves[row, 1])
            for i in range(lanes):
                r[target, i] = r[source, i]
