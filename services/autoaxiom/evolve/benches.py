"""Where a task's simulations and proofs are done: in its own process, or spread over the workers."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from autoaxiom.caching import while_alive
from autoaxiom.evolve.runner import Runner
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.scoring import Scorer, Scores, end_to_end, side_by_side
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.system import System
from autoaxiom.verify import Verdict
from autoaxiom.verify.repair import Repair

# A piece of a sweep is worth sending if it takes this long.
PIECE_SECONDS = 0.02


class Bench(Protocol):
    """Where laws are simulated and proved."""

    @property
    def scorer(self) -> Scorer: ...

    def scores(
        self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int], runs_ahead: int
    ) -> Scores: ...

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]: ...

    def explained(self, law: Law, outcome: Outcome) -> Outcome: ...

    def verify(self, law: Law, effort: int) -> Verdict | None: ...

    def repair(self, law: Law, fallback: Law | None, effort: int) -> tuple[Repair, float]:
        """With the seconds that it took."""


@dataclass(frozen=True)
class OwnBench:
    """This process."""

    system: System
    robust: bool
    verifier: Verifier

    @cached_property
    def _simulator(self) -> Simulator:
        return self.system.simulator(robust=self.robust)

    @property
    def scorer(self) -> Scorer:
        return self._simulator.scorer

    def scores(
        self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int], runs_ahead: int
    ) -> Scores:
        return self._simulator.scores(law, constants, seeds, runs_ahead)

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        return self._simulator.trace(law, seeds)

    def explained(self, law: Law, outcome: Outcome) -> Outcome:
        return self.system.explained(law, outcome, robust=self.robust)

    def verify(self, law: Law, effort: int) -> Verdict | None:
        return self.verifier.verify(self.system.domain, law, effort)

    def repair(self, law: Law, fallback: Law | None, effort: int) -> tuple[Repair, float]:
        started = time.perf_counter()
        return self.verifier.repair(self.system.domain, law, fallback, effort), time.perf_counter() - started


@dataclass(frozen=True)
class SpreadBench:
    """Each request goes to a worker's own bench, and a sweep to many. A seed is a whole world, so the cuts
    change no figure."""

    bench: OwnBench
    runner: Runner
    seed_seconds: float
    most_pieces: Callable[[], int]  # fewer while many tasks share the workers
    abandoned: threading.Event = field(default_factory=threading.Event)

    @property
    def scorer(self) -> Scorer:
        return _scorer(self.bench.system.domain)

    def scores(
        self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int], runs_ahead: int
    ) -> Scores:
        settings = max(map(len, constants.values()), default=1)
        pieces = self._pieces(settings * len(seeds))
        groups = _cuts(settings, pieces)
        blocks = _cuts(len(seeds), pieces // len(groups))
        parts = self._ask(
            "scores",
            *(
                (law, {name: values[group] for name, values in constants.items()}, seeds[block], 0)
                for group in groups
                for block in blocks
            ),
        )
        return side_by_side(
            [end_to_end(parts[at : at + len(blocks)]) for at in range(0, len(parts), len(blocks))]
        )

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        parts = self._ask(
            "trace", *((law, seeds[block]) for block in _cuts(len(seeds), self._pieces(len(seeds))))
        )
        return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}

    def explained(self, law: Law, outcome: Outcome) -> Outcome:
        named: Outcome = self._ask("explained", (law, outcome))[0]
        return named

    def verify(self, law: Law, effort: int) -> Verdict | None:
        verdict: Verdict | None = self._ask("verify", (law, effort))[0]
        return verdict

    def repair(self, law: Law, fallback: Law | None, effort: int) -> tuple[Repair, float]:
        repaired, seconds = self._ask("repair", (law, fallback, effort))[0]
        return repaired, seconds

    def _pieces(self, runs: int) -> int:
        return max(1, min(int(runs * self.seed_seconds / PIECE_SECONDS), self.most_pieces()))

    def _ask(self, method: str, *requests: tuple[Any, ...]) -> list[Any]:
        if self.abandoned.is_set():
            raise CancelledError
        return self.runner.map(serve, [(self.bench, method, arguments) for arguments in requests])


def serve(job: tuple[OwnBench, str, tuple[Any, ...]]) -> Any:
    bench, method, arguments = job
    return getattr(bench, method)(*arguments)


@while_alive
def _scorer(domain: Domain) -> Scorer:
    return Scorer(flatten(domain, Law({})))


def _cuts(length: int, pieces: int) -> list[slice]:
    pieces = min(length, pieces)
    return [slice(*ends) for ends in pairwise(length * at // pieces for at in range(pieces + 1))]
