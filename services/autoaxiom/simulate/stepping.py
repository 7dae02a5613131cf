"""One step of a closed loop, for all lanes: the kernel that every plant calls."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from autoaxiom.runtime.jit import borrowing_kernel
from autoaxiom.runtime.machine import Code, Floats, execute
from autoaxiom.simulate.streams import bits, exponential, normal, poisson, uniform

Table = NDArray[np.int64]

TIME = 0  # the register of `t`
# The instructions that `execute` lacks. Their rows hold: opcode, target, argument, stream, unused.
UNIFORM, NORMAL, EXPONENTIAL, POISSON, SERIES = range(-1, -6, -1)
# A stretch of instructions that `fusion` has compiled. Its row holds the stretch's number as the target.
FUSED = -6
# Fused code knows the length of a register. The cache line to spare keeps registers out of each other's sets.
FUSED_LANES = 1024
FUSED_ROW = FUSED_LANES + 8
SUM, LAST, PEAK = range(3)


class Machine(NamedTuple):
    """A program and its lanes' state. A plant touches only `registers` and `live`."""

    registers: Floats  # [register, lane]
    live: NDArray[np.bool_]  # [lane]
    seeds: Table  # [lane]
    dt: float
    code: Code
    streams: Table  # the keys of the draws' names
    series: Floats  # every recorded series, end to end
    world: Floats  # [step, column, seed]: what no law can change, worked out beforehand
    feeds: Table  # rows of (column of the world, register)
    checks: Table  # the registers that must stay in bounds
    bounds: Floats  # [check, (low, high)]
    first_only: int  # this many checks, at the front, are of values that are set only once
    breaches: Floats  # [(check, step, value), lane]; the check is -1 while there is none
    tallies: Table  # rows of (SUM, LAST or PEAK, register)
    totals: Floats  # [tally, lane]
    recorded: Table  # the registers that `record` keeps
    record: Floats  # [sampled step, recorded register, lane]
    stride: int
    moves: Table  # rows of (register of a next value, register of its state)
    endings: Table  # the registers of the conditions that end a run
    fused: int = 0  # the address of the fused code, which also feeds the registers and keeps the tallies


