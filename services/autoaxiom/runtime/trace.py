"""A run, written down so that it can be run again: the prover finds one, and the simulator replays it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Trace:
    """`step` counts from 0, and each list has an entry for every step up to it and for that one.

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
