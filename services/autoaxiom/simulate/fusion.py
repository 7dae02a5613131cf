"""Compiling a program's step into machine code that keeps its values in the processor's registers.

The step kernel passes over memory once for each instruction. Here each stretch of vectorised instructions
becomes one loop over the lanes. The first also reads the world, and the last also screens the checks and
keeps the tallies. Draws, calls and the noting of a breach stay with the kernel.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from autoaxiom.runtime.machine import Code, execute
from autoaxiom.runtime.native import Native
from autoaxiom.runtime.vector import (
    DECLARATIONS,
    MASK,
    REAL,
    WIDTH,
    ZERO,
    Value,
    Writer,
    constant,
    is_vectorised,
    literal,
)
from autoaxiom.simulate.assembler import sources_of
from autoaxiom.simulate.equations import WINDOW
from autoaxiom.simulate.program import Program
from autoaxiom.simulate.stepping import FUSED, FUSED_ROW, LAST, SUM, TIME, Table

# Between two calls, fewer instructions than these are not worth a loop of their own.
_SHORTEST_STRETCH = 4
_NO_ALARM = "zeroinitializer"
_FLAGS = f"<{WIDTH} x i64>"
# As `stepping._call_fused` passes them. `world` is this step's, and has a row of `seeds` for each column.
_SIGNATURE = (
    "i64 @step(i64 %part, i64 %step, ptr noalias %registers, i64 %lanes, ptr noalias %live, "
    "ptr noalias %breaches, ptr noalias %totals, ptr noalias %world, i64 %seeds)"
)


def fused(program: Program, dt: float) -> Program:
    """The same program, for at most `FUSED_LANES` lanes that fill whole vectors."""
    known = _Known(_constants(program), {*_sound_states(program), program.rows[WINDOW]}, dt)
    program = _without_idle_checks(program, known.sound)
    # A state that the kernel looks at after the code must not have moved by then.
    seen = {*program.checked[program.first_only :].tolist(), *program.outputs.tolist()}
    waits = np.isin(program.moves[:, 1], list(seen))
    needed = seen | {*program.endings.tolist(), *program.moves[waits, 0].tolist()}
    stretches = list(_stretches(program.code))
    loops, code = [], list[list[int]]()
    for place, (rows, is_fused) in reversed(list(enumerate(stretches))):
        if is_fused:
            loop = _Loop(program, place, known)
            loop.compute(rows, needed, is_last=(is_last := place == len(stretches) - 1))
            loops.append(loop.framed(loop.conclude(program.moves[~waits]) if is_last else _NO_ALARM))
        code = ([[FUSED, place, 0, 0, 0]] if is_fused else rows) + code
        if place == len(stretches) - 1:
            needed |= {*program.moves[:, 0].tolist(), *program.tallies[:, 1].tolist()}
        for row in reversed(rows):
            needed.discard(row[1])
            needed.update(sources_of(row))
    cases = " ".join(f"i64 {part}, label %loop{part}" for op, part, *_ in code if op == FUSED and part)
    lines = [f"define {_SIGNATURE} nounwind {{", "start:", f"switch i64 %part, label %loop0 [{cases}]"]
    native = Native("\n".join([*DECLARATIONS, *lines, *loops, "}"]), "step")
    return replace(program, code=np.array(code, dtype=np.int32), moves=program.moves[waits], native=native)


class _Known(NamedTuple):
    constants: dict[int, float]
    sound: set[int]  # the registers that hold no fault in a live lane
    dt: float


def _stretches(code: Code) -> Iterator[tuple[list[list[int]], bool]]:
    """Runs of rows, and whether each is fused. The first and the last are, though they may be empty."""
    runs = [(list(rows), fits) for fits, rows in groupby(code.tolist(), lambda row: is_vectorised(row[0]))]
    if not runs or not runs[0][1]:
        runs.insert(0, ([], True))
    if not runs[-1][1]:
        runs.append(([], True))
    for place, (rows, fits) in enumerate(runs):
        yield rows, fits and (len(rows) >= _SHORTEST_STRETCH or place in (0, len(runs) - 1))


def _without_idle_checks(program: Program, sound: set[int]) -> Program:
    """A check that only asks whether a sound state is defined looks at the window, which always is."""
    checked = program.checked.copy()
    for row in range(program.first_only, len(checked)):
        if program.checks[row].kind == "fault" and checked[row] in sound:
            checked[row] = program.rows[WINDOW]
    return replace(program, checked=checked)


def _sound_states(program: Program) -> set[int]:
    """Those that are checked at the start and at each update. A fault in one has ended its lane."""
    at_first, later = np.split(program.checked, [program.first_only])
    return {state for update, state in program.moves.tolist() if state in at_first and update in later}


def _constants(program: Program) -> dict[int, float]:
    """The registers that the file's numbers decide. Setting up leaves a fault in those that vary by lane."""
    registers = program.tape.registers(1)
    execute(program.setup[program.setup[:, 0] >= 0], registers, 1)
    registers[np.concatenate([program.code[:, 1], program.moves[:, 1], program.feeds[:, 1]])] = np.nan
    return {at: value for at, value in enumerate(registers[:, 0].tolist()) if math.isfinite(value)}


