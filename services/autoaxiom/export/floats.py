"""A program in single precision, and how far its answers then are from those in doubles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.export.program import Program
from autoaxiom.language.domain import UNBOUNDED, Symbol
from autoaxiom.language.ir import call, distinct, sym
from autoaxiom.language.lower import element_names
from autoaxiom.runtime.machine import Floats, execute
from autoaxiom.runtime.tape import Tape

# Calls in all, and how many follow one another where the law remembers. A large law gets fewer.
_CALLS, _CALLS_IN_A_ROW, _MOST_REGISTER_VALUES = 200_000, 200, 4_000_000
# An input without a range is tried within this of zero.
_TYPICAL = 1000.0
# The share of the values that are at an end of their range, and of those that are near zero.
_AT_AN_END, _NEAR_ZERO = 0.1, 0.3


def in_floats(program: Program, duration: float | None) -> tuple[Program, str]:
    """With limits that a float can hold, and in words the worst difference found.

    `t` is tried up to `duration`.
    """
    formulas = [*program.rules.values(), *(update for _, update in program.memory.values())]
    numbers = [node.value for node in distinct(*formulas)] + [start for start, _ in program.memory.values()]
    numbers += [end for symbol in (*program.inputs, *program.outputs) for end in symbol.bounds or ()]
    for number in numbers:
        if number and not float(np.finfo(np.float32).tiny) <= abs(number) <= float(np.finfo(np.float32).max):
            raise InputError(f"a float cannot hold the law's number {number:g}; export it without --float")
    narrowed = replace(
        program, inputs=[*map(_inwards, program.inputs)], outputs=[*map(_inwards, program.outputs)]
    )
    report = _difference(program, narrowed, duration)
    caution = "The proof is not about floats, so a red line may be missed by as much."
    return replace(narrowed, description=[*program.description, "", *report, caution]), " ".join(report)


def _inwards(symbol: Symbol) -> Symbol:
    """The float nearest to 0.1 is above it, and so would be outside 0..0.1."""
    if symbol.bounds is None:
        return symbol
    low, high = (np.float32(end) for end in symbol.bounds)
    low = low if float(low) >= symbol.bounds[0] else np.nextafter(low, np.float32(np.inf))
    high = high if float(high) <= symbol.bounds[1] else np.nextafter(high, np.float32(-np.inf))
    if low > high:
        raise InputError(f"no float lies in the range of '{symbol.name}'; export it without --float")
    return replace(symbol, bounds=(float(str(low)), float(str(high))))


def _difference(program: Program, narrowed: Program, duration: float | None) -> list[str]:
    spans = {
        name: _span(symbol, duration)
        for symbol in narrowed.inputs
        for name in element_names(symbol.name, symbol.length)
    }
    steps = _CALLS_IN_A_ROW if program.memory else 1
    size = len(spans) + len(
        distinct(*program.rules.values(), *(update for _, update in program.memory.values()))
    )
    lanes = max(min(_CALLS // steps, _MOST_REGISTER_VALUES // size), 1)
    doubles, floats = _function(program, lanes, single=False), _function(narrowed, lanes, single=True)
    rng, worst, lost = np.random.default_rng(0), np.zeros(len(program.outputs)), 0
    for _ in range(steps):
        inputs = {name: _rounded(_drawn(rng, *span, lanes)) for name, span in spans.items()}
        for index, (exact, rough) in enumerate(zip(doubles(inputs), floats(inputs), strict=True)):
            worst[index] = max(worst[index], np.nan_to_num(np.abs(exact - rough)).max())
            lost += int((np.isnan(rough) & ~np.isnan(exact)).any(axis=0).sum())
    found = ", ".join(
        f"{gap:.2g} in {symbol.name}" for gap, symbol in zip(worst, program.outputs, strict=True)
    )
    tried = [
        f"{symbol.name} was tried in {span[0]:g}..{span[1]:g}."
        for symbol in narrowed.inputs
        if (span := _span(symbol, duration)) != symbol.bounds
    ]
    return [
        f"In floats, the worst difference from doubles in {steps * lanes:,} calls over the ranges is "
        f"{found}.",
        *[f"In {lost:,} of them only the floats were undefined."] * bool(lost),
        *tried,
    ]


def _span(symbol: Symbol, duration: float | None) -> tuple[float, float]:
    low, high = symbol.bounds or (-UNBOUNDED, UNBOUNDED)
    if symbol.name == "t":
        return 0.0, duration or _TYPICAL
    return (-_TYPICAL, _TYPICAL) if min(-low, high) > UNBOUNDED / 2 else (low, high)


def _drawn(rng: np.random.Generator, low: float, high: float, count: int) -> Floats:
    """A clamped law is often saturated over most of a range, so every scale around zero is tried too."""
    values, kind = rng.uniform(low, high, count), rng.random(count)
    values = np.where(kind < _NEAR_ZERO, values * 10 ** rng.uniform(-6, 0, count), values)
    return np.where(kind > 1 - _AT_AN_END, rng.choice([low, high], count), values).clip(low, high)


def _rounded(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return np.where(np.isfinite(single), single, np.nan).astype(np.float64)


def _function(program: Program, lanes: int, *, single: bool) -> Callable[[dict[str, Floats]], list[Floats]]:
    """The exported function on the evaluator.

    If `single`, each instruction's result is rounded to a float.
    """
    tape = Tape()
    limits = {name: s.bounds for s in program.outputs for name in element_names(s.name, s.length)}
    for name, rule in program.rules.items():
        tape.bind(name, call("clamp", rule, *bounds) if (bounds := limits.get(name)) else rule)
    outputs = [[tape.emit(sym(name)) for name in element_names(s.name, s.length)] for s in program.outputs]
    states = [tape.emit(sym(name)) for name in program.memory]
    updates = [tape.emit(update) for _, update in program.memory.values()]
    code, registers = tape.cut(), tape.registers(lanes)
    registers[states] = np.array([start for start, _ in program.memory.values()])[:, None]
    registers = _rounded(registers) if single else registers

    def once(inputs: dict[str, Floats]) -> list[Floats]:
        for name, values in inputs.items():
            if sym(name) in tape.register_of:
                registers[tape.register_of[sym(name)]] = values
        for row in range(len(code)):
            execute(code[row : row + 1], registers, lanes)
            if single:
                registers[code[row, 1]] = _rounded(registers[code[row, 1]])
        controls = [registers[rows] for rows in outputs]
        registers[states] = registers[updates]
        return controls

    return once
