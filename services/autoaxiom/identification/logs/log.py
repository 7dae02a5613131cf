"""A log on an even grid of times, and its rough scales."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from autoaxiom.runtime.machine import Floats

# The first row of a stretch, and the row after its last.
Span = tuple[int, int]

# A sample of a long log is this many stretches, so that it sees several operating points.
_STRETCHES = 4
# A signal has forgotten its past once its autocorrelation is below this.
_FORGOTTEN = 0.5


@dataclass(frozen=True)
class Log:
    """Runs lie end to end. `drivers` are the controls and measured inputs. Only a sensor has gaps, as NaN.

    `places` says where each row of the file lies on the grid, and is NaN for one that was dropped.
    """

    drivers: Mapping[str, Floats]
    sensors: Mapping[str, Floats]
    runs: Sequence[Span]
    dt: float
    unit: str | None = None
    places: Floats = field(default_factory=lambda: np.empty(0))
    notes: Sequence[str] = ()

    @property
    def rows(self) -> int:
        return self.runs[-1][1]

    @cached_property
    def observed(self) -> Floats:
        """[row, sensor]"""
        return np.column_stack(list(self.sensors.values()))

    @cached_property
    def filled(self) -> Floats:
        """As `observed`, with straight lines across the gaps."""
        rows = np.arange(self.rows)
        return np.column_stack([np.interp(rows, rows[y == y], y[y == y]) for y in self.sensors.values()])

    @cached_property
    def spreads(self) -> Floats:
        return np.array([spread(y) for y in self.sensors.values()])

    @cached_property
    def memory(self) -> int:
        """The rows over which the quickest sensor forgets its past."""
        lags = [int(np.argmax(autocorrelation(y) < _FORGOTTEN)) for y in self.filled.T]
        return max(min(lags), 1)

    @cached_property
    def elapsed(self) -> Floats:
        """The rows since the start of each row's run."""
        return np.concatenate([np.arange(stop - start, dtype=np.float64) for start, stop in self.runs])

    def earlier(self, values: Floats, steps: int) -> Floats:
        """Before its run began, a column is taken to have stood at its first value."""
        return values[np.arange(self.rows) - np.minimum(self.elapsed, steps).astype(np.int64)]

    def following(self, values: Floats) -> Floats:
        """One row later. After its run ends, a column is taken to stand at its last value."""
        return np.where(np.roll(self.elapsed, -1) > 0, np.roll(values, -1), values)

    def sample(self, most: int) -> list[Span]:
        """Stretches of about `most` rows in all, spread over the log."""
        if self.rows <= most:
            return list(self.runs)
        pieces = cut(self.runs, most // _STRETCHES)
        count = max(round(len(pieces) * most / self.rows), 1)
        return [
            pieces[index] for index in np.unique(np.linspace(0, len(pieces) - 1, count).round().astype(int))
        ]


def cut(spans: Sequence[Span], length: int) -> list[Span]:
    """Each span in equal pieces of at most `length` rows."""
    pieces: list[Span] = []
    for start, stop in spans:
        edges = np.linspace(start, stop, -(-(stop - start) // length) + 1).round().astype(int).tolist()
        pieces += pairwise(edges)
    return pieces


def spread(values: Floats) -> float:
    """The standard deviation, or for a constant a size that is safe to divide by."""
    size = float(np.nanmax(np.abs(values)))
    return float(deviation) if (deviation := np.nanstd(values)) > 1e-12 * size else size or 1.0


def autocorrelation(values: Floats) -> Floats:
    spectrum = np.fft.rfft(values - values.mean(), 2 * len(values))
    products = np.fft.irfft(np.abs(spectrum) ** 2)[: len(values)]
    return np.asarray(products / (products[0] or 1.0))


def correlation_rows(values: Floats) -> float:
    """How many neighbouring rows are worth one independent row."""
    correlations = autocorrelation(values)
    return max(2 * float(correlations[: np.argmax(correlations <= 0)].sum()) - 1, 1.0)
