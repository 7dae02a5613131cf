"""Compiling equations for the step kernel. A plant is compiled once, and each law is linked into it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoaxiom.language.ir import Expr, sym, symbols
from autoaxiom.runtime.machine import Code, Floats
from autoaxiom.runtime.native import Native
from autoaxiom.simulate.assembler import AFTER, BEFORE, ONCE, Assembler
from autoaxiom.simulate.equations import WINDOW, Check, Equations
from autoaxiom.simulate.stepping import Table


@dataclass(frozen=True)
class Program:
    """A closed loop, ready to run. `stepping.Machine` describes the tables."""

    tape: Assembler
    rows: Mapping[str, int]  # each symbol's register
    reads: frozenset[str]  # the symbols that some equation reads
    tunable: Table  # the registers of the constants that each lane is given
    setup: Code
    code: Code
    checks: Sequence[Check]
    checked: Table
    bounds: Floats
    first_only: int
    tallies: Table
    outputs: Table
    endings: Table
    moves: Table
    feeds: Table
    native: Native | None = None  # what the FUSED rows of `code` call

    def fed(self, columns: Sequence[str], *, every: bool) -> Program:
        """Taking from a world the `columns` that it reads, or else `every` one."""
        feeds = [(at, self.rows[name]) for at, name in enumerate(columns) if every or name in self.reads]
        return replace(self, feeds=_table(feeds))


class Compiled:
    """A plant's equations as code, with a gap for the law between the stages BEFORE and AFTER."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self._tape = tape = Assembler()
        tape.declare("t", BEFORE)
        tape.declare(WINDOW, ONCE)
        for name in equations.controls:
            tape.declare(name, AFTER)
        for name in equations.inputs:
            tape.declare(name, BEFORE)
        self._states = _start(tape, equations)
        for name, rule in equations.rules.items():
            tape.register_of[sym(name)] = _held(tape, rule, self._states)
        self._moves = _moves(tape, equations, self._states)
        self._tallies = _table([(kind, tape.emit(expr)) for kind, expr in equations.tallies])
        self._outputs = np.array([tape.emit(expr) for expr in equations.outputs], dtype=np.int64)
        self._endings = np.array([tape.emit(expr) for expr in equations.endings], dtype=np.int64)
        self._checks = _sorted_checks(tape, equations.checks)
        self._rows = _named(tape)
        self._known = {sym(name): row for name, row in self._rows.items() if tape.stage(row) != AFTER}
        self._late = {name for name in equations.rules if sym(name) not in self._known}
        kept = {*self._rows.values(), *self._tallies[:, 1].tolist(), *self._outputs.tolist()}
        kept |= set(self._endings.tolist())
        kept |= {source for source, _ in self._moves} | {row for group in self._checks for _, row, _ in group}
        tape.share_temporaries(kept)
        self._code = [tape.code(stage) for stage in (ONCE, BEFORE, AFTER)]

    def link(self, law: Equations, tunable: Iterable[str] = ()) -> Program:
        tape = self._tape.fork(self._known)
        slots = [tape.declare(name, ONCE) for name in tunable]
        states = self._states | _start(tape, law)
        reaches = not self._late.isdisjoint(law.reads)
        for name, rule in law.rules.items():
            if reaches:
                self._reach(tape, rule)
            if name in self._rows:
                tape.assign(self._rows[name], rule)
                tape.register_of[sym(name)] = self._rows[name]
            else:
                tape.register_of[sym(name)] = _held(tape, rule, states)
        for expr in law.nexts.values() if reaches else ():
            self._reach(tape, expr)
        moves = self._moves + _moves(tape, law, states)
        once, before, after = self._checks
        own_once, *own = _sorted_checks(tape, law.checks)
        # In the order of evaluation, so that a fault is named where it arose.
        checks = [*once, *own_once, *before, *own[0], *own[1], *after]
        return Program(
            tape=tape,
            rows=_named(tape) | self._rows,
            reads=self.equations.reads | law.reads,
            tunable=np.array(slots, dtype=np.int64),
            setup=np.concatenate([self._code[ONCE], tape.code(ONCE)]),
            code=np.concatenate([self._code[BEFORE], tape.code(BEFORE, AFTER), self._code[AFTER]]),
            checks=[check for check, _, _ in checks],
            checked=np.array([row for _, row, _ in checks], dtype=np.int64),
            bounds=np.array([allowed for _, _, allowed in checks], dtype=np.float64).reshape(-1, 2),
            first_only=len(once) + len(own_once),
            tallies=self._tallies,
            outputs=self._outputs,
            endings=self._endings,
            moves=_table(moves),
            feeds=_table([]),
        )

    def _reach(self, tape: Assembler, expr: Expr) -> None:
        """A law may read a plant's rule that depends on a control. Its own code then repeats that rule."""
        for name in symbols(expr):
            if sym(name) not in tape.register_of and name in self.equations.rules:
                self._reach(tape, self.equations.rules[name])
                tape.bind(name, self.equations.rules[name])


def _start(tape: Assembler, equations: Equations) -> set[int]:
    """Emit the initial values, and give the registers of those that change."""
    tape.starting = True
    states = set()
    for name, value in equations.initial.items():
        if name in equations.nexts or name in equations.inputs:
            row = tape.register_of[sym(name)] if name in equations.inputs else tape.declare(name, BEFORE)
            tape.instruct("copy", row, tape.emit(value))
            tape.stage_of[row] = BEFORE
            states.add(row)
        else:
            tape.bind(name, value)
    tape.starting = False
    return states


def _held(tape: Assembler, expr: Expr, states: set[int]) -> int:
    """A register for `expr` that keeps its value while the states move on."""
    register = tape.emit(expr)
    return tape.copied(register) if register in states else register


def _moves(tape: Assembler, equations: Equations, states: set[int]) -> list[tuple[int, int]]:
    return [(_held(tape, expr, states), tape.emit(sym(name))) for name, expr in equations.nexts.items()]


def _sorted_checks(
    tape: Assembler, checks: Iterable[Check]
) -> list[list[tuple[Check, int, tuple[float, float]]]]:
    """For each stage, its checks with their registers. No register is checked twice for a mere fault."""
    groups: list[list[tuple[Check, int, tuple[float, float]]]] = [[], [], []]
    covered: set[int] = set()
    for check in checks:
        register = tape.emit(check.expr)
        if check.kind != "fault" or register not in covered:
            groups[ONCE if check.initial else tape.stage(register)].append((check, register, check.allowed))
        if not check.initial:
            covered.add(register)
    return groups


def _named(tape: Assembler) -> dict[str, int]:
    return {node.name: register for node, register in tape.register_of.items() if node.op == "sym"}


def _table(rows: Sequence[tuple[int, int]]) -> Table:
    return np.array(rows, dtype=np.int64).reshape(-1, 2)
