"""Sums of blocks, grown one at a time from the best so far."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, const, substitute, sym
from autoaxiom.language.template import slot
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.ranking import FINEST_SHARE
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.sparse import orthonormal, outside, solve, squares
from autoaxiom.regress.search.sample import Sample
from autoaxiom.regress.search.shapes.blocks import (
    BLOCKS,
    GUESSES,
    LINE,
    OFFSET,
    UNSIGNED,
    Block,
    X,
    are_sensible,
    constants_of,
    spelled,
    unseen_nats,
)
from autoaxiom.runtime.tape import evaluate

_SUM_NATS = 1.5  # to say that the formula is a sum of blocks
_TERM_NATS = 2.0  # for each block past the first, other than the offset
_MIXTURE_NATS = 3.0  # for each further kind of block that has constants: peaks go with peaks
_MOST_TERMS = 5
_BEAM = 4  # sums that grow in each round
_KEPT = 16
_ITERATIONS, _TOLERANCE = 40, 1e-5
_NEW_SHARE = 1e-10  # of a block's values that must lie outside the sum, for it to add anything
_GUESSES_PER_EVALUATION = 8  # computing in bulk is this much cheaper
_ONE = const(1)


class _Grid(NamedTuple):
    """A block at each of its first guesses: `values` has a row for each, as `guesses` does."""

    expr: Expr
    names: tuple[str, ...]
    guesses: Floats
    values: Floats


class _Sum(NamedTuple):
    """`values` holds each block's multiplier and then its own constants. `slopes` are by each of them."""

    blocks: tuple[Block, ...]
    template: Expr
    values: Floats
    residual: Floats
    slopes: Floats
    price: float
    length: float


