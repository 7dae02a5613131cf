"""The emergency room, compiled.

Each class is served in order of arrival, and minor patients get the doctors that critical ones leave.
So only the first two of a class can have been started, and the rest of a queue is just a count.
"""

from __future__ import annotations

import math

import numpy as np

from autoaxiom.domains.triage.scores import SENSORS, scores, service_rate
from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.customers import Customers, customers, draw
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.stepping import Machine, Table, tick

STEP_SECONDS = 2e-7


def simulate(loop: Loop) -> dict[str, Floats]:
    rows = np.array([loop.row("priority"), *map(loop.sensor, SENSORS)])
    critical, minor = customers(loop, "lambda_c"), customers(loop, "lambda_m")
    return scores(
        _run(loop.machine, loop.steps, rows, critical, minor, service_rate(loop), loop.param("tau_crit"))
    )


@kernel
def _run(
    machine: Machine, steps: int, rows: Table, critical: Customers, minor: Customers, mu: float, tau: float
) -> Floats:
    r, live, dt = machine.registers, machine.live, machine.dt
    c_gap, c_keys, c_rows, c_drawn = critical
    m_gap, m_keys, m_rows, m_drawn = minor
    lanes = len(live)
    counts = np.zeros((6, lanes))
    # For each lane and class: how many have arrived and how many left; when the next arrives, and the
    # work left of the first two in line (who may be yet to come). Last, the critical patient next to be seen.
    tally, clock = np.zeros((lanes, 5), np.int64), np.zeros((lanes, 7))
    for i in range(lanes):
        for at, index in enumerate((0, 1, 3)):
            clock[i, at] = draw(c_drawn, c_rows[i], c_keys[i], index) * (1.0 if at else c_gap)
            clock[i, 3 + at] = draw(m_drawn, m_rows[i], m_keys[i], index) * (1.0 if at else m_gap)
        clock[i, 6] = clock[i, 0]
        for sensor in rows[1:]:
            r[sensor, i] = 0.0

    for step in range(steps):
        if not tick(machine, step):
            break
        end = (step + 1) * dt
        for i in range(np.uint64(lanes)):
            if not live[i]:
                continue
            c_row, c_key, m_row, m_key = c_rows[i], c_keys[i], m_rows[i], m_keys[i]
            c_in, c_out, m_in, m_out, seen = tally[i, 0], tally[i, 1], tally[i, 2], tally[i, 3], tally[i, 4]
            c_next, c_first, c_second = clock[i, 0], clock[i, 1], clock[i, 2]
            m_next, m_first, m_second, came = clock[i, 3], clock[i, 4], clock[i, 5], clock[i, 6]
            # Bounded, so that neither it nor its inverse is infinite.
            rate = min(max(mu * r[rows[0], i], 1e-300), 1e300)
            c_pace, m_pace, now, c_waits, m_waits = 1 / mu, 1 / rate, step * dt, 0.0, 0.0
            while True:
                c_served = min(c_in - c_out, 2)
                m_served = min(m_in - m_out, 2 - c_served)
                if seen < c_out + c_served:
                    seen += 1
                    counts[5, i] += now - came <= tau
                    came += c_gap * draw(c_drawn, c_row, c_key, 2 * seen)
                c_one = c_first * c_pace if c_served > 0 else math.inf
                c_two = c_second * c_pace if c_served > 1 else math.inf
                m_one = m_first * m_pace if m_served > 0 else math.inf
                m_two = m_second * m_pace if m_served > 1 else math.inf
                c_done, m_done, outside = min(c_one, c_two), min(m_one, m_two), min(c_next, m_next, end)
                span = min(c_done, m_done, outside - now)
                c_waits += span * (c_in - c_out - c_served)
                m_waits += span * (m_in - m_out - m_served)
                c_first -= span * mu * (c_served > 0)
                c_second -= span * mu * (c_served > 1)
                m_first -= span * rate * (m_served > 0)
                m_second -= span * rate * (m_served > 1)
                if span == m_done:
                    now, m_out = now + span, m_out + 1
                    m_first = m_second if m_one <= m_two else m_first
                    m_second = draw(m_drawn, m_row, m_key, 2 * m_out + 3)
                elif span == c_done:
                    now, c_out = now + span, c_out + 1
                    c_first = c_second if c_one <= c_two else c_first
                    c_second = draw(c_drawn, c_row, c_key, 2 * c_out + 3)
                elif outside == m_next:
                    now, m_in = outside, m_in + 1
                    m_next += m_gap * draw(m_drawn, m_row, m_key, 2 * m_in)
                elif outside == c_next:
                    now, c_in = outside, c_in + 1
                    c_next += c_gap * draw(c_drawn, c_row, c_key, 2 * c_in)
                else:
                    break
            tally[i, 0], tally[i, 1], tally[i, 2], tally[i, 3], tally[i, 4] = c_in, c_out, m_in, m_out, seen
            clock[i, 0], clock[i, 1], clock[i, 2] = c_next, c_first, c_second
            clock[i, 3], clock[i, 4], clock[i, 5], clock[i, 6] = m_next, m_first, m_second, came
            counts[0, i], counts[1, i], counts[4, i] = c_in, m_in, seen
            counts[2, i] += c_waits
            counts[3, i] += m_waits
            r[rows[1], i], r[rows[2], i] = c_in - c_out - c_served, m_in - m_out - m_served
            r[rows[3], i], r[rows[4], i] = counts[2, i] / max(c_in, 1), counts[3, i] / max(m_in, 1)
    return counts
