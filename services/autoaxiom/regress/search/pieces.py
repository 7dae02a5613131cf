"""Formulas in two pieces, joined by `min`, `max` or `if`. Each piece is searched for on its own rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from autoaxiom.language.ir import Expr, call, sym
from autoaxiom.plans import Batch, Plan
from autoaxiom.regress import short_numbers
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.problem import Floats, Mask, Meter, Task
from autoaxiom.regress.search.direct.sparse import orthonormal, outside
from autoaxiom.runtime.tape import evaluate

Sides = tuple[Mask, Mask]

_JOINT_NATS = 4.0
_PLAIN_PIECES = 20.0  # nats; exact pieces as cheap as this will not be bettered
_SAME = 1e-9  # of a row's value
_LEAST_ROWS = 5  # of a piece
_THRESHOLDS = 24  # tried along each variable
_MOST_COMPARED = 5  # columns; of more, the differences are too many to try
_SPLITS = 2  # the best ones, each along another variable
_ROUNDS = 3  # of finding the pieces, and then giving each row to the closer
_END_SHARE = 0.3  # of the rows, at each end of the target's range, from which a floor or a ceiling shows


class Pieces:
    """`find` gives a quick formula for some of the rows, from a meter and a seed."""

    def __init__(
        self,
        task: Task,
        columns: list[int],
        meter: Meter,
        random: np.random.Generator,
        find: Callable[[Task, Meter, int], Formula | None],
    ) -> None:
        self.task, self.columns, self.meter, self.random, self.find = task, columns, meter, random, find
        names = [sym(task.names[index]) for index in columns]
        variables = names + [a - b for a, b in combinations(names, 2) if len(names) <= _MOST_COMPARED]
        self.values = dict(zip(variables, evaluate(variables, task.columns), strict=True))
        self.formulas: list[Formula] = []

    def run(self) -> Plan[list[Formula]]:
        task = self.task
        low, high = np.quantile(task.y, [_END_SHARE, 1 - _END_SHARE])
        splits = filter(None, (_best_split(task, self.columns, u) for u in self.values.values()))
        best = sorted(splits, key=lambda split: split[0])[:_SPLITS]
        return self._round(
            [*((above, ~above) for _, above in best), (task.y >= high, task.y <= low)], _ROUNDS
        )

    def _round(self, splits: list[Sides], rounds: int) -> Plan[list[Formula]]:
        splits = [sides for sides in splits if min(side.sum() for side in sides) >= _LEAST_ROWS]
        if not (splits and rounds) or self.meter.exhausted:
            return self.formulas
        rows = [self.task.rows(side) for sides in splits for side in sides]
        tasks = [
            partial(_metered, self.find, each, self.meter.part(len(rows)), int(self.random.integers(2**63)))
            for each in rows
        ]
        return Batch(tasks, partial(self._after_a_round, splits, rounds))

    def _after_a_round(
        self, splits: list[Sides], rounds: int, answers: list[tuple[Formula | None, Meter]]
    ) -> Plan[list[Formula]]:
        task, moved = self.task, []
        found = self.meter.counted(answers)
        for sides, first, second in zip(splits, found[::2], found[1::2], strict=True):
            if first is None or second is None:
                continue
            errors = (
                task.root_weights * (evaluate([first.expr(), second.expr()], task.columns) - task.y)
            ) ** 2
            errors = np.nan_to_num(errors, nan=np.inf).clip(max=np.finfo(float).max / len(task.y))
            self.formulas += _joined(first, second, errors, self.values, task)
            if first.exact and second.exact and first.price + second.price < _PLAIN_PIECES:
                return self.formulas
            # A row that both explain goes to the simpler, so that the other need not bend to reach it.
            both = (errors <= (_SAME * task.root_weights * task.y) ** 2).all(axis=0)
            closer = np.where(both, first.price < second.price, errors[0] < errors[1])
            if (closer != sides[0]).any():
                moved.append((closer, ~closer))
        return self._round(moved, rounds - 1)


def _metered(
    find: Callable[[Task, Meter, int], Formula | None], rows: Task, meter: Meter, seed: int
) -> tuple[Formula | None, Meter]:
    return find(rows, meter, seed), meter


def _best_split(task: Task, columns: list[int], u: Floats) -> tuple[float, Mask] | None:
    """The threshold at which a parabola in each column, on each side, leaves least."""
    x = task.x[:, columns].T
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    terms, target = np.vstack([np.ones(len(u)), x, x**2]) * task.root_weights, task.y * task.root_weights
    target = target / np.abs(target).max()

    def loss(above: Mask) -> float:
        return sum(float(np.sum(outside(target[s], orthonormal(terms[:, s])) ** 2)) for s in (above, ~above))

    sides = (u > level for level in np.unique(np.quantile(u, np.linspace(0, 1, _THRESHOLDS + 2))))
    possible = (above for above in sides if _LEAST_ROWS <= above.sum() <= len(u) - _LEAST_ROWS)
    return min(((loss(above), above) for above in possible), key=lambda split: split[0], default=None)


def _joined(
    first: Formula, second: Formula, errors: Floats, variables: dict[Expr, Floats], task: Task
) -> Iterator[Formula]:
    price, exact = first.price + second.price + _JOINT_NATS, first.exact and second.exact
    a, b = sorted((first.expr(), second.expr()), key=lambda expr: expr.op == "const")
    for op in ("min", "max"):
        if op in task.operators:
            yield Formula.found(call(op, a, b), price, exact=exact)
    if "if" in task.operators:
        switches = (
            (*_best_switch(variable, u, ordered), pieces)
            for variable, u in variables.items()
            for ordered, pieces in ((errors, (first, second)), (errors[::-1], (second, first)))
        )
        _, condition, (above, below) = min(switches, key=lambda switch: switch[0])
        expr = call("if", condition, above.expr(), below.expr())
        yield Formula.found(expr, price + math.log(len(task.y) * len(variables)), exact=exact)


def _best_switch(variable: Expr, u: Floats, errors: Floats) -> tuple[float, Expr]:
    """The loss and the condition of taking the first piece above a threshold, and the second below."""
    order = np.argsort(u, kind="stable")
    u, (above, below) = u[order], errors[:, order]
    losses = np.cumsum(below)[:-1] + np.cumsum(above[::-1])[::-1][1:]
    gap = int(np.where(np.diff(u) > 0, losses, np.inf).argmin())
    low, high = u[gap : gap + 2].tolist()
    if low <= 0 < high:
        return losses[gap], call(">", *variable.args) if variable.args else call(">", variable, 0)
    # Any number from `low` up to `high` parts the rows alike, so the shortest is written.
    near = (short_numbers.shortest((low + high) / 2, share * (high - low)) for share in (1 / 2, 1 / 4))
    return losses[gap], call(">", variable, next((c for c in near if c is not None and low <= c < high), low))
