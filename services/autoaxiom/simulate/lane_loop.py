"""One loop of fused code, as LLVM's text."""

from __future__ import annotations

import sys
from typing import NamedTuple

from autoaxiom.runtime.vector import (
    MASK,
    REAL,
    WIDTH,
    ZERO,
    Span,
    Value,
    Writer,
    constant,
    literal,
)
from autoaxiom.simulate.program import Program
from autoaxiom.simulate.stepping import FUSED_ROW, LAST, SUM, TIME, Table

NO_ALARM = "zeroinitializer"
_FLAGS = f"<{WIDTH} x i64>"
# As `stepping._run_fused` passes them. `world` is this step's, and has a row of `seeds` for each column.
SIGNATURE = (
    "i64 @step(i64 %part, i64 %step, ptr noalias %registers, i64 %lanes, ptr noalias %live, "
    "ptr noalias %breaches, ptr noalias %totals, ptr noalias %world, i64 %seeds)"
)


class Known(NamedTuple):
    constants: dict[int, float]
    sound: dict[int, Span]  # the registers that hold no fault in a live lane
    dt: float


class LaneLoop:
    """One pass over the lanes. It returns whether a check needs the kernel's attention."""

    def __init__(self, program: Program, part: int, known: Known) -> None:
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
            least, most = value.span
            if max(least, -sys.float_info.max) < low:
                outside = self._logic("or", outside, code.compare("olt", value.name, constant(low).name))
            if min(most, sys.float_info.max) > high:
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
                # Without an ending only a fault stops a lane, and then its totals are never read.
                counted = code.select(live, x, ZERO.name) if len(self._program.endings) else x
                total = code.binary("fadd", total, counted)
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
