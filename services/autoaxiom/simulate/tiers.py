"""When a program is worth compiling. The results are the same either way, so this decides only speed."""

from __future__ import annotations

from functools import cached_property

from autoaxiom.language.domain import Horizon
from autoaxiom.runtime.vector import WIDTH
from autoaxiom.simulate.cost import FUSED_SHARE, fusing_seconds, step_seconds
from autoaxiom.simulate.fusion import fused
from autoaxiom.simulate.program import Program

# LLVM's time grows faster than a loop's length.
_MOST_INSTRUCTIONS = 3000
# Seconds of compiling that even a briefly tuned candidate wins back.
_SOON_EARNED = 0.06


class Tiered:
    """A program is interpreted until compiling it would have paid, or is about to."""

    def __init__(self, program: Program, horizon: Horizon) -> None:
        self.program = program
        self._fused: Program | None = None
        self._horizon, self._runs = horizon, 0

    def fused_for(self, runs: int, runs_ahead: int) -> Program | None:
        """Count so many more `runs`, and give the fused program if it has been earned."""
        self._runs += runs
        if self._fused is None and can_fuse(self.program):
            saving = self._saving_of_a_run * (self._runs + runs_ahead)
            self._fused = (
                fused(self.program, float(self._horizon.dt))
                if saving > fusing_seconds(self.program)
                else None
            )
        return self._fused

    @cached_property
    def _saving_of_a_run(self) -> float:
        return self._horizon.steps * (step_seconds(self.program) - step_seconds(self.program, FUSED_SHARE))


def usual_share(plant: Program) -> float:
    """What a search pays of a step's price. Most candidates on a large plant never earn their compiling."""
    return FUSED_SHARE if fusing_seconds(plant) <= _SOON_EARNED else 1.0


def can_fuse(program: Program) -> bool:
    return len(program.code) <= _MOST_INSTRUCTIONS


def fills_vectors(seeds: int, settings: int, together: int) -> bool:
    """Whether each group of settings takes whole vectors, and a vector's seeds are adjacent in a world."""
    groups = min(settings, together), settings % together
    return all(seeds * group % WIDTH == 0 for group in groups) and 0 in (seeds % WIDTH, WIDTH % seeds)
