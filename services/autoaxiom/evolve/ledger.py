"""One round's bookkeeping: lineage, admissions to the population, lessons and cost."""

from __future__ import annotations

import math
from collections.abc import Sequence

from autoaxiom.evolve.candidate import Proposal, Step
from autoaxiom.evolve.examiner import Rank, Work
from autoaxiom.evolve.finishing import Finished, Scored
from autoaxiom.evolve.guards import counted_size
from autoaxiom.evolve.lessons import lesson_of
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.proposers.base import Proposals
from autoaxiom.evolve.records import Axiom, Cost, Round
from autoaxiom.evolve.selection.base import Selection
from autoaxiom.evolve.state import Improvement, Member, State
from autoaxiom.language.domain import Law
from autoaxiom.language.printer import show_law
from autoaxiom.system.estimates import estimate, metric_estimates

_NOTABLE_GAIN = 0.005  # of the difference that matters. By default, less would not change the result.
_AGENTS = ("radical", "guardian", "consensus")
_LARGEST_LOSS = 1e150  # whose square is still finite


class Ledger:
    """Opens the round after `state`, on a copy of it."""

    def __init__(self, state: State, options: LoopOptions, selection: Selection) -> None:
        growing = {name: list(getattr(state, name)) for name in ("members", "history", "improvements")}
        self.state = state.model_copy(update=growing)
        self.number = state.round + 1
        self.work = Work()
        self._options, self._selection = options, selection
        self._axioms: list[Axiom] = []
        self._cost, self._candidates = Cost(), 0
        self._proposer: str | None = None
        # For each law that a model gave: its lesson's place in the history, and the rank that it tells of.
        self._taught: dict[str | None, tuple[int, Rank]] = {}

    def continued(self) -> Ledger:
        """A copy, so that an interrupt leaves this one as it is."""
        copy = Ledger(self.state, self._options, self._selection)
        copy._axioms = list(self._axioms)
        copy.work.add(self.work)
        return copy

    def found(self, finished: Finished) -> Member | None:
        """Take in a law that the study begins with. None if it did not pass the verifier."""
        return next(iter(self._admit(finished, 0)[1]), None)

    def receive(self, proposals: Proposals, proposer: str) -> None:
        state = self.state
        self._cost, self._candidates, self._proposer = proposals.cost, len(proposals.items), proposer
        state.usable += proposals.usable
        state.unusable = 0 if proposals.usable else state.unusable + proposals.unusable
        state.tokens += proposals.cost.tokens
        state.usd += proposals.cost.usd
        state.models = state.models | proposals.models
        state.note(*proposals.notes)
        if proposals.capped:
            state.stopped = "cap"
        for proposal in (proposal for proposal in proposals.items if proposal.candidate is None):
            lineage = self._write_lineage(proposal)
            # Where only a later agent had nothing to add, the law before it is counted by itself.
            if proposal.steps[-1].law or not any(step.law for step in proposal.steps):
                state.proposals += 1
                state.violations += 1
                self._learn(proposal, lineage)

    def admit(self, finished: Finished) -> None:
        state = self.state
        # Small gains add up.
        bar = state.best.rank.plus(state.small_gains - _NOTABLE_GAIN * state.scale.difference)
        before = state.best.rank.loss
        lineage, members = self._admit(finished, self.number)
        if state.best.rank < bar:
            state.last_gain, state.small_gains = self.number, 0.0
        elif state.best.rank.loss < before:
            state.small_gains += before - state.best.rank.loss
        if finished.proposal.steps[0].role == "tuner":
            return  # a member that was tuned again is no proposal
        self._learn(finished.proposal, lineage, members)
        if finished.proposal.draft and finished.proposal.steps[0].call:
            return  # a model's law has been counted as it was given
        # Without a verdict, a violation shows only when a simulation runs into it.
        unchecked = lineage[-1].verdict is None and any(member.failure for member in members)
        state.proposals += 1
        state.violations += finished.violated or unchecked
        state.repairs += finished.violated and bool(members)

    def close(self) -> Round:
        state, work = self.state, self.work
        state.round = self.number
        state.simulations += work.simulations
        state.overran |= work.overran
        leader = self._selection.best(state)
        state.trim(leader)
        best = None if leader.failure else leader
        seconds = {"smt_seconds": work.smt_seconds, "simulation_seconds": work.simulation_seconds}
        return Round(
            number=self.number,
            axioms=self._axioms,
            best=best.key if best else None,
            best_law=show_law(best.law) if best else None,
            objective=best.objective if best else None,
            metrics=best.metrics if best else {},
            candidates=self._candidates,
            simulations=work.simulations,
            cost=self._cost.model_copy(update=seconds),
        )

    def _admit(self, finished: Finished, round_: int) -> tuple[list[Axiom], list[Member]]:
        state, proposal = self.state, finished.proposal
        lineage, members = self._write_lineage(proposal), []
        for place, scored in finished.scored.items():
            axiom = lineage[place]
            member = self._member(scored, axiom, round_, proposal.family or lineage[0].key, finished.violated)
            member.annealed = self._selection.annealed(member, scored.trial, state)
            axiom.objective, axiom.metrics, axiom.failure = member.objective, member.metrics, member.failure
            if member.objective:
                axiom.loss, axiom.annealed = member.loss, member.annealed
            self._note_improvement(proposal, member)
            if all(member.law != other.law for other in state.members):
                state.members.append(member)
            members.append(member)
        return lineage, members

    def _write_lineage(self, proposal: Proposal) -> list[Axiom]:
        """A model's law is written once, though both its own repair and the next agent's law descend from
        it.
        """
        parent, lineage = proposal.parent, []
        for step in proposal.steps:
            axiom = next((axiom for axiom in self._axioms if step.call and axiom.call == step.call), None)
            if axiom is None:
                key = f"{self.number}.{len(self._axioms) + 1}"
                self._axioms.append(axiom := _axiom(key, parent, step, self.state.guard, self._proposer))
            axiom.verdict = axiom.verdict or step.verdict
            lineage.append(axiom)
            parent = axiom.key
        return lineage

    def _member(self, scored: Scored, axiom: Axiom, round_: int, family: str, violated: bool) -> Member:
        trial = scored.trial
        failure = (
            trial.failure or scored.objection or (None if trial.scored else "its objective is undefined")
        )
        if axiom.size > self._options.max_size and axiom.role != "start":
            failure = failure or f"it has {axiom.size} nodes, past the size limit"
        return Member(
            key=axiom.key,
            round=round_,
            family=family,
            core=scored.candidate.core,
            guard=scored.candidate.guard,
            size=axiom.size,
            loss=trial.loss if trial.scored else 0.0,
            fragility=scored.fragility,
            variance=float(trial.losses.clip(-_LARGEST_LOSS, _LARGEST_LOSS).var()) if trial.scored else 0.0,
            excess=trial.excess,
            rests_on=list(axiom.verdict.rests_on) if axiom.verdict else [],
            violated=violated,
            failure=failure,
            objective=estimate(trial.outcome.objective) if trial.scored else None,
            metrics=metric_estimates(trial.outcome),
        )

    def _note_improvement(self, proposal: Proposal, member: Member) -> None:
        for parent in self.state.members:
            if parent.key == proposal.parent and member.failure is None and member.loss < parent.loss:
                before, after = show_law(parent.law), show_law(member.law)
                self.state.improvements.append(
                    Improvement(before=before, after=after, gain=parent.loss - member.loss)
                )

    def _learn(self, proposal: Proposal, lineage: list[Axiom], members: Sequence[Member] = ()) -> None:
        """Where one law of a model was tuned in several ways, its lesson tells of the best."""
        history, lesson = (
            self.state.history,
            lesson_of(self.number, proposal.steps, lineage, self.state.guard),
        )
        rank = members[-1].rank if members else Rank(True, math.inf, True, math.inf)
        if lesson.given in self._taught:
            place, earlier = self._taught[lesson.given]
            if rank < earlier:
                history[place], self._taught[lesson.given] = lesson, (place, rank)
            return
        if lesson.given:
            self._taught[lesson.given] = len(history), rank
        history.append(lesson)


def _axiom(key: str, parent: str | None, step: Step, guard: Law, proposer: str | None) -> Axiom:
    return Axiom(
        key=key,
        parent=parent,
        role=step.role,
        operator=step.operator,
        law=step.text,
        size=counted_size(guard, step.law) if step.law else 0,
        verdict=step.verdict,
        failure=step.failure,
        proposer=step.proposer or (proposer if step.role in _AGENTS else None),
        reason=step.reason,
        call=step.call,
    )