class _Loop:
    """One pass over the lanes. It returns whether a check needs the kernel's attention."""

    def __init__(self, program: Program, part: int, known: _Known) -> None:
        self._program, self._part, self._known, self._code = program, part, known, Writer(f"v{part}.")
        self._lane, self._seed = f"%lane{part}", f"%seed{part}"
        self._checked = set(program.checked[program.first_only :].tolist())
        self._values: dict[int, Value] = {}

    def compute(self, rows: list[list[int]], needed: set[int], *, is_last: bool) -> None:
        """The instructions, with a store of each result that is `needed` afterwards."""
        if self._part == 0:
            self._feed()
        for opcode, target, *arguments in rows:
            self._values[target] = self._code.apply(opcode, *map(self._value, arguments))
        for register in sorted(self._values.keys() & needed):
            value = self._final(register) if is_last else self._code.settled(self._values[register])
            self._store(value, self._register(register))

    def conclude(self, moves: Table) -> str:
        """Screen the checks, tally and move the states. Gives the alarms of the lanes so far."""
        code = self._code
        flags = code.write(f"load <{WIDTH} x i8>, ptr {self._at('%live', self._lane, 'i8')}, align 1")
        live = code.write(f"icmp ne <{WIDTH} x i8> {flags}, zeroinitializer")
        alarm = code.write(f"sext {MASK} {self._logic('and', live, self._alarm())} to {_FLAGS}")
        self._tally(live)
        for update, state in moves.tolist():
            self._store(self._final(update), self._register(state))
        return code.write(f"or {_FLAGS} %alarms{self._part}, {alarm}")

    def _feed(self) -> None:
        code = self._code
        time = code.write(
            f"fmul double {code.write('sitofp i64 %step to double')}, {literal(self._known.dt)}"
        )
        first = code.write(f"insertelement {REAL} poison, double {time}, i64 0")
        every = code.write(f"shufflevector {REAL} {first}, {REAL} poison, <{WIDTH} x i32> zeroinitializer")
        self._values[TIME] = Value(every, finite=True)
        for column, register in self._program.feeds.tolist():
            self._values[register] = Value(self._load(self._in_table("%world", column, "%seeds", self._seed)))

    def _final(self, register: int) -> str:
        """A check takes an infinity for a fault, and ends the lane before anything else reads it."""
        value = self._value(register)
        return value.name if register in self._checked else self._code.settled(value)

    def framed(self, alarms: str) -> str:
        part, body = self._part, "\n".join(self._code.lines)
        return f"""loop{part}:
            %lane{part} = phi i64 [0, %start], [%next_lane{part}, %loop{part}]
            %seed{part} = phi i64 [0, %start], [%next_seed{part}, %loop{part}]
            %alarms{part} = phi {_FLAGS} [zeroinitializer, %start], [{alarms}, %loop{part}]
            {body}
            %next_lane{part} = add i64 %lane{part}, {WIDTH}
            %later_seed{part} = add i64 %seed{part}, {WIDTH}
            %repeats{part} = icmp eq i64 %later_seed{part}, %seeds
            %next_seed{part} = select i1 %repeats{part}, i64 0, i64 %later_seed{part}
            %more{part} = icmp ult i64 %next_lane{part}, %lanes
            br i1 %more{part}, label %loop{part}, label %end{part}
        end{part}:
            %raised{part} = icmp slt {_FLAGS} {alarms}, zeroinitializer
            %bits{part} = bitcast {MASK} %raised{part} to i{WIDTH}
            %alarm{part} = zext i{WIDTH} %bits{part} to i64
            ret i64 %alarm{part}"""

    def _alarm(self) -> str:
        """Where a value is a fault, or is out of bounds in a lane that has no breach yet."""
        program, code = self._program, self._code
        first = program.first_only
        outside, doubtful = "zeroinitializer", list[str]()
        for register, (low, high) in zip(
            program.checked[first:].tolist(), program.bounds[first:].tolist(), strict=True
        ):
            value = self._value(register)
            doubtful += [value.name] * (not value.finite)
            if max(value.span[0], -sys.float_info.max) < low:
                outside = self._logic("or", outside, code.compare("olt", value.name, constant(low).name))
            if min(value.span[1], sys.float_info.max) > high:
                outside = self._logic("or", outside, code.compare("ogt", value.name, constant(high).name))
        unbreached = code.compare("olt", self._load(self._at("%breaches", self._lane)), ZERO.name)
        # A sum is finite only if its terms are. One that overflows is a false alarm, which does no harm.
        total, *terms = dict.fromkeys(doubtful or [ZERO.name])
        for term in terms:
            total = code.binary("fadd", total, term)
        faulty = code.compare("uno", code.binary("fsub", total, total), ZERO.name)
        return self._logic("or", self._logic("and", outside, unbreached), faulty)

    def _tally(self, live: str) -> None:
        code = self._code
        for row, (kind, register) in enumerate(self._program.tallies.tolist()):
            place = self._in_table("%totals", row, "%lanes", self._lane)
            total, x = self._load(place), self._value(register).name
            if kind == SUM:
                total = code.binary("fadd", total, code.select(live, x, ZERO.name))
            else:
                total = code.select(live, x if kind == LAST else code.larger(total, x), total)
            self._store(total, place)

    def _value(self, register: int) -> Value:
        if register in self._values:
            return self._values[register]
        if register in self._known.constants:
            return constant(self._known.constants[register])
        return Value(self._load(self._register(register)), finite=register in self._known.sound)

    def _register(self, register: int) -> str:
        return self._at(self._at("%registers", self._lane), str(register * FUSED_ROW))

    def _in_table(self, table: str, row: int, length: str, index: str) -> str:
        return self._at(self._at(table, self._code.write(f"mul i64 {length}, {row}")), index)

    def _at(self, pointer: str, index: str, element: str = "double") -> str:
        return self._code.write(f"getelementptr {element}, ptr {pointer}, i64 {index}")

    def _load(self, place: str) -> str:
        return self._code.write(f"load {REAL}, ptr {place}, align 8")

    def _store(self, value: str, place: str) -> None:
        self._code.lines.append(f"store {REAL} {value}, ptr {place}, align 8")

    def _logic(self, name: str, a: str, b: str) -> str:
        return self._code.write(f"{name} {MASK} {a}, {b}")
