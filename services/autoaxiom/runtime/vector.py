"""A tape's arithmetic as LLVM instructions on vectors of lanes, with the results of `machine.execute`.

`execute` turns each overflow into NaN at once, which triples its arithmetic. Here an infinity travels
on, since sums and products keep it from ever being finite again, and becomes NaN only where it could be lost.
"""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

from autoaxiom.runtime import machine as op
from autoaxiom.runtime.native import has_feature

WIDTH = 8 if has_feature("avx512f") else 4  # lanes
REAL, MASK = f"<{WIDTH} x double>", f"<{WIDTH} x i1>"

_ARITHMETIC = {op.ADD: "fadd", op.SUB: "fsub", op.MUL: "fmul"}
_COMPARISONS = {op.LT: "olt", op.LE: "ole", op.GT: "ogt", op.GE: "oge", op.EQ: "oeq", op.NE: "une"}
_INTRINSICS = {op.ABS: "fabs", op.SQRT: "sqrt", op.FLOOR: "floor", op.CEIL: "ceil", op.ROUND: "rint"}
DECLARATIONS = [f"declare {REAL} @llvm.{name}.v{WIDTH}f64({REAL})" for name in _INTRINSICS.values()]
Span = tuple[float, float]
ANYWHERE = (-math.inf, math.inf)


class Value(NamedTuple):
    """A vector, and what is known of it in every live lane."""

    name: str
    finite: bool = False
    overflows: bool = False  # it may hold an infinity that stands for a fault
    span: Span = ANYWHERE  # of what is not a fault
    holds: str | None = None  # for a comparison, the mask of where it is 1


def is_vectorised(opcode: int) -> bool:
    """The rest are draws and calls to the maths library, which take one lane at a time."""
    return 0 <= opcode < op.EXP


def literal(number: float) -> str:
    """In hexadecimal, so that LLVM reads the very same double."""
    return f"0x{struct.pack('>d', number).hex()}"


def constant(number: float) -> Value:
    finite = math.isfinite(number)
    return Value(f"splat (double {literal(number)})", finite, span=(number, number) if finite else ANYWHERE)


ZERO, ONE, NAN = constant(0.0), constant(1.0), constant(math.nan)


class Writer:
    """Collects the lines of one basic block. An instruction that is asked for twice is written once."""

    def __init__(self, prefix: str) -> None:
        self.lines: list[str] = []
        self._prefix = prefix
        self._written: dict[str, str] = {}

    def write(self, instruction: str) -> str:
        if instruction not in self._written:
            self._written[instruction] = name = f"%{self._prefix}{len(self._written)}"
            self.lines.append(f"{name} = {instruction}")
        return self._written[instruction]

    def binary(self, name: str, a: str, b: str) -> str:
        return self.write(f"{name} {REAL} {a}, {b}")

    def compare(self, predicate: str, a: str, b: str) -> str:
        return self.binary(f"fcmp {predicate}", a, b)

    def select(self, mask: str, yes: str, no: str) -> str:
        return self.write(f"select {MASK} {mask}, {REAL} {yes}, {REAL} {no}")

    def larger(self, a: str, b: str) -> str:
        return self.select(self.compare("ogt", b, a), b, a)

    def smaller(self, a: str, b: str) -> str:
        return self.select(self.compare("olt", b, a), b, a)

    def settled(self, value: Value) -> str:
        """What `execute` would hold."""
        return self._unless_faulty(value.name, value) if value.overflows else value.name

    def apply(self, opcode: int, a: Value, b: Value, c: Value) -> Value:
        if opcode in _ARITHMETIC:
            return Value(self.binary(_ARITHMETIC[opcode], a.name, b.name), overflows=True)
        if opcode in _COMPARISONS:
            holds = self.compare(_COMPARISONS[opcode], a.name, b.name)
            truth = self._unless_faulty(self.select(holds, ONE.name, ZERO.name), a, b)
            return Value(truth, a.finite and b.finite, span=(0, 1), holds=holds)
        if opcode in _INTRINSICS:
            result = self.write(f"call {REAL} @llvm.{_INTRINSICS[opcode]}.v{WIDTH}f64({REAL} {a.name})")
            return Value(result, a.finite and opcode != op.SQRT, a.overflows)
        match opcode:
            case op.SQUARE:
                return self.apply(op.MUL, a, a, a)
            case op.DIV:
                return Value(self.binary("fdiv", a.name, self.settled(b)), overflows=True)
            case op.NEG:
                return Value(self.write(f"fneg {REAL} {a.name}"), a.finite, a.overflows)
            case op.MIN | op.MAX:
                pick = self.smaller if opcode == op.MIN else self.larger
                return Value(self._unless_faulty(pick(a.name, b.name), a, b), a.finite and b.finite)
            case op.CLAMP:
                return self._clamp(a, b, c)
            case op.IF:
                holds = a.holds or self.compare("une", a.name, ZERO.name)
                taken = _either(self.select(holds, b.name, c.name), b, c)
                result = self._unless_faulty(taken.name, a)
                return taken._replace(name=result, finite=taken.finite and a.finite)
            case op.AND | op.OR:
                undecided = ONE if opcode == op.AND else ZERO
                return _either(self.select(self.compare("oeq", a.name, undecided.name), b.name, a.name), a, b)
            case op.NOT:
                return Value(self.binary("fsub", ONE.name, a.name), a.finite, a.overflows)
        assert opcode == op.COPY
        return a

    def _clamp(self, x: Value, low: Value, high: Value) -> Value:
        floor, ceiling = self.settled(low), self.settled(high)
        held = self._unless_faulty(self.smaller(self.larger(x.name, floor), ceiling), x)
        if low.finite and high.finite and low.span[1] <= high.span[0]:
            return Value(held, x.finite, span=(low.span[0], high.span[1]))
        return Value(self.select(self.compare("ole", floor, ceiling), held, NAN.name))

    def _unless_faulty(self, result: str, *arguments: Value) -> str:
        """x - x is 0 for a finite x, and NaN otherwise."""
        for argument in arguments:
            if not argument.finite:
                result = self.binary("fsub", result, self.binary("fsub", argument.name, argument.name))
        return result


def _either(name: str, a: Value, b: Value) -> Value:
    span = min(a.span[0], b.span[0]), max(a.span[1], b.span[1])
    return Value(name, a.finite and b.finite, a.overflows or b.overflows, span)
