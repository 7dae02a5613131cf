"""Several laws in one random world, step by step, for a plot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from autoaxiom.domains import simulator_for
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.runtime.machine import Floats

MAX_SIGNALS = 6


@dataclass(frozen=True)
class Signal:
    """One symbol under each law, or a vector's mean. A run that has ended reads NaN."""

    symbol: Symbol
    values: dict[str, list[float]]


@dataclass(frozen=True)
class Traces:
    seed: int
    times: dict[str, list[float]]
    signals: list[Signal]


def compare(domain: Domain, laws: Mapping[str, Law], seed: int) -> Traces:
    """The controls, then the symbols that the laws move apart, then what they all meet alike."""
    simulator = simulator_for(domain)
    runs = {
        name: simulator.trace(law, [seed])
        for name, law in laws.items()
        if not check_law(domain, law, baseline=True)
    }
    ranked = []
    for symbol in domain.with_role("control", "state", "aux", "hidden"):
        values = {name: row for name, run in runs.items() if (row := _values(run, symbol)) is not None}
        rows = list(values.values())
        varies = len({value for row in rows for value in row[np.isfinite(row)]}) > 1
        if varies or (rows and symbol.role == "control"):
            alike = all(np.array_equal(row, rows[0], equal_nan=True) for row in rows)
            signal = Signal(symbol, {name: row.tolist() for name, row in values.items()})
            ranked.append(((symbol.role != "control", alike, symbol.role == "hidden"), signal))
    signals = [signal for _, signal in sorted(ranked, key=lambda pair: pair[0])]
    return Traces(seed, {name: run["t"][:, 0].tolist() for name, run in runs.items()}, signals[:MAX_SIGNALS])


def _values(run: Mapping[str, Floats], symbol: Symbol) -> Floats | None:
    elements = [values[:, 0] for name, values in run.items() if name.partition("[")[0] == symbol.name]
    return np.mean(elements, axis=0) if elements else None
