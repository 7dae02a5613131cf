"""Guessing a box that the states stay in, by running the loop on intervals until the box stops growing."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from math import inf

from autoaxiom.language.domain import UNBOUNDED
from autoaxiom.language.ir import Expr, call, sym
from autoaxiom.verify.arithmetic import REALS, Interval
from autoaxiom.verify.closed_loop import declared
from autoaxiom.verify.exact.quadratics import Expansion, alternatives
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt.terms import loosened

# An end that has moved this often jumps: to zero or to the declared range if that is further, or else away.
_PATIENCE = 2
# Enough for a delay line of about this length to fill.
_MOST_ROUNDS, _SHRINKS = 40, 3
_DIGITS = 4
# What floats may be off by, which should not count as growth.
_NOISE = 1e-12


def box_conditions(proof: Induction, states: Sequence[str]) -> list[Expr]:
    """Bounds on these states, which should be closed under `Dynamics.cone`."""
    dynamics, loop, expand = proof.dynamics, proof.dynamics.loop, Expansion(1)
    firsts = {name: loop.start.inline(sym(name)) for name in states}
    updates = {name: dynamics.update(name) for name in states}
    ranges = {name: declared(dynamics.flat.symbols[name]) for name in states} | loop.inputs | proof.ranges()
    known = {name: values[:2] for name, values in ranges.items()}
    scope = Scope(known, REALS)
    starts = {name: scope.enclose(first)[:2] for name, first in firsts.items()}
    moves = Counter[tuple[str, int]]()

    def grown(name: str, ends: Interval, image: Interval) -> Interval:
        moved = list(ends)
        for side, sign in enumerate((-1, 1)):
            if sign * (image[side] - ends[side]) > _NOISE * abs(image[side]) or math.isinf(image[side]):
                moves[name, side] += 1
                stops = [0.0, *(dynamics.flat.symbols[name].bounds or ()), sign * inf]
                further = min(sign * stop for stop in stops if sign * stop >= sign * image[side])
                moved[side] = image[side] if moves[name, side] <= _PATIENCE else sign * further
        return moved[0], moved[1]

    def shrunk(name: str, ends: Interval, image: Interval) -> Interval:
        low, high = min(starts[name][0], image[0]), max(starts[name][1], image[1])
        return max(ends[0], low), min(ends[1], high)

    box = {name: _outwards(start) for name, start in starts.items()}
    # A jump overshoots, so the box is then shrunk to what a step from it can reach.
    for change, rounds in ((grown, _MOST_ROUNDS), (shrunk, _SHRINKS)):
        for _ in range(rounds):
            scope, before = Scope({**known, **box}, REALS), dict(box)
            for name, update in updates.items():
                low, high = _outwards(change(name, box[name], _image(name, update, scope, expand)))
                box[name] = max(low, known[name][0]), min(high, known[name][1])
            if box == before:
                break
    return [
        call(op, sym(name), end)
        for name in states
        for op, end, limit in zip((">=", "<="), box[name], known[name], strict=True)
        if abs(end) <= UNBOUNDED and end != limit
    ]


def _image(name: str, update: Expr, scope: Scope, expand: Expansion) -> Interval:
    """Where an update can go. For one that forgets, as a filter does, where it can go in the end."""
    low, high, _ = scope.enclose(update)
    spans = []
    for side in alternatives(update):
        terms = dict(expand(side))
        kept = float(terms.pop((sym(name),))) if 0 < terms.get((sym(name),), 0) < 1 else 0.0
        ends = [
            sorted(float(c) * end for end in scope.enclose(term[0])[:2]) if term else [float(c)] * 2
            for term, c in terms.items()
        ]
        spans.append(([sum(end[index] for end in ends) / (1 - kept) for index in (0, 1)], kept))
    least, most = min(span[0] for span, _ in spans), max(span[1] for span, _ in spans)
    if any(kept for _, kept in spans) and update.op not in ("min", "max"):
        return least, most
    return max(low, least), min(high, most)


def _outwards(span: Interval) -> Interval:
    """With few digits. An end that is all but a short number is taken to be that number."""
    low, high = (float(f"{end:.12g}") for end in span)
    short = (
        loosened(end, up=up, digits=_DIGITS) if math.isfinite(end) else None
        for end, up in ((low, False), (high, True))
    )
    least, most = short
    return -inf if least is None else float(least), inf if most is None else float(most)
