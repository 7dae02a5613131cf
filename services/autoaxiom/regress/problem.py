"""What a search is given, what it may spend, and what it hands back."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.ir import Expr, symbols

Floats = NDArray[np.float64]
# The exponent of each base dimension, such as {"[length]": 1, "[time]": -2}. Empty is dimensionless.
Dimension = Mapping[str, float]

DEFAULT_OPERATORS = ("+", "-", "*", "/", "^", "sqrt", "exp", "log", "sin", "cos")
SEARCH_OPERATORS = (*DEFAULT_OPERATORS, "tan", "tanh", "asin", "sinh", "cosh", "abs")


@dataclass(frozen=True, eq=False)
class Task:
    """All that a search sees. Formulas use the symbols `names`, numbers, `operators` and negation.

    `weights` multiply the squared errors. `dimensions` has an entry for each column and then one for
    the target, None where it is not known. `start` is a formula to improve on.
    """

    x: Floats
    y: Floats
    names: tuple[str, ...]
    operators: tuple[str, ...] = DEFAULT_OPERATORS
    max_size: int = 50
    weights: Floats | None = None
    dimensions: tuple[Dimension | None, ...] | None = None
    start: Expr | None = None

    def __post_init__(self) -> None:
        rows, columns = len(self.y), len(self.names)
        if self.y.ndim != 1 or self.x.shape != (rows, columns) or len(set(self.names)) != columns:
            raise InputError("x needs a row for each target value, and a different name for each column")
        if rows == 0 or not (np.isfinite(self.x).all() and np.isfinite(self.y).all()):
            raise InputError("the data need at least one row, and only finite numbers")
        for op in self.operators:
            if op not in SEARCH_OPERATORS:
                hint = did_you_mean(op, SEARCH_OPERATORS) or f"choose from {' '.join(SEARCH_OPERATORS)}"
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

    @property
    def columns(self) -> dict[str, Floats]:
        """The inputs by name, as `runtime.tape.evaluate` takes them."""
        return dict(zip(self.names, self.x.T, strict=True))


@dataclass(frozen=True)
class Budget:
    """An evaluation is one formula computed on the search's rows. None is the method's own default.

    Evaluations repeat exactly. `seconds` is an extra stop, which does not.
    """

    evaluations: int | None = None
    seconds: float | None = None
    clock: Literal["wall", "cpu"] = "wall"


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
        # The thread's clock leaves out whatever else the process is doing.
        self._now = time.thread_time if budget.clock == "cpu" else time.perf_counter
        self._deadline = None if budget.seconds is None else self._now() + budget.seconds

    def spend(self, evaluations: int) -> None:
        self.evaluations += int(evaluations)

    @property
    def left(self) -> int:
        return max(0, self.limit - self.evaluations)

    @property
    def exhausted(self) -> bool:
        if not self.left:
            return True
        if self._deadline is not None and self._now() >= self._deadline:
            self.timed_out = True
        return self.timed_out
