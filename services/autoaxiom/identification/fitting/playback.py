"""Equations on the simulator's step kernel, with a log in place of a law."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from autoaxiom.language.ir import Expr, const, sym, symbols
from autoaxiom.runtime.machine import Floats, execute
from autoaxiom.simulate.equations import Equations
from autoaxiom.simulate.program import Compiled
from autoaxiom.simulate.stepping import Machine, run_steps

# With more lanes than this, a step's registers no longer fit the cache.
_LANES = 256
# Work is counted in instructions on one lane. An instruction takes as long to start as to run on this many
# lanes, and as long to compile as to run on this many.
_IDLE_LANES, _COMPILING = 16, 150_000
_NONE, _NO_PAIRS = np.empty(0, dtype=np.int64), np.empty((0, 2), dtype=np.int64)


class Meter:
    """Counts work, so that a budget gives the same answer on any machine."""

    def __init__(self) -> None:
        self.work = 0.0

    def counted(self, answers: Sequence[tuple[Any, Meter]]) -> list[Any]:
        """What some tasks gave, each beside its own meter."""
        self.work += sum(meter.work for _, meter in answers)
        return [answer for answer, _ in answers]


class Playback:
    """Each lane has its own `params` and initial states. Any other symbol that is read is `driven`."""

    def __init__(
        self,
        rules: Mapping[str, Expr],
        nexts: Mapping[str, Expr],
        readings: Sequence[Expr],
        params: Sequence[str],
    ) -> None:
        self.states, self.params, self.meter = list(nexts), list(params), Meter()
        own = {*rules, *nexts, *params}
        self.driven = [
            name for name in symbols(*rules.values(), *nexts.values(), *readings) if name not in own
        ]
        equations = Equations(
            initial=dict.fromkeys(nexts, const(0)),
            rules=rules,
            nexts=nexts,
            inputs=(*self.driven, *params),
            outputs=(*readings, *map(sym, nexts)),
        )
        self._program = program = Compiled(equations).link(Equations())
        self._sensors = len(readings)
        self._feeds = np.array(list(enumerate(program.rows[name] for name in self.driven)), dtype=np.int64)
        self._settings = [program.rows[name] for name in (*params, *nexts)]
        self._blank = program.tape.registers(1)
        execute(program.setup, self._blank, 1)

    def metered_by(self, meter: Meter) -> Playback:
        """Compiling is charged whether or not it was kept, so that the work is the same in any process."""
        other = copy(self)
        other.meter = meter
        meter.work += _COMPILING * len(self._program.code)
        return other

    def run(self, values: Floats, starts: Floats, feed: Floats, *, with_states: bool = False) -> Floats:
        """The readings, and then the states if asked for, as [variant, segment, step, output].

        `values` is [variant, param] and `starts` [variant, segment, state]. `feed` is [step, driven,
        segment], or has the segments of each variant in turn. A fault gives NaN.
        """
        variants, segments, _ = starts.shape
        settings = np.vstack(
            [np.repeat(values, segments, axis=0).T, starts.reshape(variants * segments, -1).T]
        )
        outputs = self._program.outputs[: None if with_states else self._sensors]
        width, blocks = max(_LANES // segments, 1) * segments, []
        for first in range(0, variants * segments, width):
            block = slice(first, first + width)
            fed = feed if feed.shape[2] == segments else np.ascontiguousarray(feed[:, :, block])
            blocks.append(self._block(settings[:, block], fed, outputs).transpose(2, 0, 1))
        return np.concatenate(blocks).reshape(variants, segments, len(feed), len(outputs))

    def _block(self, settings: Floats, feed: Floats, outputs: np.ndarray) -> Floats:
        program, lanes = self._program, settings.shape[1]
        registers = np.repeat(self._blank[:, :1], lanes, axis=1)
        registers[self._settings] = settings
        machine = Machine(
            registers=registers,
            live=np.ones(lanes, dtype=np.bool_),
            seeds=_NONE,
            dt=0.0,
            code=program.code,
            streams=_NONE,
            series=np.empty(0),
            world=feed,
            feeds=self._feeds.reshape(-1, 2),
            checks=_NONE,
            bounds=np.empty((0, 2)),
            first_only=0,
            breaches=np.empty((3, 0)),
            tallies=_NO_PAIRS,
            totals=np.empty((0, 0)),
            recorded=outputs,
            record=np.empty((len(feed), len(outputs), lanes)),
            stride=1,
            moves=program.moves,
            endings=_NONE,
        )
        run_steps(machine, len(feed))
        # Handling a recorded number afterwards costs about as much as this many instructions.
        self.meter.work += len(feed) * (lanes + _IDLE_LANES) * (len(program.code) + 50 * len(outputs))
        return machine.record
