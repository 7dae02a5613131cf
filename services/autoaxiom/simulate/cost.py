"""The price of a program, counted from its instructions, so that a budget is the same on any machine.

Prices are CPU seconds for one lane of a full block. `benchmarks/simulation.py --cost` checks them.
"""

from __future__ import annotations

from collections.abc import Iterable

from autoaxiom.language.ir import Expr
from autoaxiom.runtime.machine import EXP, OPCODES, POWER
from autoaxiom.runtime.tape import instruction_of
from autoaxiom.simulate.program import Program

# A vectorised pass over a register; a call to the maths library or a draw, which are not vectorised;
# and a column of a replayed world, which comes from main memory.
_PASS, _CALL, _FEED = 6e-10, 2e-8, 3e-9
_TICK = 8e-9
# What is left of those prices in fused code, but for the calls; and what it costs to compile.
FUSED_SHARE, _FUSING, _FUSING_A_ROW = 0.25, 1.6e-2, 4e-4
# Setting a run up and scoring it.
SEED_SECONDS = 4e-6


def law_seconds(share: float) -> float:
    """For each control: a dozen instructions, and a transcendental one in every third law."""
    return share * (12 * _PASS + _CALL / 3)


def step_seconds(program: Program, share: float = 1.0, feeds: int = 0) -> float:
    """`share` is `FUSED_SHARE` for fused code."""
    opcodes = program.code[:, 0]
    # Draws have negative opcodes. A power is a logarithm and an exponential.
    calls = int((opcodes < 0).sum() + (opcodes >= EXP).sum() + (opcodes >= POWER).sum())
    passes = len(opcodes) + len(program.checks) + len(program.moves) + len(program.tallies)
    arithmetic = _TICK + passes * _PASS + feeds * _FEED
    return share * arithmetic + calls * _CALL


def call_seconds(nodes: Iterable[Expr]) -> float:
    """What those of the nodes that call the maths library add to a step."""
    opcodes = [OPCODES.get(instruction_of(node), 0) for node in nodes]
    return _CALL * sum((opcode >= EXP) + (opcode >= POWER) for opcode in opcodes)


def fusing_seconds(program: Program) -> float:
    return _FUSING + _FUSING_A_ROW * (len(program.code) + len(program.checks))


def rough_seconds(nodes: int, steps: int) -> float:
    """For one seed, from the size of the rules alone."""
    return steps * nodes * _PASS
