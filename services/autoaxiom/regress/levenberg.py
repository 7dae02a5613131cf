"""Levenberg-Marquardt on a tape, with derivatives from one reverse pass."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import (
    ABS,
    ADD,
    ASIN,
    ATAN,
    ATAN2,
    CLAMP,
    COS,
    COSH,
    DIV,
    EXP,
    IF,
    LOG,
    MAX,
    MIN,
    MOD,
    MUL,
    NEG,
    POWER,
    SIGMOID,
    SIN,
    SINH,
    SQRT,
    SQUARE,
    SUB,
    TAN,
    TANH,
    VARIABLE_POWER,
    Code,
    Floats,
    execute,
)

Ints = NDArray[np.int64]


@kernel
def _slope(op: int, x: float, y: float, result: float) -> float:
    """The derivative of an operator that is not arithmetic, by its first argument."""
    if op == EXP:
        return result
    if op == LOG:
        return 1 / x
    if op == SQRT:
        return 0.5 / result
    if op == SIN:
        return math.cos(x)
    if op == COS:
        return -math.sin(x)
    if op == TAN:
        return 1 + result * result
    if op == TANH:
        return 1 - result * result
    if op == ASIN:
        return float(1 / np.sqrt(1 - x * x))
    if op == ATAN:
        return 1 / (1 + x * x)
    if op == ATAN2:
        return y / (x * x + y * y)
    if op == MOD:
        return 1.0
    if op == SIGMOID:
        return result * (1 - result)
    if op == SINH:
        return math.cosh(x)
    if op == COSH:
        return math.sinh(x)
    if op == ABS:
        return 1.0 if x >= 0 else -1.0
    if op == NEG:
        return -1.0
    if op == POWER or op == VARIABLE_POWER:  # noqa: SIM109 (a tuple compiles slowly)
        return y * result / x
    return 0.0


@kernel
def _second_slope(op: int, x: float, y: float, result: float) -> float:
    """The same, by the second argument."""
    if op == ATAN2:
        return -x / (x * x + y * y) if x else 0.0
    if op == MOD:
        return (result - x) / y
    return result * math.log(x) if x > 0 else 0.0


@kernel
def reverse(code: Code, r: Floats, d: Floats, active: Ints, out: int, w: Floats) -> None:
    """Fill `d` with the weighted output's derivative by each register that depends on a constant.

    A branch that was not taken may be undefined, and passes nothing on.
    """
    n = np.uint64(len(w))
    for register in range(len(active)):
        if active[register]:
            for i in range(n):
                d[register, i] = 0.0
    for i in range(n):
        d[out, i] = w[i]
    for row in range(code.shape[0] - 1, -1, -1):
        op = code[row, 0]
        o, a, b = np.uint64(code[row, 1]), np.uint64(code[row, 2]), np.uint64(code[row, 3])
        c = np.uint64(code[row, 4])
        if op in (ADD, SUB):
            sign = 1.0 if op == ADD else -1.0
            for i in range(n):
                d[a, i] += d[o, i]
            for i in range(n):
                d[b, i] += sign * d[o, i]
        elif op in (MUL, SQUARE):
            b = a if op == SQUARE else b
            for i in range(n):
                d[a, i] += d[o, i] * r[b, i] if d[o, i] else 0.0
            for i in range(n):
                d[b, i] += d[o, i] * r[a, i] if d[o, i] else 0.0
        elif op == DIV:
            for i in range(n):
                share = d[o, i] / r[b, i]
                d[a, i] += share if d[o, i] else 0.0
                d[b, i] -= share * r[o, i] if d[o, i] else 0.0
        elif op == IF:
            for i in range(n):
                d[b if r[a, i] else c, i] += d[o, i]
        elif op in (MIN, MAX, CLAMP):
            for i in range(n):
                d[a if r[o, i] == r[a, i] else b if r[o, i] == r[b, i] else c, i] += d[o, i]
        else:
            if active[a]:
                for i in range(n):
                    slope = _slope(op, r[a, i], r[b, i], r[o, i])
                    d[a, i] += d[o, i] * slope if math.isfinite(slope) else 0.0
            if op >= ATAN2 and active[b]:
                for i in range(n):
                    slope = _second_slope(op, r[a, i], r[b, i], r[o, i])
                    d[b, i] += d[o, i] * slope if d[o, i] else 0.0


@kernel
def dot(a: Floats, b: Floats) -> float:
    """Four running sums, since without `fastmath` the compiler must keep one sum in order."""
    s0 = s1 = s2 = s3 = 0.0
    n = len(a)
    for quarter in range(n // 4):
        i = np.uint64(4 * quarter)
        s0 += a[i] * b[i]
        s1 += a[i + np.uint64(1)] * b[i + np.uint64(1)]
        s2 += a[i + np.uint64(2)] * b[i + np.uint64(2)]
        s3 += a[i + np.uint64(3)] * b[i + np.uint64(3)]
    for j in range(n - n % 4, n):
        s0 += a[j] * b[j]
    return (s0 + s1) + (s2 + s3)


@kernel
def _residuals(
    code: Code, r: Floats, slots: Ints, theta: Floats, out: int, y: Floats, w: Floats, into: Floats
) -> float:
    for j in range(len(slots)):
        for i in range(len(y)):
            r[slots[j], i] = theta[j]
    execute(code, r, len(y))
    for i in range(len(y)):
        into[i] = w[i] * (y[i] - r[out, i])
    loss = dot(into, into)
    return loss if math.isfinite(loss) else math.inf


@kernel
def _solve(gram: Floats, damping: float, gradient: Floats, lower: Floats, step: Floats) -> None:
    """The damped step, by Cholesky. A constant that adds no direction of its own stays put."""
    k = len(step)
    for i in range(k):
        for j in range(i + 1):
            total = gram[i, j] * (1 + damping if i == j else 1.0)
            for m in range(j):
                total -= lower[i, m] * lower[j, m]
            if i > j:
                lower[i, j] = total / lower[j, j]
            else:
                lower[i, i] = np.sqrt(total) if total > 1e-15 * gram[i, i] else math.inf
        total = gradient[i]
        for m in range(i):
            total -= lower[i, m] * step[m]
        step[i] = total / lower[i, i]
    for i in range(k - 1, -1, -1):
        total = step[i]
        for m in range(i + 1, k):
            total -= lower[m, i] * step[m]
        step[i] = total / lower[i, i]


@kernel
def minimize(
    code: Code,
    r: Floats,
    slots: Ints,
    theta: Floats,
    out: int,
    y: Floats,
    w: Floats,
    iterations: int,
    tolerance: float,
) -> tuple[float, int]:
    """Move `theta`, the values of the registers `slots`, to minimise sum((w * (y - r[out]))^2).

    Stops when a step gains less than the share `tolerance`. Returns that sum, infinite if the start
    is undefined, and the evaluations used. The registers may be left at a rejected step.
    """
    k, n = len(slots), len(y)
    residual = np.empty(n)
    loss = _residuals(code, r, slots, theta, out, y, w, residual)
    if k == 0 or loss == math.inf:
        return loss, 1
    # Only the instructions that depend on a constant need running again.
    active = np.zeros(r.shape[0], np.int64)
    for j in range(k):
        active[slots[j]] = 1
    moving, count = np.empty_like(code), 0
    for row in range(code.shape[0]):
        if active[code[row, 2]] or active[code[row, 3]] or active[code[row, 4]]:
            active[code[row, 1]] = 1
            for column in range(5):
                moving[count, column] = code[row, column]
            count += 1
    moving = moving[:count]
    d, gram, lower = np.empty((r.shape[0], n)), np.empty((k, k)), np.empty((k, k))
    gradient, step, trial = np.empty(k), np.empty(k), np.empty(k)
    damping, used, undamped = 1e-4, 1, False
    for _ in range(iterations):
        reverse(moving, r, d, active, out, w)
        for i in range(k):
            gradient[i] = dot(d[slots[i]], residual)
            for j in range(i + 1):
                gram[i, j] = dot(d[slots[i]], d[slots[j]])
        used += 1
        after = math.inf
        for _attempt in range(7):
            _solve(gram, damping, gradient, lower, step)
            for j in range(k):
                trial[j] = theta[j] + step[j]
            after = _residuals(moving, r, slots, trial, out, y, w, residual)
            used += 1
            if after < loss or dot(step, gradient) < 1e-3 * tolerance * loss:
                break
            damping = max(damping * 20, 1e-9)
        if not after < loss:
            break
        for j in range(k):
            theta[j] = trial[j]
        stalled = loss - after < tolerance * loss
        loss, damping = after, damping / 20
        if stalled and undamped:
            break
        if stalled:
            # In a narrow valley the damping itself is what stalls the descent.
            damping, undamped = damping * 1e-5, True
    return loss, used
