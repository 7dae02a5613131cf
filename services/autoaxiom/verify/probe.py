"""Looking for counter-examples with the evaluator itself, so that each one found replays."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.language.domain import TOLERANCE, UNBOUNDED
from autoaxiom.language.ir import Expr, call
from autoaxiom.runtime.machine import Floats, execute
from autoaxiom.runtime.tape import Tape
from autoaxiom.verify.arithmetic import SMALLEST
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.logic import OPPOSITE, ascending, negation
from autoaxiom.verify.obligations import Obligation

Point = dict[str, float]
LANES = 192
_TINY = (SMALLEST, -SMALLEST, 1e-200, -1e-200)


class Witness(NamedTuple):
    """A point where an obligation fails. For a pole that no double hits, also a point across it."""

    point: Point
    across: Point | None = None
    pole: Expr | None = None


def finite(values: Input) -> Input:
    """A draw's infinite support, as far as doubles are asked to follow it."""
    low = values.low if values.low > -np.inf else min(-UNBOUNDED, 2 * values.high)
    return Input(low, values.high if values.high < np.inf else max(UNBOUNDED, 2 * low), values.integer)


@lru_cache(maxsize=4096)
def _column(name: str, values: Input) -> Floats:
    """Corners first, which make the plainest counter-examples; then every scale of the range."""
    low, high, integer = finite(values)
    random, n = np.random.default_rng(zlib.crc32(name.encode())), LANES // 6
    zero = min(max(0.0, low), high)
    near = zero + random.choice([-1, 1], 2 * n) * 10 ** random.uniform(-2, 4, 2 * n)
    spread = low / 2 + high / 2 + (high / 2 - low / 2) * random.uniform(-1, 1, 4 * n)
    near = np.where((low <= near) & (near <= high), near, spread[2 * n :])
    corners = [zero, high, low, *random.choice([low, high], n - 3), *random.choice([low, high, zero, 1], n)]
    column = np.concatenate([corners, np.round(near[:n]), near[n:], spread[: 2 * n]])
    # What guards against zero alone still lets these overflow or underflow.
    # Each input gets them beside the others' ordinary values, and then all get them together.
    lanes = [*random.choice(np.arange(4 * n, LANES - 8), 8, replace=False), *range(-8, 0)]
    column[lanes] = [*_TINY, *_TINY, *random.permutation(_TINY * 2)]
    if np.isinf(values[:2]).any():
        # A modest draw is a better example than a vast one, so those come last.
        column[:n], column[-n:] = np.round(near[:n]), column[:n].copy()
    clipped: Floats = np.clip(np.round(column) if integer else column, low, high)
    return clipped


def lenient(condition: Expr) -> Expr:
    """The condition as it is checked at run time, with the tolerance in its favour."""
    if condition.op in ("and", "or"):
        return call(condition.op, *map(lenient, condition.args))
    if condition.op == "not" and (pushed := negation(condition.args[0])).op != "not":
        return lenient(pushed)
    if condition.op not in OPPOSITE:
        return condition
    small, large = ascending(condition)
    slack = call("max", call("abs", large), 1) * TOLERANCE
    if condition.op == "!=":
        return call("or", condition, call("==", small, large))
    excess = small * 0.5 - large * 0.5
    return call("<=", call("abs", excess) if condition.op == "==" else excess, slack * 0.5)


class Probe:
    """Evaluates one obligation at many points. A row of `points` is an input, and a column a point."""

    def __init__(self, obligation: Obligation, inputs: Mapping[str, Input]) -> None:
        self.obligation = obligation
        tape = self._tape = Tape()
        for root in obligation.roots:
            tape.emit(root)
        self.nodes = list(tape.register_of)
        self.inputs = {node.name: inputs[node.name] for node in self.nodes if node.op == "sym"}
        self._rows = [tape.register_of[node] for node in self.nodes if node.op == "sym"]
        self._lenient = None if obligation.kind == "defined" else tape.emit(lenient(obligation.claim))
        self._code = tape.cut()
        self._registers = np.empty((0, 0))

    def samples(self) -> Floats:
        return np.array([_column(*item) for item in self.inputs.items()]).reshape(-1, LANES)

    def run(self, points: Floats) -> None:
        self._registers = self._tape.registers(points.shape[1])
        self._registers[self._rows] = points
        execute(self._code, self._registers, points.shape[1])

    def __getitem__(self, node: Expr) -> Floats:
        values: Floats = self._registers[self._tape.register_of[node]]
        return values

    def point(self, column: Floats) -> Point:
        return dict(zip(self.inputs, (column + 0.0).tolist(), strict=True))

    def admitted(self) -> NDArray[np.bool_]:
        """The points of the last run at which the obligation's hypothesis holds."""
        given = self.obligation.given
        return np.full(self._registers.shape[1], True) if given is None else np.equal(self[given], 1)

    def failure(self, points: Floats, *, strict: bool = False) -> Witness | None:
        """The first point with a fault or a violation: one beyond the tolerance, unless `strict`."""
        self.run(points)
        claim = self[self.obligation.claim]
        failed = np.isnan(claim)
        if self._lenient is not None:
            failed |= (claim == 0) & (strict | (self._registers[self._lenient] == 0))
        failed &= self.admitted()
        return Witness(self.point(points[:, failed.argmax()])) if failed.any() else None

    def near(self, point: Mapping[str, float]) -> Floats:
        """The point, then points around it at every distance down to one rounding."""
        ranges = np.array([finite(values) for values in self.inputs.values()]).reshape(-1, 3)
        centre = np.array([point.get(name, 0.0) for name in self.inputs]).reshape(-1, 1)
        jitter = np.random.default_rng(0).uniform(-1, 1, (len(centre), LANES))
        jitter *= np.r_[0, np.geomspace(1e-16, 1e-2, LANES - 1)]
        with np.errstate(over="ignore"):
            points = centre + jitter * np.where(centre == 0, 1, centre)
        unbounded = np.isinf([values[:2] for values in self.inputs.values()]).reshape(-1, 2)
        ends = np.where(unbounded, [-1e300, 1e300], ranges[:, :2])
        points = np.where(ranges[:, 2:] > 0, np.round(points), points)
        clipped: Floats = np.clip(points, ends[:, :1], ends[:, 1:])
        return clipped
