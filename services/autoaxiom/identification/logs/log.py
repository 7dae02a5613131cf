"""A log on an even grid of times, and its rough scales."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.runtime.machine import Floats

# The first row of a stretch, and the row after its last.
Span = tuple[int, int]

# A sample of a long log is this many stretches, so that it sees several operating points.
_STRETCHES = 4
# A signal has forgotten its past once its autocorrelation is below this.
_FORGOTTEN = 0.5
# A sensor is taken to saturate at an extreme where it rests for this share of the rows.
_RESTING = 0.01
# Each stretch of an excerpt keeps the rows before it that a dead time may reach.
_LEAD_IN = 256


class Whole(NamedTuple):
    """What an excerpt keeps of the whole log. For each of its runs, the first's row and age there."""

    memory: int
    spreads: Floats
    stops: list[dict[str, float]]
    spans: list[Span]
    first_rows: list[int]
    first_ages: list[float]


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
    whole: Whole | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached."""
        return Log, tuple(getattr(self, each.name) for each in fields(self))

    @property
    def spans(self) -> Sequence[Span]:
        """The rows to fit: all, or an excerpt's own."""
        return self.whole.spans if self.whole else self.runs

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
        return self.whole.spreads if self.whole else np.array([spread(y) for y in self.sensors.values()])

    @cached_property
    def memory(self) -> int:
        """The rows over which the quickest sensor forgets its past."""
        if self.whole:
            return self.whole.memory
        lags = [int(np.argmax(autocorrelation(y) < _FORGOTTEN)) for y in self.filled.T]
        return max(min(lags), 1)

    @cached_property
    def elapsed(self) -> Floats:
        """The rows since the start of each row's run."""
        return np.concatenate([np.arange(stop - start, dtype=np.float64) for start, stop in self.runs])

    @cached_property
    def stops(self) -> list[dict[str, float]]:
        """For each sensor, where it saturates: above as "min", and below as "max"."""
        return self.whole.stops if self.whole else [_stops(y) for y in self.filled.T]

    @property
    def clock(self) -> Floats:
        """As `elapsed`, but counted in the whole log."""
        return self._counted_from(self.whole.first_ages) if self.whole else self.elapsed

    @property
    def rows_in_whole(self) -> Floats:
        return self._counted_from(self.whole.first_rows if self.whole else [start for start, _ in self.runs])

    def _counted_from(self, firsts: Sequence[float]) -> Floats:
        return np.asarray(self.elapsed + np.repeat(firsts, [stop - start for start, stop in self.runs]))

    def excerpt(self, most: int) -> Log:
        """A `sample` as a log of its own, so that neither the work nor a task grows with this one."""
        spans = self.sample(most)
        firsts = [start - int(min(self.elapsed[start], _LEAD_IN)) for start, _ in spans]
        kept = [np.arange(first, stop) for first, (_, stop) in zip(firsts, spans, strict=True)]
        rows, runs = np.concatenate(kept), list(pairwise(np.cumsum([0, *map(len, kept)]).tolist()))
        own = [(end - (stop - start), end) for (_, end), (start, stop) in zip(runs, spans, strict=True)]
        return replace(
            self,
            drivers={name: values[rows] for name, values in self.drivers.items()},
            sensors={name: values[rows] for name, values in self.sensors.items()},
            runs=runs,
            places=np.empty(0),
            whole=Whole(self.memory, self.spreads, self.stops, own, firsts, self.elapsed[firsts].tolist()),
        )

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


def _stops(y: Floats) -> dict[str, float]:
    if len(np.unique(y)) <= 1 / _RESTING:  # a few levels each hold many rows
        return {}
    ends = {"min": float(y.max()), "max": float(y.min())}
    # A run that starts at rest is not saturated.
    resting = {op: ((y == end) & (np.roll(y, 1) == end))[np.argmax(y != end) :] for op, end in ends.items()}
    return {op: end for op, end in ends.items() if resting[op].mean() > _RESTING}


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
