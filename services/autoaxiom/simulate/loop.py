"""A law and the file's equations, running on a block of lanes. This is what a plant is handed."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import Domain, Horizon
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.assembler import aligned
from autoaxiom.simulate.equations import WINDOW
from autoaxiom.simulate.program import Program
from autoaxiom.simulate.stepping import FUSED_ROW, PEAK, TIME, Machine, Table, set_up, tick
from autoaxiom.simulate.windows import Windows

_NO_ROWS = np.empty(0, dtype=np.int64)
_NO_PAIRS = np.empty((0, 2), dtype=np.int64)
_NO_WORLD = np.empty((0, 0, 0))


class Scenario(NamedTuple):
    """What all runs of one domain share."""

    domain: Domain
    flat: Domain
    horizon: Horizon
    windows: Windows


class Loop:
    """One lane for each of `seeds`, which may repeat. A vector has the shape [element, lane].

    `live` says which lanes still run. A fault clears a lane's flag and may leave its controls NaN;
    `until` clears it too, and a plant may, to end that run early.
    """

    def __init__(
        self,
        scenario: Scenario,
        program: Program,
        seeds: Table,
        *,
        constants: Floats | None = None,
        world: Floats | None = None,
        recorded: Table = _NO_ROWS,
        stride: int = 1,
    ) -> None:
        self._domain, self._program, self.step = scenario.domain, program, 0
        self.first_tick: float | None = None  # by the clock
        self.on_step: Callable[[], None] = lambda: None  # tells a watchdog that there is progress
        # A control outside its range fails the run. With this set, the plant is handed the nearest end
        # instead: a search tries such laws, and code that is not ours may not survive them.
        self.saturates = False
        self._metrics = scenario.flat.metrics
        self._rows: dict[str, int | Table] = {}
        self.seeds, self.steps, self.dt = seeds, scenario.horizon.steps, float(scenario.horizon.dt)
        self.live = np.ones(len(seeds), dtype=np.bool_)
        registers = program.tape.registers(len(seeds), FUSED_ROW if program.native else 0)
        registers[program.rows[WINDOW], : len(seeds)] = scenario.windows.starts(seeds)
        if constants is not None:
            registers[program.tunable, : len(seeds)] = constants
        totals = aligned((len(program.tallies), len(seeds)), 0.0)
        totals[program.tallies[:, 0] == PEAK] = -np.inf
        self.machine = Machine(
            registers=registers,
            live=self.live,
            seeds=seeds,
            dt=self.dt,
            code=program.code,
            streams=np.array([*program.tape.streams, 0], dtype=np.int64),
            series=scenario.windows.values,
            world=_NO_WORLD if world is None else world,
            feeds=program.feeds,
            checks=program.checked.copy(),
            bounds=program.bounds.copy(),
            first_only=program.first_only,
            breaches=aligned((3, len(seeds)), -1.0),
            tallies=program.tallies,
            totals=totals,
            recorded=recorded,
            record=aligned((-(-self.steps // stride), len(recorded), len(seeds)), np.nan),
            stride=stride,
            moves=program.moves,
            endings=program.endings,
            fused=program.native.address if program.native else 0,
        )
        set_up(program.setup, registers, seeds, self.machine.streams)

    def tick(self, sensors: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """Take one step with these readings, and give the controls."""
        self.first_tick = self.first_tick or time.perf_counter()
        controls = self._evaluate(self.machine, sensors)
        self.step += 1
        self.on_step()
        return controls

    @property
    def faulted(self) -> NDArray[np.bool_]:
        """The lanes that a fault has ended.

        In any other, the last `tick` gave controls that can be applied.
        """
        faulted: NDArray[np.bool_] = ~np.isfinite(self.machine.breaches[2])
        return faulted

    def warm_up(self) -> None:
        """Load or compile the kernel that `tick` calls, and change nothing."""
        tick(self._still._replace(live=self.live[:0], seeds=self.seeds[:0], feeds=_NO_PAIRS), 0)

    def probe(self, sensors: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """The controls for these readings. They are checked, but time, states and metrics stand still."""
        return self._evaluate(self._still, sensors)

    def param(self, name: str) -> float:
        """A param's value, which is the same in every lane."""
        if name not in self._domain.symbols or self._domain.symbols[name].role != "param":
            raise self._lacks("param", name)
        return float(self.machine.registers[self.row(name), 0])

    def reads(self, name: str) -> bool:
        """Whether the law or the file reads a sensor. If not, the plant is excused from supplying it."""
        elements = self._elements(name)
        if name in self._domain.symbols and not self._program.reads.isdisjoint(elements):
            return True
        for row, check in enumerate(self._program.checks):
            if check.symbol in elements:
                self.machine.checks[row], self.machine.bounds[row] = TIME, (0, np.inf)
        return False

    def metric(self, name: str) -> Floats:
        """A metric that the file defines, over the steps so far. A plant may derive its own from it."""
        defined = {name: metric for name, metric in self._metrics.items() if metric is not None}
        if name not in defined:
            raise self._lacks("metric", name)
        metric, steps = defined[name], self.machine.totals[0]
        alike = [other for other in defined if (defined[other].level is None) == (metric.level is None)]
        if metric.level is not None:
            return _quantile(self.machine.record[:, alike.index(name)], steps, metric.level)
        total = np.where(steps > 0, self.machine.totals[1 + alike.index(name)], np.nan)
        return total / np.maximum(steps, 1) if metric.aggregate == "average" else total

    def row(self, name: str) -> int:
        """Where a scalar is in `machine.registers`, for a compiled plant."""
        if name not in self._program.rows:
            raise self._lacks("scalar", name)
        self._rows[name] = self._program.rows[name]
        return self._program.rows[name]

    def sensor(self, name: str) -> int:
        """The same, for a scalar that the plant will write: the file must leave it undefined."""
        self._require_sensor(name)
        return self.row(name)

    def rows(self, name: str) -> Table:
        """Where a vector's elements are."""
        self._rows[name] = rows = np.array([self.row(e) for e in self._elements(name)], dtype=np.int64)
        return rows

    @cached_property
    def _still(self) -> Machine:
        return self.machine._replace(tallies=_NO_PAIRS, recorded=_NO_ROWS, moves=_NO_PAIRS, endings=_NO_ROWS)

    def _elements(self, name: str) -> list[str]:
        length = self._domain.symbols[name].length if name in self._domain.symbols else None
        return [name] if length is None else [f"{name}[{index}]" for index in range(length)]

    def _where(self, name: str) -> int | Table:
        if name in self._rows:
            return self._rows[name]
        return self.row(name) if self._elements(name) == [name] else self.rows(name)

    def _evaluate(self, machine: Machine, sensors: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        if self.step >= self.steps:
            raise InputError(f"the plant '{self._domain.plant}' took more than the file's {self.steps} steps")
        lanes = machine.registers[:, : len(self.seeds)]
        for name, values in sensors.items():
            self._require_sensor(name)
            try:
                lanes[self._where(name)] = values
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"the plant '{self._domain.plant}' must give '{name}' one number for each seed: {error}"
                ) from None
        tick(machine, self.step)
        controls = {}
        for symbol in self._domain.with_role("control"):
            values = lanes[self._where(symbol.name)]
            ends = symbol.bounds if self.saturates else None
            controls[symbol.name] = values.clip(*ends) if ends else values.copy()
        return controls

    def _require_sensor(self, name: str) -> None:
        domain = self._domain
        defined = name in domain.rules or name in domain.updates or name in domain.series
        if defined or name not in domain.symbols or domain.symbols[name].role in ("param", "control"):
            raise self._lacks("sensor (an aux without a rule)", name)

    def _lacks(self, what: str, name: str) -> InputError:
        hint = did_you_mean(name, set(self._domain.symbols) - {name}) or "declare it"
        return InputError(
            f"the plant '{self._domain.plant}' needs a {what} '{name}', "
            f"which '{self._domain.name}' lacks ({hint})"
        )


def _quantile(samples: Floats, counts: Floats, level: float) -> Floats:
    """NumPy's default quantile of each lane's first `counts` samples. The others are NaN, and sort last."""
    ordered, lanes = np.sort(samples.T, axis=1), np.arange(len(counts))
    position = level * np.maximum(counts - 1, 0)
    below, above = (
        ordered[lanes, index.astype(np.int64)] for index in (np.floor(position), np.ceil(position))
    )
    result: Floats = below + (above - below) * (position % 1)
    return result
