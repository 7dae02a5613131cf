"""The evolution loop: propose, verify, repair, simulate, select (the paper's sections 3.2 to 3.4)."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from autoaxiom.errors import InputError
from autoaxiom.evolve.assignment import Assignment, Dispatcher, Task
from autoaxiom.evolve.examiner import Work
from autoaxiom.evolve.finishing import finish
from autoaxiom.evolve.founders import found, founding_laws, guard_of, proved_again
from autoaxiom.evolve.ledger import Ledger
from autoaxiom.evolve.options import MAX_SIZE, ROUNDS, SEEDS, TOLERANCE, LoopOptions
from autoaxiom.evolve.proposers.base import Brief, Parent, Proposer
from autoaxiom.evolve.proposers.search import Search
from autoaxiom.evolve.records import Cost, Front, Result, Round
from autoaxiom.evolve.runner import InProcess, Runner
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.selection.base import Selection
from autoaxiom.evolve.selection.jury import Jury
from autoaxiom.evolve.selection.racing import Racing
from autoaxiom.evolve.state import VERSION, State
from autoaxiom.evolve.tuning.budget import plan
from autoaxiom.evolve.tuning.tuner import batch
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Law
from autoaxiom.system import System

_OBSERVED_SEEDS = 4


class Study:
    """The search for a law of one domain, which `load` or `parse` gives.

    `law` is a law to go on from, beside the domain's starting law. The options are those of
    `autoaxiom run`. By default the `proposer` is `Search()`, the `selection` is `Racing()`, and the
    `runner` is this process. The same `seed` gives the same law on any runner, however the rounds are
    split between calls of `run`.
    """

    def __init__(
        self,
        domain: System,
        law: str | None = None,
        seed: int = 0,
        *,
        seeds: int = SEEDS,
        max_size: int = MAX_SIZE,
        effort: float = 1.0,
        tolerance: float = TOLERANCE,
        robust: bool = False,
        strict: bool = False,
        proposer: Proposer | None = None,
        selection: Selection | None = None,
        verifier: Verifier | None = None,
        runner: Runner | None = None,
    ) -> None:
        if not isinstance(domain, System):
            raise InputError("a Study takes what autoaxiom.load or autoaxiom.parse gives")
        if proposer is not None and not hasattr(proposer, "propose"):
            raise InputError(f"a proposer is an object such as autoaxiom.Search(), not {proposer!r}")
        self._system = domain
        self._options = _checked(
            law=law,
            seed=seed,
            seeds=seeds,
            max_size=max_size,
            effort=effort,
            tolerance=tolerance,
            robust=robust,
            strict=strict,
        )
        self._proposer, self._selection = proposer or Search(), selection or Racing()
        self._verifier, self._runner = verifier or Verifier(), runner or InProcess()
        self._verifier = replace(self._verifier, strict=True) if strict else self._verifier
        self._founders = founding_laws(domain.domain, self._options, self._selection)
        self._cost = domain.cost(robust=robust)
        self.rounds: list[Round] = []
        self.state = State(cost=self._cost, notes=domain.robust_notes() if robust else [])
        # The first round, once its founders are scored. An interrupt in that round then leaves those.
        self._founded: Ledger | None = None
        self._conclusion: tuple[State, Result, Cost] | None = None

    def run(self, rounds: int = ROUNDS, *, progress: bool = True) -> Study:
        """Run that many more rounds, with a line on standard error for each.

        An interrupt loses only the round that it fell in.
        """
        if not isinstance(rounds, int) or rounds < 1:
            raise InputError(f"rounds must be a whole number from 1, not {rounds!r}")
        last = self.state.round + rounds
        for round_ in self.advance(last):
            self.rounds.append(round_)
            if progress:
                best = round_.objective or "none yet"
                print(f"round {round_.number}/{last}  best {best}", file=sys.stderr, flush=True)
        return self

    @property
    def best(self) -> Result:
        """The smallest proved law within the tolerance of the best, scored on the test seeds."""
        return self.conclude()[0]

    @property
    def front(self) -> Front:
        """The best proved law of each size."""
        return Front(self.best.front)

    def advance(self, last: int, time_limit: float | None = None) -> Iterator[Round]:
        """Each round up to `last`, as it ends. `state` is then what resumes the study. Internal."""
        while self.state.round < last and self.state.stopped is None:
            started = time.perf_counter()
            ledger = self._open_round()
            self._evolve(ledger)
            round_, state = ledger.close(), ledger.state
            state.seconds += time.perf_counter() - started
            if time_limit is not None and state.seconds >= time_limit and state.round < last:
                state.stopped = state.stopped or "clock"
            self.state, self._founded = state, None
            yield round_

    def conclude(self) -> tuple[Result, Cost]:
        """The result of the rounds so far, and what choosing it cost. Internal."""
        if self._conclusion is None or self._conclusion[0] is not self.state:
            state, work = self._open_round().state, Work()
            result = Jury(self._dispatcher(state, work), self._selection, state).conclude(self._proposer.name)
            cost = Cost(smt_seconds=work.smt_seconds, simulation_seconds=work.simulation_seconds)
            self._conclusion = self.state, result, cost
        return self._conclusion[1:]

    def _open_round(self) -> Ledger:
        """The next round's ledger, with a population in it."""
        if self.state.version != VERSION:
            self.state = proved_again(self.state, self._dispatcher(self.state, Work()))
        if self.state.members:
            return Ledger(self.state, self._options, self._selection)
        if self._founded is None:
            ledger = Ledger(self.state, self._options, self._selection)
            (ledger.state.guard,) = self._dispatcher(ledger.state, ledger.work).map(guard_of, [None])
            found(self._founders, self._dispatcher(ledger.state, ledger.work), ledger)
            self._founded = ledger
        return self._founded.continued()

    def _evolve(self, ledger: Ledger) -> None:
        state, domain = ledger.state, self._system.domain
        members = self._selection.parents(state, self._options)
        dispatcher = self._dispatcher(state, ledger.work, fallback=members[0].law)
        visited = dispatcher.spread(_visited, [(member.law, member.round) for member in members])
        parents = [
            Parent(m, Sample(domain, m.law, states)) for m, states in zip(members, visited, strict=True)
        ]
        proposals = self._proposer.propose(Brief(state, parents, dispatcher))
        ledger.receive(proposals, self._proposer.name)
        usable = [proposal for proposal in proposals.items if proposal.candidate]
        finalists = self._selection.finalists(dispatcher, state, members, usable)
        for finished in dispatcher.spread(finish, finalists):
            ledger.admit(finished)

    def _dispatcher(self, state: State, work: Work, fallback: Law | None = None) -> Dispatcher:
        scale = state.scale
        noise = state.best.variance**0.5 / scale.difference if state.members else 0.0
        budget = plan(
            state.cost or self._cost,
            self._options,
            noise=noise,
            rounds=state.round,
            last_gain=state.last_gain,
        )
        assignment = Assignment(
            self._system, self._options, self._verifier, state.round + 1, budget, scale, fallback, state.guard
        )
        return Dispatcher(assignment, self._runner, state.cost or self._cost, work)

    def __repr__(self) -> str:
        return f"<Study of {self._system.name}, after round {self.state.round}>"

    def _repr_html_(self) -> str | None:
        return self.best._repr_html_() if self.state.round else None


def _visited(task: Task, parent: tuple[Law, int]) -> States:
    """On seeds that the round of its birth picks, so that what a worker has made of them stays true."""
    (law, born), seeds = parent, task.assignment.seeds
    return States.visited(task.examiner, law, batch(seeds, min(_OBSERVED_SEEDS, len(seeds)), born))


def _checked(**given: Any) -> LoopOptions:
    try:
        return LoopOptions(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}") from None
