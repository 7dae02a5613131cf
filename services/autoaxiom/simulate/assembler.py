"""A tape that sorts its instructions by when they must run."""

from __future__ import annotations

import math
from collections.abc import Collection
from copy import copy

import numpy as np

from autoaxiom.language.ir import Expr, sym
from autoaxiom.runtime.machine import OPCODES, Code, Floats
from autoaxiom.runtime.tape import Tape
from autoaxiom.simulate.stepping import EXPONENTIAL, NORMAL, POISSON, SERIES, UNIFORM
from autoaxiom.simulate.streams import name_key

# Once for a run; at each step before the law; and after it, for whatever depends on a control.
ONCE, BEFORE, AFTER = range(3)

_LINE = 8  # doubles in a cache line
_NOISE = {
    "~uniform": UNIFORM,
    "~normal": NORMAL,
    "~exponential": EXPONENTIAL,
    "~poisson": POISSON,
    "~series": SERIES,
}


class Assembler(Tape):
    """An instruction runs at the latest stage of its arguments, so what is constant leaves the loop."""

    def __init__(self) -> None:
        super().__init__()
        self.stage_of: dict[int, int] = {}
        self.stages: tuple[list[list[int]], ...] = ([], [], [])
        self.streams: list[int] = []
        self.starting = False  # while set, everything runs once: these are initial values

    def declare(self, name: str, stage: int) -> int:
        """A register of its own for `name`, which something else fills at `stage`."""
        self.register_of[sym(name)] = register = self.allocate()
        self.stage_of[register] = stage
        return register

    def stage(self, register: int) -> int:
        return self.stage_of.get(register, ONCE)

    def emit(self, expr: Expr) -> int:
        """As a tape does, but without descending into what has a register: a vector's elements share much."""
        known, stack = self.register_of, [expr]
        while stack:
            node = stack.pop()
            sources = [known.get(arg, -1) for arg in node.args]
            if node in known:
                continue
            if -1 in sources:
                stack += [node, *(arg for arg in reversed(node.args) if arg not in known)]
            elif node.op in ("const", "sym", "^"):
                super().emit(node)
            else:
                known[node] = target = self.allocate()
                self.instruct(node.op, target, *sources)
        return known[expr]

    def registers(self, lanes: int, room: int = 0) -> Floats:
        """As a tape's, but each row starts on a cache line, and may have `room` for more lanes."""
        padded = -(-lanes // _LINE) * _LINE
        registers = aligned((self.width, max(padded, room)))
        blank = np.full(self.width, np.nan)
        blank[list(self._constants)] = list(self._constants.values())
        registers[:, :padded] = blank[:, None]
        return registers

    def instruct(self, op: str, target: int, *sources: int) -> None:
        if op in OPCODES:
            stage = max(map(self.stage, sources))
            row = [OPCODES[op], target, *sources, *sources[:1] * (3 - len(sources))]
        else:
            kind, _, stream = op.partition(" ")
            stage = max((BEFORE, *map(self.stage, sources)))
            row = [_NOISE[kind], target, sources[0] if sources else 0, len(self.streams), 0]
            self.streams.append(name_key(stream))
        self.stage_of[target] = stage = ONCE if self.starting else stage
        self.stages[stage].append(row)

    def copied(self, register: int) -> int:
        self.instruct("copy", target := self.allocate(), register)
        return target

    def assign(self, target: int, expr: Expr) -> None:
        """Put `expr` in a declared register. Its last instruction writes there, if that spares a copy."""
        fresh = self.width
        register = self.emit(expr)
        rows = self.stages[self.stage(register)]
        if register >= fresh and rows and rows[-1][1] == register:
            rows[-1][1] = self.register_of[expr] = target
            self.stage_of[target] = self.stage(register)
        else:
            self.instruct("copy", target, register)

    def fork(self, known: dict[Expr, int]) -> Assembler:
        """An assembler for further code on the same registers, which may read the `known` ones."""
        other = copy(self)
        other.register_of, other.stage_of, other._constants = (
            dict(known),
            dict(self.stage_of),
            dict(self._constants),
        )
        other.stages, other.streams = ([], [], []), list(self.streams)
        return other

    def share_temporaries(self, kept: Collection[int]) -> None:
        """Use a register again once its value is spent, so that a step's working set stays in the cache."""
        rows = [*self.stages[BEFORE], *self.stages[AFTER]]
        last_use = {row[at]: index for index, row in enumerate(rows) for at in _source_columns(row)}
        moved: dict[int, int] = {}
        free: list[int] = []
        for index, row in enumerate(rows):
            # The target is chosen first: sharing a register with an argument would stop vectorisation.
            if row[1] not in kept:
                moved[row[1]] = free.pop() if free else row[1]
            spent = {row[at] for at in _source_columns(row) if last_use[row[at]] == index}
            free += [moved[register] for register in sorted(spent) if register in moved]
            for at in (1, *_source_columns(row)):
                row[at] = moved.get(row[at], row[at])

    def code(self, *stages: int) -> Code:
        return np.array([row for stage in stages for row in self.stages[stage]], dtype=np.int32).reshape(
            -1, 5
        )


def aligned(shape: tuple[int, ...], value: float | None = None) -> Floats:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + _LINE)
    if value is not None:
        buffer.fill(value)
    start = -buffer.__array_interface__["data"][0] // buffer.itemsize % _LINE
    return buffer[start : start + size].reshape(shape)


def sources_of(row: list[int]) -> list[int]:
    """The registers that an instruction reads."""
    return [row[at] for at in _source_columns(row)]


def _source_columns(row: list[int]) -> tuple[int, ...]:
    return (2, 3, 4) if row[0] >= 0 else (2,)
