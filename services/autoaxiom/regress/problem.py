"""What a search is given, what it may spend, and what it hands back."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.processes import Processes

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Loss = Literal["auto", "absolute", "relative", "robust"]
# The exponent of each base dimension, such as {"[length]": 1, "[time]": -2}. Empty is dimensionless.
Dimension = Mapping[str, float]

DEFAULT_OPERATORS = ("+", "-", "*", "/", "^", "sqrt", "exp", "log", "sin", "cos")
SEARCH_OPERATORS = (*DEFAULT_OPERATORS, "tan", "tanh", "asin", "atan", "sinh", "cosh", "abs")
# These join whole formulas, so the searches' own grammars leave them out.
PIECEWISE_OPERATORS = ("min", "max", "if")
ALL_OPERATORS = (*SEARCH_OPERATORS, *PIECEWISE_OPERATORS)
EXACT = 1e-12  # a relative error this small is rounding


class Bounds(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Requirements:
    """What a formula must be proved to do. `monotone` has 1 for an input to rise with, and -1 to fall."""

    monotone: Mapping[str, int] = field(default_factory=dict)
    positive: bool = False
    strict_units: bool = False

    def __bool__(self) -> bool:
        return bool(self.monotone) or self.positive or self.strict_units


@dataclass(frozen=True, eq=False)
class Task:
    """All that a search sees. Formulas use the symbols `names`, numbers, `operators` and negation.

    `weights` multiply the squared errors; with `sigma`, the known errors, they are in proportion to
    1/sigma². `dimensions` has an entry for each column and then one for the target, None where it is not
    known. `start` is a formula to improve on, and `earlier` those of a search to go on from. `groups`
    numbers each row's group from 0, if every group has constants of its own.
    """

    x: Floats
    y: Floats
    names: tuple[str, ...]
    operators: tuple[str, ...] = DEFAULT_OPERATORS
    max_size: int = 50
    weights: Floats | None = None
    dimensions: tuple[Dimension | None, ...] | None = None
    start: Expr | None = None
    earlier: tuple[Expr, ...] = ()
    loss: Loss = "auto"
    sigma: Floats | None = None
    groups: Ints | None = None
    requirements: Requirements = field(default_factory=Requirements)

    def __post_init__(self) -> None:
        rows, columns = len(self.y), len(self.names)
        if self.y.ndim != 1 or self.x.shape != (rows, columns) or len(set(self.names)) != columns:
            raise InputError("x needs a row for each target value, and a different name for each column")
        if rows == 0 or not (np.isfinite(self.x).all() and np.isfinite(self.y).all()):
            raise InputError("the data need at least one row, and only finite numbers")
        for op in self.operators:
            if op not in ALL_OPERATORS:
                hint = did_you_mean(op, ALL_OPERATORS) or f"choose from {' '.join(ALL_OPERATORS)}"
                raise InputError(f"'{op}' is not an operator that the search can use ({hint})")
        if self.max_size < 1:
            raise InputError("the size limit must be at least 1")
        if (w := self.weights) is not None and not (
            w.shape == (rows,) and np.isfinite(w).all() and (w >= 0).all() and w.any()
        ):
            raise InputError("weights must be one for each row: finite, not negative and not all zero")
        if self.dimensions is not None and len(self.dimensions) != columns + 1:
            raise InputError("dimensions must be one for each column, and then one for the target")
        if self.start is not None and (unknown := [s for s in symbols(self.start) if s not in self.names]):
            raise InputError(f"the starting formula reads '{unknown[0]}', which is not an input column")

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """The inputs by name, as `runtime.tape.evaluate` takes them."""
        return dict(zip(self.names, self.x.T, strict=True))

    @cached_property
    def root_weights(self) -> Floats:
        """These multiply the errors themselves."""
        return np.ones(len(self.y)) if self.weights is None else np.sqrt(self.weights, dtype=np.float64)

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each group. Without groups, all rows are one."""
        if self.groups is None:
            return [np.arange(len(self.y))]
        return [np.flatnonzero(self.groups == group) for group in range(self.groups.max() + 1)]

    def rows(self, chosen: Mask | Ints) -> Task:
        return replace(
            self,
            x=self.x[chosen],
            y=self.y[chosen],
            weights=None if self.weights is None else self.weights[chosen],
            sigma=None if self.sigma is None else self.sigma[chosen],
            groups=None if self.groups is None else self.groups[chosen],
        )


