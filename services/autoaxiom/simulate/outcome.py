"""What a simulation gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["fault", "assumption", "red_line", "monitor", "eventually", "limit"]


@dataclass(frozen=True)
class Failure:
    """Why a law cannot win. A `limit` is about the means over all seeds, so it names no seed."""

    kind: Kind
    message: str
    symbol: str
    seed: int | None


@dataclass(frozen=True, eq=False)
class Outcome:
    """One law's figures, with one number for each seed.

    A seed that met a fault has NaN throughout. After any other failure the figures stand.
    `failure` is a fault if there was one, and otherwise the first failure of the first seed with any.
    """

    objective: NDArray[np.float64]
    metrics: Mapping[str, NDArray[np.float64]]
    failure: Failure | None
    seconds: float

    @property
    def scored(self) -> bool:
        """Whether every seed has an objective."""
        return bool(np.isfinite(self.objective).all())