class Sums:
    """Fits a sample's target with `scale` times a sum of blocks of `variable`.

    `columns` are what those two read. `price` is theirs, in nats.
    """

    def __init__(
        self,
        columns: Mapping[str, Floats],
        variable: Expr,
        scale: Expr,
        price: float,
        operators: Collection[str],
    ) -> None:
        self.columns, self.variable, self.scale, self.price = columns, variable, scale, price
        self.operators = operators
        x, self.multiplier = evaluate([variable, scale], columns)
        self.x = x
        usable = np.isfinite(x).all() and np.ptp(x) > 0 and {"+", "*"} <= set(operators)
        exprs = {block: spelled(block, operators) for block in BLOCKS if usable}
        grids = {block: self._grid(expr, x) for block, expr in exprs.items() if expr}
        self.grids = {block: grid for block, grid in grids.items() if len(grid.values)}

    def _grid(self, expr: Expr, x: Floats) -> _Grid:
        names = constants_of(expr)
        axes = np.meshgrid(*(GUESSES[name](x) for name in names))
        guesses = np.array([axis.ravel() for axis in axes]).T if names else np.zeros((1, 0))
        inputs = {name: np.repeat(guess, len(x)) for name, guess in zip(names, guesses.T, strict=True)}
        values = (
            evaluate([expr], inputs | {X: np.tile(x, len(guesses))}).reshape(-1, len(x)) * self.multiplier
        )
        usable = np.isfinite(squares(values)) & (squares(values) > 0) & are_sensible(names, guesses, x)
        return _Grid(expr, names, guesses[usable], values[usable])

    def formulas(self, sample: Sample, max_size: int) -> list[Formula]:
        """The shortest descriptions of the sample, whose rows are those of `columns`."""
        nothing = _Sum(
            (), const(0), np.zeros(0), sample.w * sample.y, np.zeros((0, sample.rows)), 0.0, math.inf
        )
        found: dict[tuple[Block, ...], _Sum] = {}

        def grow(parent: _Sum, blocks: Sequence[Block]) -> None:
            for block in blocks:
                for child in self._children(parent, block, sample, max_size):
                    key = tuple(sorted(child.blocks))
                    if key not in found or child.length < found[key].length:
                        found[key] = child

        def shortest() -> list[_Sum]:
            return sorted(found.values(), key=lambda each: each.length)

        further = [block for block in self.grids if block.adds]
        grow(nothing, list(self.grids))
        if offset := found.get((OFFSET,)):
            grow(offset, list(self.grids))
        # One decay or peak may fit badly where two of them fit well.
        for block in further:
            for key in ((block,), tuple(sorted((OFFSET, block)))):
                if key in found:
                    grow(found[key], [block])
        # A baseline says little alone, but a shape may show only once it is taken away.
        parents = [found[key] for key in ((LINE,), tuple(sorted((OFFSET, LINE)))) if key in found]
        grown: set[tuple[Block, ...]] = {(OFFSET,)}
        record = math.inf
        while found and not sample.meter.exhausted and (least := shortest()[0].length) < record:
            record = least
            if squares(shortest()[0].residual[None])[0] < FINEST_SHARE * sample.spread:
                break  # more terms would only be a series
            parents += [each for each in shortest() if each.blocks not in grown][:_BEAM]
            for parent in parents:
                if parent.blocks not in grown and len(parent.blocks) < _MOST_TERMS:
                    grown.add(parent.blocks)
                    grow(parent, further)
            parents = []
        return [self._formula(each) for each in shortest()[:_KEPT]]

    def _children(self, parent: _Sum, block: Block, sample: Sample, max_size: int) -> Iterator[_Sum]:
        """From the guess that adds most beside the parent's terms, and from the best once they have moved."""
        grid, blocks = self.grids[block], (*parent.blocks, block)
        if block in parent.blocks and not grid.names:
            return
        template = self._template(blocks)
        if template.size > max_size or len(parent.values) + len(grid.names) + 1 >= sample.rows:
            return
        sample.meter.spend(len(grid.values) // _GUESSES_PER_EVALUATION)
        multipliers = np.cumsum([0, *(1 + len(self.grids[b].names) for b in blocks)])[:-1]
        terms, weighted = parent.slopes[multipliers[:-1]], grid.values * sample.w
        weighted /= np.abs(weighted).max(axis=1, keepdims=True)
        fitter = Fitter(template, self.columns, sample.y)
        fitter.w = sample.w
        for best in {_most_useful(weighted, base, parent.residual) for base in (terms, parent.slopes)}:
            start = np.concatenate([parent.values, [0.0], grid.guesses[best]])
            start[multipliers] = solve(np.vstack([terms, grid.values[best] * sample.w]), sample.w * sample.y)
            values, loss, used = fitter.fit(start, _ITERATIONS, _TOLERANCE)
            sample.meter.spend(used)
            slopes = fitter.jacobian(values)
            if loss < math.inf and np.isfinite(squares(slopes)).all():
                price = _price(blocks) + self._charges(blocks, values)
                if price < math.inf:
                    residual, length = (
                        sample.w * (sample.y - fitter.predict(values)),
                        sample.length(loss, len(values)),
                    )
                    yield _Sum(blocks, template, values, residual, slopes, price, length + price)

    def _charges(self, blocks: Sequence[Block], values: Floats) -> float:
        grids, nats = [self.grids[block] for block in blocks], 0.0
        parts = np.split(values, np.cumsum([1 + len(grid.names) for grid in grids])[:-1])
        for block, grid, own in zip(blocks, grids, parts, strict=True):
            if not are_sensible(grid.names, own[None, 1:], self.x)[0]:
                return math.inf
            nats += unseen_nats(grid.expr, own[1:], self.x) if block.swings else 0.0
        return nats

    def _template(self, blocks: Sequence[Block]) -> Expr:
        terms, first = [], 0
        for block in blocks:
            expr, names, _, _ = self.grids[block]
            own = {name: sym(slot(index)) for index, name in enumerate(names, first + 1)}
            terms.append(_times(sym(slot(first)), substitute(expr, own | {X: self.variable})))
            first += 1 + len(own)
        terms.sort(key=lambda term: term.op == "sym")  # the offset comes last
        total = sum(terms[1:], terms[0])
        return total if self.scale == _ONE else _times(total, self.scale)

    def _formula(self, found: _Sum) -> Formula:
        owned = [[block.size, *self.grids[block].names] for block in found.blocks]
        kinds = [name for names in owned for name in names]
        values = np.where(np.isin(kinds, UNSIGNED), np.abs(found.values), found.values)
        seen: Counter[str] = Counter()
        names = []
        for kind in kinds:
            seen[kind] += 1
            names.append(f"{kind}{seen[kind]}" if kinds.count(kind) > 1 else kind)
        return Formula(found.template, values[None], self.price + found.price, tuple(names))


def _price(blocks: Sequence[Block]) -> float:
    shapes = sum(block != OFFSET for block in blocks)
    kinds = sum(block.has_constants for block in set(blocks))
    further = _TERM_NATS * max(0, shapes - 1) + _MIXTURE_NATS * max(0, kinds - 1)
    return _SUM_NATS + sum(block.price for block in dict.fromkeys(blocks)) + further


def _times(factor: Expr, expr: Expr) -> Expr:
    """The factor leads a product, and takes the place of a numerator of 1."""
    if expr == _ONE:
        return factor
    if expr.op in ("*", "/"):
        return expr.with_args((_times(factor, expr.args[0]), expr.args[1]))
    return factor * expr


def _most_useful(candidates: Floats, base: Floats, residual: Floats) -> int:
    basis = orthonormal(base)
    new = outside(candidates, basis)
    sizes = squares(new)
    return int(
        np.where(sizes > _NEW_SHARE * squares(candidates), (new @ residual) ** 2 / sizes, 0.0).argmax()
    )
