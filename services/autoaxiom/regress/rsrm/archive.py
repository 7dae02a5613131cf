"""Scoring candidates inside a form. Each different candidate is computed once, and known by its row."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from autoaxiom.regress.levenberg import minimize
from autoaxiom.regress.rsrm.tokens import CONSTANT, VARIABLE, Ints, Random, arity, copy, uniform
from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import ADD, Code, Floats

# The entries of Archive.counts.
STORED, SPENT, ALLOWED = 0, 1, 2
# The row that stands for a candidate which the budget left unscored.
UNSCORED = 0


class Frame(NamedTuple):
    """The tape around a candidate. With parity it has two sides, for x and for -x; otherwise one."""

    registers: Floats
    code: Code  # room for the candidate's instructions, then the form's from `form_at` on
    form_at: int
    variables: Ints  # [side, column]
    results: Ints  # [side]: where the form reads the candidate
    out: int
    zero: int
    scratch: int  # the first of the registers for the candidate's nodes
    slots: Ints  # the registers of the form's constants, then of the candidate's
    form_values: Floats
    y: Floats
    weights: Floats  # they make the root of the loss equal RMSE / std(y)
    start: tuple[bool, float, float]
    iterations: int


class Archive(NamedTuple):
    tokens: Ints  # [row, position]
    lengths: Ints
    errors: Floats
    values: Floats  # [row, constant]: the form's, then the candidate's
    table: Ints  # a hash table of rows
    counts: Ints
    stack: Ints


def new_archive(capacity: int, max_length: int, constants: int, evaluations: int) -> Archive:
    return Archive(
        np.empty((capacity + 1, max_length), np.int64),
        np.zeros(capacity + 1, np.int64),
        np.full(capacity + 1, np.inf),
        np.empty((capacity + 1, constants)),
        np.zeros(2 << capacity.bit_length(), np.int64),
        np.array([1, 0, evaluations], np.int64),
        np.empty(max_length, np.int64),
    )


@kernel
def draw_start(start: tuple[bool, float, float], random: Random) -> float:
    gaussian, centre, spread = start
    if gaussian:
        radius = math.sqrt(-2 * math.log(1 - uniform(random)))
        return centre + spread * radius * math.cos(2 * math.pi * uniform(random))
    return centre + spread * (2 * uniform(random) - 1)


@kernel
def _assemble(frame: Frame, tokens: Ints, length: int, constants: int, stack: Ints) -> Code:
    """Write the candidate's instructions so that they end where the form's begin."""
    steps = 0
    for index in range(length):
        steps += tokens[index] < CONSTANT
    first = row = frame.form_at - len(frame.results) * max(steps, 1)
    code = frame.code
    for side in range(len(frame.results)):
        top, slot = 0, constants
        for index in range(length - 1, -1, -1):
            token = tokens[index]
            if token >= VARIABLE:
                register = frame.variables[side, token - VARIABLE]
            elif token == CONSTANT:
                slot -= 1
                register = frame.slots[slot]
            else:
                register = frame.scratch + row if index else frame.results[side]
                code[row, 0], code[row, 1], code[row, 2] = token, register, stack[top - 1]
                top -= arity(token)
                code[row, 3] = stack[top]
                row += 1
            stack[top] = register
            top += 1
        if steps == 0:
            code[row, 0], code[row, 1], code[row, 2], code[row, 3] = (
                ADD,
                frame.results[side],
                stack[0],
                frame.zero,
            )
            row += 1
    return code[first:]


@kernel
def score(frame: Frame, archive: Archive, random: Random, tokens: Ints, length: int) -> int:
    """The candidate's row, with its constants fitted. Its error is infinite if it is undefined anywhere."""
    key, constants = 0, len(frame.form_values)
    for index in range(length):
        key = (key * 1_000_003 + tokens[index] + 1) & 0xFF_FFFF_FFFF
        constants += tokens[index] == CONSTANT
    mask = len(archive.table) - 1
    place = (key ^ (key >> 17)) & mask
    while archive.table[place]:
        row = archive.table[place]
        same = archive.lengths[row] == length
        for index in range(length):
            same = same and archive.tokens[row, index] == tokens[index]
        if same:
            return int(row)
        place = (place + 1) & mask
    row, left = archive.counts[STORED], archive.counts[ALLOWED] - archive.counts[SPENT]
    if left <= 0:
        return UNSCORED
    archive.table[place] = row
    archive.lengths[row] = copy(tokens, 0, length, archive.tokens[row], 0)
    values = archive.values[row][:constants]
    for index in range(constants):
        in_form = index < len(frame.form_values)
        values[index] = frame.form_values[index] if in_form else draw_start(frame.start, random)
    code = _assemble(frame, tokens, length, constants, archive.stack)
    iterations = min(frame.iterations, (left - 1) // 8)  # one takes at most eight evaluations
    loss, used = minimize(
        code, frame.registers, frame.slots[:constants], values, frame.out, frame.y, frame.weights,
        iterations, 1e-3,
    )  # fmt: skip
    archive.errors[row] = math.sqrt(loss)
    archive.counts[STORED] += 1
    archive.counts[SPENT] += used
    return int(row)
