"""The stopping distance, in closed form, of a line that a control reaches through two integrators.

Under full braking, `room` to the line shrinks by `speed` at each step, and `speed` by `brake`. So the
room must be at least about speed^2 / (2 * brake). One square root says what dozens of facets would.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.arithmetic import Interval
from autoaxiom.verify.invariants.linear import Forms
from autoaxiom.verify.invariants.samples import short, weighted

# Enough to give back the short decimals that a file's own numbers multiply to.
_DIGITS = 11
_ZERO = 1e-12
# Where a number is no short decimal, the guard keeps this share of the control's range in hand.
_IN_HAND = 1e-6


class Braking(NamedTuple):
    invariant: list[Expr]
    lower: list[Expr]
    upper: list[Expr]


def brakes(
    states: Sequence[str], steps: list[Forms], lines: list[Forms], span: Interval
) -> Iterator[Braking]:
    """For a plant that may overshoot its stop by the last step, and then for one that stops exactly."""
    gains, rest = lines[0].at_worst(np.eye(len(lines[0].offsets)))
    for exact in (False, True) if len(steps) == 1 and not gains[:, -1].any() else ():
        rooms = -np.column_stack([gains[:, :-1], rest])
        found = [braking for room in rooms if (braking := _brake(states, steps[0], room, span, exact=exact))]
        # Limits from both sides could meet, which only a polytope takes into account.
        if len(found) == len(rooms) and len({bool(braking.upper) for braking in found}) == 1:
            yield Braking(*([part for braking in found for part in braking[field]] for field in range(3)))


def _brake(
    states: Sequence[str], step: Forms, room: Floats, span: Interval, *, exact: bool
) -> Braking | None:
    """`room` and `speed` are weights on the states, and then a constant."""
    gains, rest = step.at_worst(-room[:-1])
    drift, direct = gains[:-1] + room[:-1], gains[-1]
    gains, push = step.at_worst(drift)
    scale, grip = np.abs(drift).max(), gains[-1]
    if scale < _ZERO or abs(grip) < _ZERO or np.abs(gains[:-1] - drift).max() > _ZERO or direct * grip < 0:
        return None
    backup = span[0] if grip > 0 else span[1]
    brake, lag, one = -(grip * backup + push), direct / grip, np.eye(len(room))[-1]
    if brake <= 0:
        return None
    speed = np.append(drift, rest + direct * backup)

    def written(weights: Floats) -> Expr:
        return weighted(
            states,
            weights[:-1] * (np.abs(weights[:-1]) > _ZERO),
            _DIGITS,
            weights[-1] * (abs(weights[-1]) > _ZERO),
        )

    stopping, left = (speed + brake / 2 * one, room) if exact else (speed - brake / 2 * one, room - speed)
    invariant = call(
        "<=", call("max", written(stopping / scale), 0) ** 2, written(2 * brake * left / scale**2)
    )
    # Such a plant does not roll back in its last step, as the linear model would.
    room = room - exact * brake / 2 * one
    # The greatest control that leaves room to stop from the next state: a quadratic's root.
    square = 2 * brake * (room - speed + lag * (speed - brake / 2 * one)) + (brake * lag) ** 2 * one
    square, offset = square / grip**2, backup * one + ((0.5 - lag) * brake * one - speed) / grip
    if any(short(x, _DIGITS) != short(x, _DIGITS - 3) for x in (*square, *offset)):
        offset -= np.sign(grip) * _IN_HAND * (span[1] - span[0]) * one
    root = call("sqrt", call("max", written(square), const(0)))
    limits = [call("-", root, written(-offset)) if grip > 0 else call("-", written(offset), root)]
    if lag:
        limits.append(written(backup * one + (room - speed) / direct))
    return Braking([invariant], limits * bool(grip < 0), limits * bool(grip > 0))
