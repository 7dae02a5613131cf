"""Compiling a program's step into machine code that keeps its values in the processor's registers.

The step kernel passes over memory once for each instruction. Here each stretch of vectorised instructions
becomes one loop over the lanes. The first also reads the world, and the last also screens the checks and
keeps the tallies. Draws, calls and the noting of a breach stay with the kernel.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from autoaxiom.runtime.machine import COPY, Code, execute
from autoaxiom.runtime.native import compiled
from autoaxiom.runtime.vector import (
    ANYWHERE,
    DECLARATIONS,
    Span,
    is_vectorised,
)
from autoaxiom.simulate.assembler import sources_of
from autoaxiom.simulate.equations import WINDOW
from autoaxiom.simulate.lane_loop import NO_ALARM, SIGNATURE, Known, LaneLoop
from autoaxiom.simulate.program import Program
from autoaxiom.simulate.stepping import FUSED

# Between two calls, fewer instructions than these are not worth a loop of their own.
_SHORTEST_STRETCH = 4


def fused(program: Program, dt: float) -> Program:
    """The same program, for at most `FUSED_LANES` lanes that fill whole vectors."""
    known = Known(_constants(program), _sound_states(program) | {program.rows[WINDOW]: ANYWHERE}, dt)
    program = _without_idle_checks(program, known.sound)
    # A state that the kernel looks at after the code must not have moved by then.
    seen = {*program.checked[program.first_only :].tolist(), *program.outputs.tolist()}
    waits = np.isin(program.moves[:, 1], list(seen))
    # A check of an update finds it in its state afterwards, which spares a store.
    moved = dict(program.moves[~waits].tolist())
    first, later = np.split(program.checked, [program.first_only])
    checked = [moved.get(register, register) for register in later.tolist()]
    needed = {
        *checked,
        *program.outputs.tolist(),
        *program.endings.tolist(),
        *program.moves[waits, 0].tolist(),
    }
    stretches = list(_stretches(program.code))
    loops, code = [], list[list[int]]()
    for place, (rows, is_fused) in reversed(list(enumerate(stretches))):
        if is_fused:
            loop = LaneLoop(program, place, known)
            loop.compute(rows, needed, is_last=(is_last := place == len(stretches) - 1))
            loops.append(loop.framed(loop.conclude(program.moves[~waits]) if is_last else NO_ALARM))
        code = ([[FUSED, place, 0, 0, 0]] if is_fused else rows) + code
        if place == len(stretches) - 1:
            needed |= {*program.moves[:, 0].tolist(), *program.tallies[:, 1].tolist()}
        for row in reversed(rows):
            needed.discard(row[1])
            needed.update(sources_of(row))
    cases = " ".join(f"i64 {part}, label %loop{part}" for op, part, *_ in code if op == FUSED and part)
    lines = [f"define {SIGNATURE} nounwind {{", "start:", f"switch i64 %part, label %loop0 [{cases}]"]
    native = compiled("\n".join([*DECLARATIONS, *lines, *loops, "}"]), "step")
    return replace(
        program,
        code=np.array(code, dtype=np.int32),
        checked=np.array([*first, *checked], dtype=np.int64),
        moves=program.moves[waits],
        native=native,
    )


def _stretches(code: Code) -> Iterator[tuple[list[list[int]], bool]]:
    """Runs of rows, and whether each is fused. The first and the last are, though they may be empty."""
    runs = [(list(rows), fits) for fits, rows in groupby(code.tolist(), lambda row: is_vectorised(row[0]))]
    if not runs or not runs[0][1]:
        runs.insert(0, ([], True))
    if not runs[-1][1]:
        runs.append(([], True))
    for place, (rows, fits) in enumerate(runs):
        yield rows, fits and (len(rows) >= _SHORTEST_STRETCH or place in (0, len(runs) - 1))


def _without_idle_checks(program: Program, sound: dict[int, Span]) -> Program:
    """A check that can say nothing new of a sound state looks at a number that passes it instead."""
    checked, bounds = program.checked.copy(), program.bounds.copy()
    for row in range(program.first_only, len(checked)):
        least, most = sound.get(checked[row], ANYWHERE)
        if bounds[row, 0] <= least and most <= bounds[row, 1]:
            checked[row], bounds[row] = program.rows[WINDOW], ANYWHERE
    return replace(program, checked=checked, bounds=bounds)


def _sound_states(program: Program) -> dict[int, Span]:
    """Those that are checked at the start and at each update, with the bounds of both checks. A fault in one
    has ended its lane, and a value outside them has given it a breach."""
    checks = list(zip(program.checked.tolist(), program.bounds.tolist(), strict=True))
    at_first, later = dict(checks[: program.first_only]), dict(checks[program.first_only :])
    # An update that is just another state is copied aside, and checked where it came from.
    copies = {target: source for opcode, target, source, *_ in program.code.tolist() if opcode == COPY}
    later |= {copy: later[source] for copy, source in copies.items() if source in later and copy not in later}
    return {
        state: (min(at_first[state][0], later[update][0]), max(at_first[state][1], later[update][1]))
        for update, state in program.moves.tolist()
        if state in at_first and update in later
    }


def _constants(program: Program) -> dict[int, float]:
    """The registers that the file's numbers decide. Setting up leaves a fault in those that vary by lane."""
    registers = program.tape.registers(1)
    execute(program.setup[program.setup[:, 0] >= 0], registers, 1)
    registers[np.concatenate([program.code[:, 1], program.moves[:, 1], program.feeds[:, 1]])] = np.nan
    return {at: value for at, value in enumerate(registers[:, 0].tolist()) if math.isfinite(value)}
