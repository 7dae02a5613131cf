"""A run, written down so that it can be run again: the prover finds one, and the simulator replays it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from autoaxiom.language.ir import Expr, call, const

MOST_STEPS = 200_000


@dataclass(frozen=True)
class Trace:
    """A run up to the `step`, counted from 0, that crosses a line. Each list has an entry for every step.

    `params` are the plant's values of the params that have a range, and `inputs` those of series and of
    a plant's sensors. `values` follow from the rest: they are what the crossed line is about, for a plot.
    """

    start: Mapping[str, float]
    params: Mapping[str, float]
    draws: Mapping[str, Sequence[float]]
    step: int
    inputs: Mapping[str, Sequence[float]] = field(default_factory=dict)
    values: Mapping[str, Sequence[float | None]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def given(condition: Expr, value: Expr) -> Expr:
    """The value, or a fault where the condition fails."""
    return call("if", condition, value, const(0) / 0)


# The value in a distribution's support that is nearest to x. Impossible arguments are a fault.
SUPPORTS: dict[str, Callable[..., Expr]] = {
    "uniform": lambda x, low, high: call("clamp", x, low, high),
    "bernoulli": lambda x, p: given(
        call("==", call("clamp", p, 0, 1), p),
        call("clamp", call("round", x), call("floor", p), call("ceil", p)),
    ),
    "normal": lambda x, mean, spread: call("if", call(">", spread, 0), x, given(call("==", spread, 0), mean)),
    "exponential": lambda x, rate: given(call(">", rate, 0), call("max", x, 0)),
    "poisson": lambda x, rate: call(
        "if", call(">", rate, 0), call("max", call("round", x), 0), given(call("==", rate, 0), const(0))
    ),
}
