"""The evolution loop: propose, verify, repair, simulate, select (the paper's sections 3.2 to 3.4)."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from autoaxiom.errors import InputError
from autoaxiom.evolve import tasks
from autoaxiom.evolve.budget import plan
from autoaxiom.evolve.guards import apart
from autoaxiom.evolve.lab import Lab, pack
from autoaxiom.evolve.ledger import Ledger
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.ports import Replies, Runner
from autoaxiom.evolve.proposer import Brief, Proposal, Proposer, Step
from autoaxiom.evolve.records import Cost, Result, Round
from autoaxiom.evolve.result import Jury
from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.search.proposer import SearchProposer
from autoaxiom.evolve.selection import choose_finalists, choose_parents
from autoaxiom.evolve.state import State
from autoaxiom.evolve.tasks import Setting
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law

if TYPE_CHECKING:
    from autoaxiom.evolve.llm.settings import ModelSettings

# Candidates go out in a fixed number of batches, so that the result does not depend on the workers.
_BATCHES = 4


class Evolution:
    """One experiment's loop. Store each round with the state after it, and resume from the last."""

    def __init__(
        self,
        domain: Domain,
        options: EvolutionOptions,
        runner: Runner,
        replies: Replies,
        model: ModelSettings | None = None,
    ) -> None:
        self._seeds = _seed_laws(domain, options)
        self._domain, self._options, self._runner = domain, options, runner
        self._packed = pack(domain)
        self._cost = Lab(self._packed, options.seeds).simulator.cost
        self._proposer: Proposer = SearchProposer(options)
        if options.proposer == "llm":
            from autoaxiom.evolve.llm.proposer import ModelProposer

            self._proposer = ModelProposer(domain, options, runner, replies, model)

    def start(self) -> dict[str, Any]:
        return State().model_dump(mode="json")

    def finished(self, stored: dict[str, Any]) -> bool:
        state = State.model_validate(stored)
        return state.round >= self._options.rounds or state.stopped is not None

    def step(self, stored: dict[str, Any]) -> tuple[Round, dict[str, Any]]:
        started = time.perf_counter()
        state, options = State.model_validate(stored), self._options
        state.round += 1
        ledger = Ledger(self._domain, options, state)
        if state.round == 1:
            self._score_seed_laws(self._setting(state), ledger)
        self._evolve(self._setting(state), ledger)
        state.seconds += time.perf_counter() - started
        if (
            options.time_limit is not None
            and state.seconds >= options.time_limit
            and state.round < options.rounds
        ):
            state.stopped = state.stopped or "clock"
        return ledger.close(), state.model_dump(mode="json")

    def result(self, stored: dict[str, Any]) -> tuple[Result, Cost]:
        return Jury(self._domain, self._packed, self._options, self._runner).conclude(
            State.model_validate(stored)
        )

    def _setting(self, state: State) -> Setting:
        noise = state.best.variance**0.5 / state.scale if state.members else 0.0
        budget = plan(self._cost, self._options, noise=noise, last=state.round == self._options.rounds)
        return Setting(self._packed, self._options, state.round, budget)

    def _score_seed_laws(self, setting: Setting, ledger: Ledger) -> None:
        proposals = [
            Proposal(None, (Step("start", name, show_law(law), law.size),), apart(self._domain, law))
            for name, law in self._seeds.items()
        ]
        jobs = [(setting, slot, proposal, False) for slot, proposal in enumerate(proposals)]
        for finished in self._runner.map(tasks.finish, jobs):
            ledger.admit(finished, seeded=True)
        if not ledger.state.members:
            raise InputError(
                "the starting law is not proved, and no repair of it is: `autoaxiom repair` says why"
            )

    def _evolve(self, setting: Setting, ledger: Ledger) -> None:
        state, options, budget = ledger.state, self._options, setting.budget
        parents = choose_parents(state, options)
        leader = parse_law(parents[0].law)
        ((states, leader_loss, work),) = self._runner.map(tasks.observe, [(setting, leader)])
        ledger.work.add(work)
        setting = replace(setting, states=states, fallback=leader, scale=state.scale)
        screened = options.proposer == "search" and not options.faithful
        count = 1 if options.faithful else budget.candidates if screened else options.proposals
        proposals = self._proposer.propose(
            Brief(state.round, state, parents, Sample(self._domain, states), count)
        )
        ledger.receive(proposals)
        finalists = [proposal for proposal in proposals.items if proposal.guarded]
        if screened:
            batches = [(setting, batch, finalists[batch::_BATCHES]) for batch in range(_BATCHES)]
            survivors = []
            for entrants, work in self._runner.map(tasks.screen, batches):
                survivors += entrants
                ledger.work.add(work)
            # The race ran on a few seeds, which flatter or wrong every law alike.
            offset = 0.0 if leader_loss is None else leader_loss - parents[0].loss
            finalists = choose_finalists(state, options, survivors, offset, budget.finalists)
        jobs = [(setting, slot, proposal, not options.faithful) for slot, proposal in enumerate(finalists)]
        for finished in self._runner.map(tasks.finish, jobs):
            ledger.admit(finished)


def _seed_laws(domain: Domain, options: EvolutionOptions) -> dict[str, Law]:
    """The laws that the search begins with, by where they come from. The starting law is first."""
    for missing, fix in (
        (not domain.with_role("control"), "declares no `control`"),
        (domain.horizon is None, "has no `simulate` statement"),
        (domain.objective is None, "has no `minimize` or `maximize` statement"),
        (not domain.law.rules, "has no starting law"),
    ):
        if missing:
            raise InputError(f"the domain {domain.name} {fix}, so no law can be evolved for it")
    laws = {"starting law": domain.law}
    if options.law is not None:
        laws["given law"] = Law({**domain.law.rules, **parse_law(options.law).rules})
    for name, law in laws.items():
        for fault in check_law(domain, law):
            raise InputError(f"the {name} is rejected: {fault}")
    if not options.faithful and options.ablation != "no-iteration":
        for name, law in domain.baselines.items():
            if law.size <= options.max_size and law not in laws.values() and not check_law(domain, law):
                laws[f"baseline {name}"] = law
    return laws
