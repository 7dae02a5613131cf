"""Which rows of the recorded series each seed replays."""

from __future__ import annotations

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.simulate.seeds import FIRST_SEED, set_of
from autoaxiom.simulate.stepping import Table

# Multiples of the golden ratio spread any run of consecutive seeds evenly over a span.
_SPREAD = (5**0.5 - 1) / 2


class Windows:
    """Each set of seeds has its own stretch of the rows, in the order search, choice, test.

    With too few rows for three stretches, choice shares the search's. All series share a seed's window.
    """

    def __init__(self, domain: Domain, steps: int) -> None:
        columns = domain.series.values()
        self.values = np.array([value for series in columns for value in series.values], dtype=np.float64)
        self._steps = steps
        self.stretches: dict[str, range] = {}
        if not columns:
            return
        shortest = min(columns, key=lambda series: len(series.values))
        rows = len(shortest.values)
        if rows < 2 * steps:
            raise InputError(
                f"the series '{shortest.column}' of {shortest.source} has {rows:,} rows, and {steps:,} steps "
                f"need {2 * steps:,}, so that the test seeds replay rows that the search never saw: "
                f"record more, or simulate at most {rows // 2:,} steps"
            )
        held = max(steps, rows // 4)
        test = range(rows - held, rows)
        if rows >= 3 * steps:
            search, choice = range(rows - 2 * held), range(rows - 2 * held, rows - held)
        else:
            search = choice = range(rows - held)
        self.stretches = {"search": search, "choice": choice, "test": test}

    def starts(self, seeds: Table) -> Table:
        if not self.stretches:
            return np.zeros_like(seeds)
        return np.array([self._start(seed) for seed in seeds.tolist()], dtype=np.int64)

    def _start(self, seed: int) -> int:
        name = set_of(seed)
        stretch = self.stretches[name]
        share = (seed - FIRST_SEED[name]) * _SPREAD % 1
        return stretch.start + int(share * (len(stretch) - self._steps + 1))