@borrowing_kernel
def tick(machine: Machine, step: int) -> bool:
    """Evaluate the rules and the law, check, record, and apply every `next`. False once no lane is live.

    The controls stay in their registers afterwards.
    """
    r, live, code = machine.registers, machine.live, machine.code
    # Unsigned indices spare Numba's check for negative ones, which would stop vectorisation.
    lanes = np.uint64(len(live))
    if not machine.fused:
        _feed(machine, step)
    if step == 0:
        _check(machine, 0, machine.first_only, step)

    start, alarm = 0, True
    for row in range(len(code) + 1):
        if row == len(code) or code[row, 0] < 0:
            if start < row:
                execute(code[start:row], r, len(live))
            if row < len(code) and code[row, 0] == FUSED:
                alarm = _run_fused(machine, code[row, 1], step)
            elif row < len(code):
                _draw(code, row, r, machine.seeds, machine.streams, machine.series, step)
            start = row + 1

    if alarm:
        _check(machine, machine.first_only, len(machine.checks), step)

    tallies, totals = machine.tallies, machine.totals
    for row in range(0 if machine.fused else len(tallies)):
        kind, source, target = tallies[row, 0], np.uint64(tallies[row, 1]), np.uint64(row)
        if kind == SUM:
            for i in range(lanes):
                total, x = totals[target, i], r[source, i]
                totals[target, i] = total + (x if live[i] else 0.0)
        else:
            for i in range(lanes):
                total, x = totals[target, i], r[source, i]
                updated = x if kind == LAST else max(total, x)
                totals[target, i] = updated if live[i] else total

    recorded, record = machine.recorded, machine.record
    if len(recorded) and step % machine.stride == 0:
        sample = np.uint64(step // machine.stride)
        for row in range(len(recorded)):
            source, target = np.uint64(recorded[row]), np.uint64(row)
            for i in range(lanes):
                record[sample, target, i] = r[source, i] if live[i] else math.nan

    moves = machine.moves
    for row in range(len(moves)):
        source, target = np.uint64(moves[row, 0]), np.uint64(moves[row, 1])
        for i in range(lanes):
            r[target, i] = r[source, i]

    for source in machine.endings:
        for i in range(lanes):
            live[i] &= r[source, i] != 1

    for i in range(lanes):  # noqa: SIM110 (Numba has no generator expressions)
        if live[i]:
            return True
    return False


@borrowing_kernel
def set_up(code: Code, r: Floats, seeds: Table, streams: Table) -> None:
    """Work out what holds at the start of each lane's run, which reads no series."""
    for i in range(len(seeds)):
        r[TIME, i] = 0.0
    for row in range(len(code)):
        if code[row, 0] < 0:
            _draw(code, row, r, seeds, streams, r[TIME], 0)
        else:
            execute(code[row : row + 1], r, len(seeds))


@borrowing_kernel
def run_steps(machine: Machine, steps: int) -> None:
    """The whole run of a domain whose file holds all of its dynamics."""
    for step in range(steps):
        if not tick(machine, step):
            break


@borrowing_kernel
def _feed(machine: Machine, step: int) -> None:
    r, world, feeds = machine.registers, machine.world, machine.feeds
    lanes, seeds, time = np.uint64(len(machine.live)), np.uint64(world.shape[2]), step * machine.dt
    for i in range(lanes):
        r[TIME, i] = time
    for row in range(len(feeds)):
        now, column, target = np.uint64(step), np.uint64(feeds[row, 0]), np.uint64(feeds[row, 1])
        for first in range(np.uint64(0), lanes, seeds):  # a sweep repeats its seeds
            for i in range(seeds):
                r[target, first + i] = world[now, column, i]


@borrowing_kernel
def _check(machine: Machine, first: int, last: int, step: int) -> None:
    r, live, bounds = machine.registers, machine.live, machine.bounds
    lanes = np.uint64(len(live))
    for row in range(first, last):
        source, low, high = np.uint64(machine.checks[row]), bounds[row, 0], bounds[row, 1]
        # A count vectorises at the width of a double, where a flag would be packed down to bytes.
        inside = np.int64(0)
        for i in range(lanes):
            inside += np.int64(((r[source, i] >= low) & (r[source, i] <= high)) | (not live[i]))
        if inside < len(live):
            _note_breaches(r[source], low, high, row, step, live, machine.breaches)


@intrinsic  # type: ignore[untyped-decorator]
def _call_fused(_: Any, address: Any, arguments: Any) -> Any:
    """Call machine code with whole numbers, which is also how an address is passed."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(given[0], ir.FunctionType(word, [word] * len(arguments)).as_pointer())
        return builder.call(function, [builder.extract_value(given[1], at) for at in range(len(arguments))])

    return types.int64(address, arguments), generate


@borrowing_kernel
def _run_fused(machine: Machine, part: int, step: int) -> bool:
    """Whether a check needs attention."""
    world = machine.world
    arguments = (
        np.int64(part),
        step,
        machine.registers.ctypes.data,
        len(machine.live),
        machine.live.ctypes.data,
        machine.breaches.ctypes.data,
        machine.totals.ctypes.data,
        np.int64(world.ctypes.data) + step * world.strides[0],
        world.shape[2],
    )
    return bool(_call_fused(machine.fused, arguments))


@borrowing_kernel
def _draw(code: Code, row: int, r: Floats, seeds: Table, streams: Table, series: Floats, step: int) -> None:
    op, target, argument, stream = code[row, 0], code[row, 1], code[row, 2], streams[code[row, 3]]
    for i in range(len(seeds)):
        key = bits(stream, seeds[i])
        if op == UNIFORM:
            r[target, i] = uniform(key, step)
        elif op == NORMAL:
            r[target, i] = normal(key, step)
        elif op == EXPONENTIAL:
            r[target, i] = exponential(key, step)
        elif op == POISSON:
            r[target, i] = poisson(key, step, r[argument, i])
        else:
            r[target, i] = series[int(r[argument, i]) + step]


@borrowing_kernel
def _note_breaches(
    values: Floats, low: float, high: float, check: int, step: int, live: NDArray[np.bool_], breaches: Floats
) -> None:
    """A lane keeps its first breach, unless a fault follows. A fault ends its run."""
    news = np.int64(0)
    for i in range(np.uint64(len(live))):
        x = values[i]
        news += np.int64(live[i] & (((breaches[0, i] < 0) & ((x < low) | (x > high))) | (x - x != 0)))
    if not news:
        return
    for i in range(len(live)):
        if live[i] and not low <= values[i] <= high:
            live[i] = math.isfinite(values[i])
            if breaches[0, i] < 0 or not live[i]:
                breaches[0, i], breaches[1, i], breaches[2, i] = check, step, values[i]
