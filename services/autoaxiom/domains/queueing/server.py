"""A first-come, first-served station whose speed a law sets at every tick.

It stores no queue. One cursor follows the arrivals, and a second follows the same stream at the
server, so each wait is the gap between a customer's two times.
"""

from __future__ import annotations

import numpy as np

from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.customers import Customers, customers, draw
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.stepping import Machine, tick


def mean_waits(loop: Loop, *, arrivals: str, speed: str, used: str | None = None) -> Floats:
    """Run the station, supplying `Q_len`, `busy` and, under the name `used`, its busy share of the last tick.

    Whoever still waits at the end counts with the wait so far.
    """
    rows = (
        loop.row(speed),
        loop.sensor("Q_len"),
        loop.sensor("busy"),
        -1 if used is None else loop.sensor(used),
    )
    return _run(loop.machine, loop.steps, customers(loop, arrivals), *rows)


@kernel
def _run(
    machine: Machine, steps: int, stream: Customers, speed: int, queue: int, busy: int, used: int
) -> Floats:
    r, live, dt = machine.registers, machine.live, machine.dt
    gap, keys, rows, drawn = stream
    lanes = len(live)
    arrived, started = np.zeros(lanes, np.int64), np.zeros(lanes, np.int64)
    # When the next customer to arrive does so, and when the next one to be served did, or will.
    coming, head = np.zeros(lanes), np.zeros(lanes)
    work, waited, shares = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    speeds, waiting, serving = r[speed], r[queue], r[busy]
    eventful = np.zeros(lanes + 1, np.uint64)
    for i in range(lanes):
        coming[i] = head[i] = gap * draw(drawn, rows[i], keys[i], 0)
        waiting[i] = serving[i] = 0.0

    for step in range(steps):
        if used >= 0:
            for i in range(lanes):
                r[used, i], shares[i] = shares[i], serving[i]
        if not tick(machine, step):
            break
        begin, end = step * dt, (step + 1) * dt
        # In most lanes nobody comes or goes. Setting those aside without a branch spares mispredictions.
        count = 0
        for i in range(lanes):
            left = work[i] - max(speeds[i], 0.0) * dt * serving[i]
            event = (coming[i] < end) | (left < 0)
            work[i] = work[i] if event else left
            eventful[count] = i
            count += event & live[i]
        for lane in eventful[:count]:
            row, key, rate = rows[lane], keys[lane], max(speeds[lane], 0.0)
            last, time = arrived[lane], coming[lane]
            while time < end:
                last += 1
                time += gap * draw(drawn, row, key, 2 * last)
            arrived[lane], coming[lane] = last, time

            pace, first, came, wait, idle = 1 / rate, started[lane], head[lane], 0.0, 0.0
            free = begin + work[lane] * pace if work[lane] > 0 else begin
            since, left = begin, work[lane]
            while free < end and first < last:
                since = max(free, came)
                wait += since - came
                idle += since - free
                left = draw(drawn, row, key, 2 * first + 1)
                free = since + left * pace
                first += 1
                came += gap * draw(drawn, row, key, 2 * first)
            started[lane], head[lane] = first, came
            waited[lane] += wait
            work[lane] = max(left - (end - since) * rate, 1e-300) if free >= end else 0.0
            waiting[lane], serving[lane] = last - first, free >= end
            shares[lane] = max(min(free, end) - begin - idle, 0.0) / dt

    for i in range(lanes):
        for customer in range(started[i], arrived[i]):
            waited[i] += steps * dt - head[i]
            head[i] += gap * draw(drawn, rows[i], keys[i], 2 * customer + 2)
        waited[i] /= max(arrived[i], 1)
    return waited
