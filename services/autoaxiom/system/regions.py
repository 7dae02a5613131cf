"""Where an invariant holds, in the plane of two states, for a plot. It is sampled, and proves nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.flatten import flatten, lowering_for
from autoaxiom.language.ir import Expr, const, substitute, sym, symbols
from autoaxiom.language.parser import parse_expr
from autoaxiom.runtime.machine import execute
from autoaxiom.runtime.tape import Tape

COLUMNS, ROWS = 100, 200
# An invariant that reads more states than this is not told by a slice through it.
MOST_STATES = 6


class Region(NamedTuple):
    """The first of each pair is across. The other states that it reads are `held`."""

    names: tuple[str, str]
    ranges: tuple[tuple[float, float], tuple[float, float]]
    start: tuple[float | None, float | None]
    held: dict[str, float]
    stretches: list[tuple[float, float, float]]  # across, and from where to where upwards


def region_of(domain: Domain, law: Law, invariant: Sequence[str]) -> Region | None:
    """None unless it reads two states that have ranges, and nothing but states and params."""
    flat, lowering = flatten(domain, law), lowering_for(domain, law, stated=True)
    try:
        conditions = [each for text in invariant for each in lowering.elements(parse_expr(text))]
    except InputError:
        return None
    params = {param.name: param.value for param in flat.with_role("param") if param.value}
    conditions = [substitute(condition, params) for condition in conditions]
    states = {state.name: state for state in flat.with_role("state", "hidden")}
    read = [name for name, _ in Counter(n for each in conditions for n in symbols(each)).most_common()]
    if not set(read) <= set(states) or len(read) > MOST_STATES:
        return None
    drawn = [(name, bounds) for name in read if (bounds := states[name].bounds)][:2]
    if len(drawn) < 2:
        return None
    (across, wide), (up, high) = drawn
    held = {name: _start(states[name]) or 0.0 for name in read if name not in (across, up)}
    fixed = {name: const(value) for name, value in held.items()}
    stretches = _stretches([substitute(each, fixed) for each in conditions], across, wide, up, high)
    start = _start(states[across]), _start(states[up])
    return Region((across, up), (wide, high), start, held, stretches) if stretches else None


def _start(state: Symbol) -> float | None:
    return state.value.value if state.value and state.value.op == "const" else None


def _stretches(
    conditions: Sequence[Expr], across: str, wide: tuple[float, float], up: str, high: tuple[float, float]
) -> list[tuple[float, float, float]]:
    tape, heights, found = Tape(), np.linspace(*high, ROWS), []
    inputs, outputs = [tape.emit(sym(across)), tape.emit(sym(up))], [tape.emit(each) for each in conditions]
    code, registers = tape.cut(), tape.registers(ROWS)
    for x in np.linspace(*wide, COLUMNS).tolist():
        registers[inputs] = np.full(ROWS, x), heights
        execute(code, registers, ROWS)
        holds = np.r_[False, (registers[outputs] == 1).all(axis=0), False]
        edges = np.flatnonzero(holds[1:] != holds[:-1]).reshape(-1, 2)
        found += [(x, float(heights[first]), float(heights[past - 1])) for first, past in edges]
    return found
