"""Poisson arrivals with exponential work, for event-driven plants.

Customer n comes `exponential(key, 2n) / rate` after the one before, with `exponential(key, 2n + 1)` of work.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate import cache
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.stepping import Table
from autoaxiom.simulate.streams import exponential, keys

MAX_CUSTOMERS = 1e8
# The customers of one seed whose draws are kept. Later ones are drawn on demand, so memory is bounded.
_KEPT = 10_000


class Customers(NamedTuple):
    mean_gap: float
    keys: Table  # [lane]
    rows: Table  # [lane]: its row of `drawn`
    drawn: Floats


def arrival_rate(loop: Loop, param: str) -> float:
    rate = loop.param(param)
    if not 0 < rate * loop.steps * loop.dt <= MAX_CUSTOMERS:
        raise InputError(
            f"the arrival rate {param} = {rate:g} must be positive, and bring at most {MAX_CUSTOMERS:,.0f} "
            "arrivals in a run"
        )
    return rate


def customers(loop: Loop, param: str) -> Customers:
    """The arrivals whose rate is `param`. Their draws are made once, and serve every law."""
    rate = arrival_rate(loop, param)
    expected = rate * loop.steps * loop.dt
    width = 2 * min(int(expected + 4 * expected**0.5) + 4, _KEPT)
    lanes = keys(loop.seeds.tolist(), param)
    distinct, rows = np.unique(lanes, return_inverse=True)
    drawn = cache.remembered((distinct.tobytes(), width), lambda: _exponentials(distinct, width))
    return Customers(1 / rate, lanes, rows, drawn)


@kernel
def draw(drawn: Floats, row: int, key: int, index: int) -> float:
    """`exponential(key, index)`, looked up if it was kept."""
    return drawn[np.uint64(row), np.uint64(index)] if index < drawn.shape[1] else exponential(key, index)


@kernel
def _exponentials(streams: Table, width: int) -> Floats:
    drawn = np.empty((len(streams), width))
    for row in range(len(streams)):
        for index in range(width):
            drawn[row, index] = exponential(streams[row], index)
    return drawn
