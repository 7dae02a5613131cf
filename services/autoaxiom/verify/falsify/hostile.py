"""Choices that are hard on a loop: corners of the start, and draws that sit at their ends."""

from __future__ import annotations

from functools import partial

import numpy as np

from autoaxiom.caching import Cache
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.falsify.runs import Choices, Noise

# How many standard deviations out a wild draw goes, from plausible to merely possible.
_WILD_SCALES = (3, 4, 6, 10, 30, 1e3, 1e6, 1e10)
# One lane in this many takes values from inside the ranges.
_ORDINARY = 8

_kept: Cache[Choices] = Cache(32 * 2**20)


def hostile(
    at_start: tuple[Noise, ...], each_step: tuple[Noise, ...], steps: int, lanes: int, *, wild: bool = False
) -> Choices:
    """The same for the same arguments. An unbounded draw is sampled, unless it is `wild`."""
    arguments = at_start, each_step, steps, lanes, wild
    return _kept.get(arguments, partial(_drawn, *arguments), lambda _: 8 * steps * len(each_step) * lanes)


def _drawn(
    at_start: tuple[Noise, ...], each_step: tuple[Noise, ...], steps: int, lanes: int, wild: bool
) -> Choices:
    random = np.random.default_rng(lanes)
    start = random.integers(0, 2, (1, len(at_start), lanes)).astype(float)
    shares = _switching(random, steps, len(each_step), lanes)
    for values in (start, shares):
        inside = values[:, :, _ORDINARY - 1 :: _ORDINARY]
        inside[:] = random.random(inside.shape)
    shares[:, :, : min(lanes, 2)] = np.arange(min(lanes, 2))
    for values, kinds in ((start, at_start), (shares, each_step)):
        for row, kind in enumerate(kinds):
            if kind != "share" and wild:
                values[:, row] = (2 * values[:, row] - (kind == "normal") * 1) * np.resize(
                    _WILD_SCALES, lanes
                )
            elif kind != "share":
                sample = random.standard_normal if kind == "normal" else random.standard_exponential
                values[:, row] = sample((len(values), lanes))
    return Choices(start[0], shares)


def _switching(random: np.random.Generator, steps: int, count: int, lanes: int) -> Floats:
    """Zeros and ones. A lane holds still, or switches at random or with a period, on any scale of time."""
    periods = np.exp(random.uniform(np.log(2), np.log(2 * steps + 2), (1, 1, lanes)))
    # A short period is also taken whole, since a loop that rings answers to nothing near it.
    whole = periods[0, 0, _ORDINARY // 2 - 1 :: _ORDINARY]
    whole[:] = 2 + np.arange(len(whole)) // 2
    time, phases = np.arange(steps)[:, None, None], random.random((1, count, lanes))
    duties = np.where(random.random(lanes) < 0.5, 0.5, random.random(lanes))
    duties[_ORDINARY // 2 - 1 :: _ORDINARY] = 0.5
    values = ((time / periods + phases) % 1 < duties).astype(float)
    values[:, :, 2::_ORDINARY] = phases[:, :, 2::_ORDINARY] < 0.5
    erratic = values[:, :, 1::3]
    flips = random.random(erratic.shape) < 1 / periods[:, :, 1::3]
    erratic[:] = (np.cumsum(flips, axis=0) + erratic[:1]) % 2
    return values


def variations(best: Choices, end: int, free: Choices, lanes: int, random: np.random.Generator) -> Choices:
    """Copies of one lane, each changed in one way before the step `end`. `free` marks what may change."""
    start, steps = (np.repeat(part, lanes, axis=-1) for part in best)
    starts, rows = np.flatnonzero(free.start), np.flatnonzero(free.steps)
    first = min(2 * len(starts), lanes // 4) if len(rows) else lanes
    if len(starts):
        chosen, at = random.choice(starts, first), np.arange(first)
        start[chosen, at] = np.where(at % 2, random.random(first), start[chosen, at] < 0.5)
    if len(rows):
        at = np.arange(first, lanes)
        last = end + 1 - _on_any_scale(random, end + 1, len(at))
        length = _on_any_scale(random, end + 1, len(at))
        time = np.arange(len(steps))[:, None]
        changed, row = (time <= last) & (time > last - length), random.choice(rows, len(at))
        # A stretch is either held at one end, or turned over step by step.
        other = np.where(at % 2, steps[last, row, at] < 0.5, steps[:, row, at] < 0.5)
        steps[:, row, at] = np.where(changed, other, steps[:, row, at])
    return Choices(start, steps)


def cuts(best: Choices, lanes: int, random: np.random.Generator) -> Choices:
    """Copies of one lane, each without a stretch of its steps. The last step's choices fill the end."""
    steps = len(best.steps)
    first = np.where(np.arange(lanes) % 2, random.integers(0, steps, lanes), 0)
    length = np.where(
        np.arange(lanes) % 4 < 2, _on_any_scale(random, steps, lanes), random.integers(0, steps, lanes)
    )
    time = np.arange(steps)[:, None]
    source = np.minimum(time + length * (time >= first), steps - 1)
    return Choices(np.repeat(best.start, lanes, axis=1), best.steps[source, :, 0].transpose(0, 2, 1))


def _on_any_scale(random: np.random.Generator, most: int, count: int) -> np.typing.NDArray[np.int64]:
    """Whole numbers from 1 to `most`, as often small as large."""
    return np.exp(random.uniform(0, np.log(most + 1), count)).astype(np.int64).clip(1, most)
