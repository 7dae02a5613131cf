"""The one evaluator: each instruction of a tape runs across all lanes.

A fault is NaN. It passes through every operator, except that `if`, `and` and `or` drop the side
that they did not take.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from autoaxiom.runtime.jit import borrowing_kernel

Floats = NDArray[np.float64]
# One row an instruction: opcode, target register, and three argument registers.
Code = NDArray[np.int32]

# fmt: off
OPCODES = {name: code for code, name in enumerate((
    "+", "-", "*", "/", "neg", "abs", "min", "max", "clamp", "if", "copy", "square",
    "<", "<=", ">", ">=", "==", "!=", "and", "or", "not",
    "sqrt", "floor", "ceil", "round", "exp", "log", "tanh", "sigmoid",
    "sin", "cos", "tan", "asin", "atan", "sinh", "cosh", "atan2", "mod", "^", "^variable",
))}
(
    ADD, SUB, MUL, DIV, NEG, ABS, MIN, MAX, CLAMP, IF, COPY, SQUARE,
    LT, LE, GT, GE, EQ, NE, AND, OR, NOT,
    SQRT, FLOOR, CEIL, ROUND, EXP, LOG, TANH, SIGMOID,
    SIN, COS, TAN, ASIN, ATAN, SINH, COSH, ATAN2, MOD, POWER, VARIABLE_POWER,
) = OPCODES.values()
# fmt: on


@borrowing_kernel
def _finite(x: float) -> float:
    """Infinity becomes NaN, without a branch: x - x is 0 for a finite x, and NaN otherwise."""
    return x - (x - x)


@borrowing_kernel
def _defined(result: float, a: float, b: float) -> float:
    """`result`, unless a or b is a fault."""
    return result - ((a - a) + (b - b))


@borrowing_kernel
def execute(code: Code, r: Floats, lanes: int) -> None:
    """Run `code` on the first `lanes` columns of the registers `r`, in place."""
    # Unsigned indices spare Numba's check for negative ones, which would stop vectorisation.
    n = np.uint64(lanes)
    for row in range(code.shape[0]):
        op = code[row, 0]
        o, a = np.uint64(code[row, 1]), np.uint64(code[row, 2])
        b, c = np.uint64(code[row, 3]), np.uint64(code[row, 4])
        if op == ADD:
            for i in range(n):
                r[o, i] = _finite(r[a, i] + r[b, i])
        elif op == SUB:
            for i in range(n):
                r[o, i] = _finite(r[a, i] - r[b, i])
        elif op == MUL:
            for i in range(n):
                r[o, i] = _finite(r[a, i] * r[b, i])
        elif op == DIV:
            for i in range(n):
                r[o, i] = _finite(r[a, i] / r[b, i])
        elif op == NEG:
            for i in range(n):
                r[o, i] = -r[a, i]
        elif op == ABS:
            for i in range(n):
                r[o, i] = abs(r[a, i])
        elif op == MIN:
            for i in range(n):
                r[o, i] = _defined(min(r[a, i], r[b, i]), r[a, i], r[b, i])
        elif op == MAX:
            for i in range(n):
                r[o, i] = _defined(max(r[a, i], r[b, i]), r[a, i], r[b, i])
        elif op == CLAMP:
            for i in range(n):
                x, low, high = r[a, i], r[b, i], r[c, i]
                r[o, i] = _defined(min(max(x, low), high), x, x) if low <= high else math.nan
        elif op == IF:
            for i in range(n):
                x, yes, no = r[a, i], r[b, i], r[c, i]
                r[o, i] = _defined(yes if x != 0 else no, x, x)
        elif op == COPY:
            for i in range(n):
                r[o, i] = r[a, i]
        elif op == SQUARE:
            for i in range(n):
                r[o, i] = _finite(r[a, i] * r[a, i])
        elif op == LT:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] < r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == LE:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] <= r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == GT:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] > r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == GE:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] >= r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == EQ:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] == r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == NE:
            for i in range(n):
                r[o, i] = _defined(1.0 if r[a, i] != r[b, i] else 0.0, r[a, i], r[b, i])
        elif op == AND:
            for i in range(n):
                x, y = r[a, i], r[b, i]
                r[o, i] = y if x == 1 else x
        elif op == OR:
            for i in range(n):
                x, y = r[a, i], r[b, i]
                r[o, i] = y if x == 0 else x
        elif op == NOT:
            for i in range(n):
                r[o, i] = 1 - r[a, i]
        elif op == SQRT:
            for i in range(n):
                r[o, i] = np.sqrt(r[a, i])
        elif op == FLOOR:
            for i in range(n):
                r[o, i] = np.floor(r[a, i])
        elif op == CEIL:
            for i in range(n):
                r[o, i] = np.ceil(r[a, i])
        elif op == ROUND:
            for i in range(n):
                r[o, i] = np.rint(r[a, i])
        else:
            # Neighbouring lanes often ask the same, as for a wave of the time.
            x = y = result = math.nan
            for i in range(n):
                if r[a, i] != x or r[b, i] != y:
                    x, y = r[a, i], r[b, i]
                    result = _finite(_transcendental(op, x, y))
                r[o, i] = result


@borrowing_kernel
def _transcendental(op: int, x: float, y: float) -> float:
    if op == EXP:
        return math.exp(x)
    if op == LOG:
        return math.log(x)
    if op == TANH:
        return math.tanh(x)
    if op == SIGMOID:
        return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))
    if op == SIN:
        return math.sin(x)
    if op == COS:
        return math.cos(x)
    if op == TAN:
        return math.tan(x)
    if op == ASIN:
        return math.asin(x)
    if op == ATAN:
        return math.atan(x)
    if op == SINH:
        return math.sinh(x)
    if op == COSH:
        return math.cosh(x)
    if op == ATAN2:
        return math.atan2(x + 0.0, y + 0.0)
    if op == MOD:
        return x % y
    if op == VARIABLE_POWER and x < 0:
        return math.nan
    # C's pow gives 1 for NaN^0 and 1^NaN.
    return _defined(math.pow(x, y), x, y)