@dataclass
class Watch:
    """How a caller follows a search. Once it sets `stopped`, the search ends with the best so far.

    `report` is given the share of the budget that is spent, and the leading formula.
    """

    report: Callable[[float, Expr], None] | None = None
    stopped: bool = False

    def __reduce__(self) -> tuple[type[Watch], tuple[None, bool]]:
        """Nobody follows a task in another process."""
        return Watch, (None, self.stopped)


@dataclass(frozen=True)
class Budget:
    """An evaluation is one formula computed on the search's rows. None is the method's own default.

    Evaluations repeat exactly. `seconds` is an extra stop, which does not. The `runner` shares
    the work out, and does not change the result.
    """

    evaluations: int | None = None
    seconds: float | None = None
    clock: Literal["wall", "cpu"] = "wall"
    watch: Watch | None = None
    runner: Processes | None = None


@dataclass(frozen=True)
class Found:
    """`front` runs from small to large, each formula closer than the one before. It holds `best`."""

    best: Expr
    front: list[Expr]
    evaluations: int
    timed_out: bool


class Meter:
    """Counts a search's spending against its budget."""

    def __init__(self, budget: Budget, default_evaluations: int) -> None:
        self.limit = default_evaluations if budget.evaluations is None else budget.evaluations
        self.evaluations = 0
        self.timed_out = False
        self.watch, self.runner = budget.watch or Watch(), budget.runner
        # The thread's clock leaves out whatever else the process is doing. The other holds on any machine.
        self._now = time.thread_time if budget.clock == "cpu" else time.time
        self._started = self._now()
        self._all_evaluations, self._all_seconds = self.limit, budget.seconds or math.inf
        self._deadline = self._started + self._all_seconds

    def spend(self, evaluations: int) -> None:
        self.evaluations += int(evaluations)

    def part(self, count: int) -> Meter:
        """For one of `count` tasks, which share what is left and have the same deadline."""
        part = copy(self)
        part.evaluations, part.limit = 0, self.left // count
        return part

    def add(self, part: Meter) -> None:
        self.evaluations += part.evaluations
        self.timed_out |= part.timed_out

    def counted(self, answers: Sequence[tuple[Any, Meter]]) -> list[Any]:
        """What some tasks gave, each beside its part of this meter."""
        for _, part in answers:
            self.add(part)
        return [answer for answer, _ in answers]

    @property
    def left(self) -> int:
        return max(0, self.limit - self.evaluations)

    @property
    def exhausted(self) -> bool:
        if not self.left or self.watch.stopped:
            return True
        late = self._now() >= self._deadline
        self.timed_out |= late
        return late

    @contextmanager
    def portion(self, share: float, most: float = math.inf) -> Iterator[None]:
        """Within, only this share of what is left may be spent, and at most `most` evaluations."""
        whole, now = (self.limit, self._deadline), self._now()
        self.limit = self.evaluations + int(min(share * self.left, most))
        self._deadline = now + share * (self._deadline - now)
        try:
            yield
        finally:
            self.limit, self._deadline = whole

    @property
    def spent(self) -> float:
        """The share of the whole budget, by evaluations or by the clock."""
        shares = self.evaluations / self._all_evaluations, (self._now() - self._started) / self._all_seconds
        return min(1.0, max(shares))

    def report(self, leader: Expr) -> None:
        if self.watch.report:
            self.watch.report(self.spent, leader)
