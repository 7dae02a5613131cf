"""Every small formula without constants, from cheap to dear, less those equal on the data."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.library import Library, Terms, Z, applied, values_of
from autoaxiom.regress.search.sample import COMPUTED_TERMS

Ints = NDArray[np.int64]
ROWS = 32

_OP, _LEFT, _RIGHT, _DEPTH = _FIELDS = range(4)  # of how a formula was made
_BLURRED_BITS = 16  # formulas that differ only in these are equal but for rounding
_CONSTANT_SHARE = 1e-13  # of its size; a formula that varies less is a constant
_LARGEST_SQUARE = 1e200  # so that two formulas can still be multiplied
_BATCH_GROWTH = 4  # a batch waits until it is a quarter of what has been seen


class _Unary(NamedTuple):
    """`nesting` is how many transcendental functions may lie inside; None if it is not one itself."""

    shape: Expr
    cost: int
    nesting: int | None = None


_UNARY = (
    _Unary(Z**2, 2), _Unary(Z**3, 3), _Unary(Z + 1, 3), _Unary(const(1) - Z, 3), _Unary(const(1) / Z, 3),
    _Unary(call("sqrt", Z), 3), _Unary(call("abs", Z), 3), _Unary(call("exp", -Z), 4, 1),
    *(_Unary(call(op, Z), 3, 1) for op in ("exp", "log")),
    *(_Unary(call(op, Z), 3, 0) for op in ("sin", "cos")),
    *(_Unary(call(op, Z), 4, 0) for op in ("tan", "tanh", "asin", "atan", "sinh", "cosh")),
)  # fmt: skip
_BINARY = {"*": np.multiply, "/": np.divide, "+": np.add, "-": np.subtract, "^": np.power}
_COLUMN_COST, _BINARY_COST, _POWER_COST, _MOST_COST = 2, 1, 3, 30
_BLOCK, _MOST_WAITING = 2_000, 20_000


class Enumeration:
    """Works on the sample's first ROWS rows. `grow` goes on from where it stopped."""

    def __init__(self, library: Library) -> None:
        self.library, self.meter = library, library.sample.meter
        self.values = library.singles.values[:, :ROWS].copy()
        self.count = count = len(self.values)
        self._unary = [unary for unary in _UNARY if library.allows(unary.shape)]
        self._binary = [op for op in _BINARY if op in library.writer.operators]
        self._probe = np.random.default_rng(0).uniform(0.5, 1.5, self.values.shape[1])
        self._seen = np.sort(self._keys(self.values))
        # For each formula: its operator's index, its arguments, and its depth in transcendental functions.
        self._made = np.column_stack([np.full(count, -1), np.arange(count), np.zeros((count, 2), np.int64)])
        self._levels = {_COLUMN_COST: np.arange(count)}
        self._blocks = self._generate()

    def grow(self, count: int) -> Terms:
        values, made = self.values[: self.count], self._made[: self.count]
        room = max(count, self.count) + _BLOCK + _MOST_WAITING
        self.values, self._made = np.empty((room, values.shape[1])), np.empty((room, len(_FIELDS)), np.int64)
        self.values[: self.count], self._made[: self.count] = values, made
        while self.count < count and not self.meter.exhausted and (block := next(self._blocks, None)):
            self._keep(*block)
        return Terms(self.values[: self.count], self._expr)

    def _expr(self, index: int) -> Expr:
        op, a, b, _ = self._made[index].tolist()
        if op < 0:
            return self.library.singles.expr(a)
        if op < len(self._unary):
            return applied(self._unary[op].shape, self._expr(a))
        return call(self._binary[op - len(self._unary)], self._expr(a), self._expr(b))

    def _keys(self, values: Floats) -> Ints:
        """A projection, less its last bits."""
        return ((values @ self._probe).view(np.int64) + (1 << _BLURRED_BITS - 1)) >> _BLURRED_BITS

    def _keep(self, values: Floats, made: Ints) -> None:
        self.meter.spend(len(values) // COMPUTED_TERMS)
        keys, first = np.unique(self._keys(values), return_index=True)
        at = np.searchsorted(self._seen, keys)
        size = np.einsum("ij,ij->i", values, values)
        varies = size - values.sum(axis=1) ** 2 / values.shape[1] > _CONSTANT_SHARE * size
        fresh = (self._seen[at % len(self._seen)] != keys) & (varies & (size < _LARGEST_SQUARE))[first]
        self._seen = np.insert(self._seen, at[fresh], keys[fresh])
        kept = np.sort(first[fresh])
        start, self.count = self.count, self.count + len(kept)
        self.values[start : self.count] = values[kept]
        self._made[start : self.count] = made[kept]

    def _generate(self) -> Iterator[tuple[Floats, Ints]]:
        """Small batches are joined, since each costs a pass over all that has been seen."""
        for cost in range(_COLUMN_COST + 1, _MOST_COST):
            start, size = self.count, 0
            waiting: list[tuple[Floats, Ints]] = []
            for batch in chain(self._batches(cost), [None]):
                if batch:
                    waiting.append(batch)
                    size += len(batch[0])
                if waiting and (
                    batch is None or size >= max(_BLOCK, min(self.count // _BATCH_GROWTH, _MOST_WAITING))
                ):
                    values, made = zip(*waiting, strict=True)
                    yield np.concatenate(values), np.concatenate(made)
                    waiting, size = [], 0
            if self.count > start:
                self._levels[cost] = np.arange(start, self.count)

    def _batches(self, cost: int) -> Iterator[tuple[Floats, Ints]]:
        def made(op: int, a: Ints, b: Ints, depth: Ints) -> Ints:
            rows = np.empty((len(a), len(_FIELDS)), np.int64)
            rows[:, _OP], rows[:, _LEFT], rows[:, _RIGHT], rows[:, _DEPTH] = op, a, b, depth
            return rows

        for op, name in enumerate(self._binary, len(self._unary)):
            for left_cost, left in self._levels.items():
                right_cost = cost - (_POWER_COST if name == "^" else _BINARY_COST) - left_cost
                if right_cost not in self._levels or (name in "+*" and left_cost > right_cost):
                    continue
                right = self._levels[right_cost]
                for first in range(0, len(left) * len(right), _BLOCK):
                    i, j = np.divmod(
                        np.arange(first, min(first + _BLOCK, len(left) * len(right))), len(right)
                    )
                    a, b = left[i], right[j]
                    depth = np.maximum(self._made[a, _DEPTH], self._made[b, _DEPTH])
                    if name == "^":  # a transcendental function, with no other inside
                        a, b, depth = a[depth == 0], b[depth == 0], depth[depth == 0] + 1
                    yield _BINARY[name](self.values[a], self.values[b]), made(op, a, b, depth)
        for op, (shape, price, nesting) in enumerate(self._unary):
            inner = self._levels.get(cost - price, np.arange(0))
            inner = inner if nesting is None else inner[self._made[inner, _DEPTH] <= nesting]
            for first in range(0, len(inner), _BLOCK):
                a = inner[first : first + _BLOCK]
                yield (
                    values_of(shape, self.values[a]),
                    made(op, a, a, self._made[a, _DEPTH] + (nesting is not None)),
                )
