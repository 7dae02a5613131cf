"""Running laws on a domain."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.vector import WIDTH
from autoaxiom.simulate.cost import SEED_SECONDS, law_seconds, step_seconds
from autoaxiom.simulate.equations import Equations, law_equations, plant_equations
from autoaxiom.simulate.loop import Loop, Scenario
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.plant import Plant
from autoaxiom.simulate.probing import Probed, measured_step_seconds, probe
from autoaxiom.simulate.program import Compiled, Program
from autoaxiom.simulate.scoring import Scorer, Scores, end_to_end, side_by_side
from autoaxiom.simulate.stepping import FUSED_LANES, Table, run_steps
from autoaxiom.simulate.tiers import Tiered, fills_vectors, usual_share
from autoaxiom.simulate.windows import Windows
from autoaxiom.simulate.world import Worlds

# A register of this many lanes is 1 KiB, so that the few dozen that a step uses stay in the first cache.
LANES = 128
TRACE_SAMPLES = 500
# Quantiles are exact, so they keep every step's value. A longer run takes fewer lanes at a time.
MAX_SAMPLES = 2**22


class Simulator:
    """A domain, compiled once for any number of laws. Laws must have passed Tier I.

    Without a `plant`, the file's own rules are the whole system. With `robust`, each seed draws its own
    value of every param that has a range, which the law does not know.
    """

    def __init__(self, domain: Domain, plant: Plant | None = None, *, robust: bool = False) -> None:
        if domain.horizon is None:
            raise InputError(f"'{domain.name}' has no horizon: add a line such as 'simulate 600 steps of 1'")
        self.domain, self._plant, self._steps = domain, plant, domain.horizon.steps
        self._flat = flat = flatten(domain, Law({}))
        self._equations = plant_equations(flat, robust=robust)
        unsupplied = [*self._equations.inputs, *(name for name, m in flat.metrics.items() if m is None)]
        if plant is None and unsupplied:
            raise InputError(
                f"nothing supplies '{unsupplied[0]}' in '{domain.name}': define it, or name a 'plant'"
            )
        samples = self._steps * len(self._equations.outputs)
        if samples > MAX_SAMPLES:
            raise InputError(
                f"quantiles can keep {MAX_SAMPLES:,} values for a run, not {samples:,}: use fewer steps"
            )
        self._most_lanes = min(getattr(plant, "LANES", FUSED_LANES), MAX_SAMPLES // max(samples, 1))
        # A plant takes one value of a param for all its lanes, so they can then hold only one seed.
        varied = robust and plant is not None and any(param.bounds for param in flat.with_role("param"))
        self._block = 1 if varied else min(LANES, self._most_lanes)
        self._scenario = Scenario(domain, flat, domain.horizon, Windows(flat, self._steps))
        self._worlds = Worlds(self._scenario, self._equations)
        self.scorer = Scorer(flat)
        self.resetting_seconds = 0.0  # that the plant has spent before the first steps of its runs
        # A tuner sweeps one law many times over.
        self._own, self._linked = lru_cache(8)(self._law_equations), lru_cache(8)(self._link)

    @cached_property
    def cost(self) -> float:
        """About the CPU seconds of one seed under a law that a search might try. No clock is read,
        unless the cost `is_measured`."""
        replayed = self._worlds.fit(100)
        compiled = self._worlds.rest if replayed else self._whole
        bare = compiled.link(Equations())
        share = usual_share(bare) if self._plant is None else 1.0
        law = law_seconds(share) * len(self._equations.controls)
        if not check_law(self.domain, self.domain.law):
            # Candidates descend from the starting law, so a dear one makes them dear.
            own = self._whole.link(self._own(self.domain.law))
            law = max(law, step_seconds(own, share) - step_seconds(self._whole.link(Equations()), share))
        plant = (
            measured_step_seconds(self, self.probed)
            if self.is_measured
            else getattr(self._plant, "STEP_SECONDS", 0.0)
        )
        rules = step_seconds(bare, share, self._worlds.width if replayed else 0)
        return share * SEED_SECONDS + self._steps * (rules + law + plant)

    @cached_property
    def is_measured(self) -> bool:
        return self._plant is not None and not hasattr(self._plant, "STEP_SECONDS")

    @cached_property
    def probed(self) -> Probed:
        return probe(self)

    @cached_property
    def notes(self) -> list[str]:
        """What a user should know of the plant."""
        return []

    def run(self, law: Law, seeds: Sequence[int]) -> Outcome:
        return self.sweep(law, {}, seeds)[0]

    def sweep(self, law: Law, settings: Mapping[str, ArrayLike], seeds: Sequence[int]) -> list[Outcome]:
        """What `run` would give for each setting of the law's `#` symbols."""
        return self.scorer.outcomes(self.scores(law, settings, seeds))

    def scores(
        self, law: Law, settings: Mapping[str, ArrayLike], seeds: Sequence[int], runs_ahead: int = 0
    ) -> Scores:
        """A sweep as one table. `runs_ahead` are those that the caller will go on to ask of this law."""
        started = time.perf_counter()
        values = (
            np.array(list(settings.values()), dtype=np.float64, ndmin=2) if settings else np.empty((0, 1))
        )
        every = _seed_array(seeds)
        replay = self._worlds.fit(len(every)) and self._worlds.serve(self._own(law))
        parts = [
            self._on_block(law, tuple(settings), values, block, replay, runs_ahead)
            for block in self._blocks(every)
        ]
        return end_to_end(parts)._replace(seconds=time.perf_counter() - started)

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        """Every scalar symbol and `t`, as [sampled step, seed]. A run that has ended reads NaN."""
        program = self._linked(law, (), False).program
        program = replace(program, reads=frozenset(program.rows))
        names = [name for name in program.rows if not name.startswith("@")]
        rows = np.array([program.rows[name] for name in names], dtype=np.int64)
        every, stride = _seed_array(seeds), -(-self._steps // TRACE_SAMPLES)
        records = []
        for block in self._blocks(every):
            loop = Loop(
                self._scenario,
                program,
                block,
                recorded=np.concatenate([program.outputs, rows]),
                stride=stride,
            )
            self._drive(loop)
            records.append(loop.machine.record[:, len(program.outputs) :])
        return dict(zip(names, np.concatenate(records, axis=2).transpose(1, 0, 2), strict=True))

    @cached_property
    def _whole(self) -> Compiled:
        return Compiled(self._equations)

    def _law_equations(self, law: Law) -> Equations:
        return law_equations(flatten(self.domain, law), self._equations)

    def _link(self, law: Law, tunable: tuple[str, ...], replayed: bool) -> Tiered:
        if not replayed:
            return Tiered(self._whole.link(self._own(law), tunable), self._scenario.horizon)
        program = self._worlds.rest.link(self._own(law), tunable)
        # A plant may look at any column.
        return Tiered(
            program.fed(self._worlds.columns, every=self._plant is not None), self._scenario.horizon
        )

    def _blocks(self, seeds: Table) -> list[Table]:
        return [seeds[first : first + self._block] for first in range(0, len(seeds), self._block)]

    def _on_block(
        self,
        law: Law,
        tunable: tuple[str, ...],
        settings: Floats,
        asked: Table,
        replay: bool,
        runs_ahead: int,
    ) -> Scores:
        """Every setting on one block of seeds, as many together as the lanes hold."""
        seeds, count = self._in_whole_vectors(asked) if self._plant is None else asked, settings.shape[1]
        world = self._worlds.of(seeds) if replay else None
        linked = self._linked(law, tunable, world is not None)
        program, together = linked.program, min(FUSED_LANES, self._most_lanes) // len(seeds)
        may_fuse = self._plant is None and fills_vectors(len(seeds), count, together)
        if may_fuse and (fused := linked.fused_for(count * len(seeds), runs_ahead)):
            program = fused
            if world is not None and len(seeds) < WIDTH:
                world = np.tile(world, WIDTH // len(seeds))
        else:
            together = min(LANES // len(seeds), together)
        groups = (settings[:, first : first + together] for first in range(0, count, together))
        scores = side_by_side([self._scored(program, group, seeds, world) for group in groups])
        return scores._replace(figures=scores.figures[..., : len(asked)])

    def _in_whole_vectors(self, seeds: Table) -> Table:
        """With the last seed repeated in the lanes that would be idle, where those are few."""
        idle = -len(seeds) % WIDTH
        if not idle or len(seeds) < WIDTH or len(seeds) + idle > self._block:
            return seeds
        return np.concatenate([seeds, seeds[-1:].repeat(idle)])

    def _scored(self, program: Program, settings: Floats, seeds: Table, world: Floats | None) -> Scores:
        loop = Loop(
            self._scenario,
            program,
            np.concatenate([seeds] * settings.shape[1]),
            constants=settings.repeat(len(seeds), axis=1),
            world=world,
            recorded=program.outputs,
        )
        return self.scorer.score(loop, program.checks, self._drive(loop), settings.shape[1])

    def _drive(self, loop: Loop) -> Mapping[str, ArrayLike]:
        if self._plant is None:
            run_steps(loop.machine, self._steps)
            return {}
        started = time.perf_counter()
        supplied = self._plant.simulate(loop)
        self.resetting_seconds += (loop.first_tick or started) - started
        if not isinstance(supplied, Mapping):
            raise InputError(
                f"the plant '{self.domain.plant}' must return a dict of its metrics, even if empty"
            )
        return supplied


def _seed_array(seeds: Sequence[int]) -> Table:
    if not len(seeds):
        raise InputError("a simulation needs at least one seed")
    return np.array(seeds, dtype=np.int64)
