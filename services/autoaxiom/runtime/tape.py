"""Compiling expressions to a flat register tape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from autoaxiom.language.ir import Expr, const, distinct, sym
from autoaxiom.language.operators import has_constant_exponent
from autoaxiom.runtime.machine import OPCODES, Code, Floats, execute

_TWO = const(2)


class Tape:
    """Gives each different node a register, and collects the instructions that fill them.

    A symbol that was never bound is an input: its register is the caller's to fill.
    """

    def __init__(self) -> None:
        self.register_of: dict[Expr, int] = {}
        self.width = 0
        self._constants: dict[int, float] = {}
        self._rows: list[tuple[int, ...]] = []

    def allocate(self) -> int:
        self.width += 1
        return self.width - 1

    def emit(self, expr: Expr) -> int:
        """The register that will hold `expr`. Shared sub-expressions are computed once."""
        for node in distinct(expr):
            if node in self.register_of:
                continue
            target = self.register_of[node] = self.allocate()
            if node.op == "const":
                self._constants[target] = node.value
            elif node.op != "sym":
                self.instruct(instruction_of(node), target, *(self.register_of[arg] for arg in node.args))
        return self.register_of[expr]

    def bind(self, name: str, expr: Expr) -> int:
        """From here on, `name` stands for `expr`."""
        self.register_of[sym(name)] = register = self.emit(expr)
        return register

    def instruct(self, op: str, target: int, *sources: int) -> None:
        self._rows.append((OPCODES[op], target, *sources, *sources[:1] * (3 - len(sources))))

    def cut(self) -> Code:
        """The instructions since the last cut."""
        rows, self._rows = self._rows, []
        return np.array(rows, dtype=np.int32).reshape(-1, 5)

    def registers(self, lanes: int) -> Floats:
        """Fresh registers: the constants are filled in, and all else is a fault until set."""
        registers = np.full((self.width, lanes), np.nan)
        registers[list(self._constants)] = np.array(list(self._constants.values()))[:, None]
        return registers


def instruction_of(node: Expr) -> str:
    if node.op != "^":
        return node.op
    if node.args[1] == _TWO:
        return "square"
    return "^" if has_constant_exponent(node) else "^variable"


def evaluate(exprs: Sequence[Expr], inputs: Mapping[str, ArrayLike]) -> Floats:
    """One row for each expression and one column for each lane. Scalars fill every lane.

    Truth is 1 or 0, and a fault is NaN. So is an input that is not finite.
    """
    tape = Tape()
    outputs = [tape.emit(expr) for expr in exprs]
    columns = {name: np.asarray(values, dtype=np.float64) for name, values in inputs.items()}
    (lanes,) = np.broadcast_shapes((1,), *(column.shape for column in columns.values()))
    registers = tape.registers(lanes)
    for node, register in tape.register_of.items():
        if node.op == "sym":
            registers[register] = np.where(np.isfinite(columns[node.name]), columns[node.name], np.nan)
    execute(tape.cut(), registers, lanes)
    return registers[outputs]
