"""One round's bookkeeping: lineage, admissions to the population, lessons and cost."""

from __future__ import annotations

from autoaxiom.evolve.annealing import LOWEST, annealed, bounded, diversity
from autoaxiom.evolve.lab import Trial, Work
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposer import Proposal, Proposals
from autoaxiom.evolve.records import Axiom, Cost, Round
from autoaxiom.evolve.selection import by_annealed, steering
from autoaxiom.evolve.state import Improvement, Lesson, Member, State
from autoaxiom.evolve.tasks import Finished
from autoaxiom.language.domain import Domain
from autoaxiom.language.printer import show_law
from autoaxiom.system.estimates import estimate, metric_estimates


class Ledger:
    """Changes `state` in place."""

    def __init__(self, domain: Domain, options: EvolutionOptions, state: State) -> None:
        self.state, self.work = state, Work()
        self._domain, self._options = domain, options
        self._axioms: list[Axiom] = []
        self._cost, self._candidates = Cost(), 0

    def receive(self, proposals: Proposals) -> None:
        state = self.state
        self._cost, self._candidates = proposals.cost, len(proposals.items)
        self.work.add(proposals.work)
        state.tokens += proposals.cost.tokens
        state.usd += proposals.cost.usd
        state.models |= proposals.models
        state.notes = list(dict.fromkeys(state.notes + proposals.notes))
        if proposals.capped:
            state.stopped = "cap"
        for proposal in proposals.items:
            if proposal.guarded is None:
                state.proposals += 1
                state.violations += 1
                self._learn(self._write_lineage(proposal))

    def admit(self, finished: Finished, *, seeded: bool = False) -> None:
        state, trial = self.state, finished.trial
        self.work.add(finished.work)
        lineage = self._write_lineage(finished.proposal)
        if trial is not None:
            member = self._member(finished, trial, lineage[-1])
            if seeded and not self._axioms[: -len(lineage)]:
                state.start = member
            if member.objective:
                self._note_improvement(finished.proposal, member)
            state.members += [member] if all(member.law != other.law for other in state.members) else []
            member.annealed = self._annealed(member, trial, 0 if seeded else state.round)
            last = lineage[-1]
            last.objective, last.metrics, last.failure = member.objective, member.metrics, member.failure
            last.annealed = member.annealed if member.objective else None
        if not seeded and finished.proposal.steps[0].role != "tuner":
            # With the verifier off, a violation shows only when a simulation runs into it.
            unchecked = self._options.ablation == "no-verifier" and trial is not None and not trial.eligible
            state.proposals += 1
            state.violations += finished.violated or unchecked
            state.repairs += finished.repaired
            self._learn(lineage)

    def close(self) -> Round:
        state, work = self.state, self.work
        state.simulations += work.simulations
        state.overran |= work.overran
        state.trim()
        best = None
        if state.eligible:
            best = by_annealed(state) if self._options.faithful else min(state.eligible, key=lambda m: m.rank)
        seconds = {"smt_seconds": work.smt_seconds, "simulation_seconds": work.simulation_seconds}
        return Round(
            number=state.round,
            axioms=self._axioms,
            best=best.key if best else None,
            best_law=best.law if best else None,
            objective=best.objective if best else None,
            metrics=best.metrics if best else {},
            candidates=self._candidates,
            simulations=work.simulations,
            cost=self._cost.model_copy(update=seconds),
        )

    def _write_lineage(self, proposal: Proposal) -> list[Axiom]:
        parent, first = proposal.parent, len(self._axioms)
        for step in proposal.steps:
            key = f"{self.state.round}.{len(self._axioms) + 1}"
            self._axioms.append(Axiom(key=key, parent=parent, **vars(step)))
            parent = key
        return self._axioms[first:]

    def _member(self, finished: Finished, trial: Trial, axiom: Axiom) -> Member:
        guarded = finished.proposal.guarded
        assert guarded is not None
        too_long = axiom.size > self._options.max_size and axiom.role != "start"
        failure = trial.failure or (None if trial.scored else "its objective is undefined")
        return Member(
            key=axiom.key,
            round=self.state.round if finished.proposal.parent else 0,
            law=axiom.law,
            core=show_law(guarded.core),
            guard=show_law(guarded.guard),
            size=axiom.size,
            loss=trial.loss if trial.scored else 0.0,
            variance=float(trial.losses.clip(-1e150, 1e150).var()) if trial.scored else 0.0,
            excess=trial.excess,
            violated=finished.violated,
            failure=failure or (f"it has {axiom.size} nodes, past the size limit" if too_long else None),
            objective=estimate(trial.outcome.objective) if trial.scored else None,
            metrics=metric_estimates(trial.outcome),
        )

    def _annealed(self, member: Member, trial: Trial, number: int) -> float:
        options = self._options
        if not trial.scored:
            return 2 * LOWEST
        if not options.faithful:
            return steering(member, self.state, options)
        # The paper guides its loop by a domain's reward, where it has one.
        performance = trial.outcome.metrics["reward"] if "reward" in member.metrics else -trial.losses
        if options.ablation == "no-iteration":
            return bounded(float(performance.mean()))
        novelty = diversity(len(member.law), len(show_law(self._domain.law)))
        return bounded(
            annealed(
                float(performance.mean()),
                float(performance.var()),
                violated=member.violated,
                novelty=novelty,
                number=number,
                rounds=options.rounds,
            )
        )

    def _note_improvement(self, proposal: Proposal, member: Member) -> None:
        for parent in self.state.members:
            if parent.key == proposal.parent and member.failure is None and member.loss < parent.loss:
                gain = parent.loss - member.loss
                self.state.improvements.append(Improvement(before=parent.law, after=member.law, gain=gain))

    def _learn(self, lineage: list[Axiom]) -> None:
        verdicts = (axiom.verdict for axiom in lineage if axiom.verdict)
        troubles = [verdict["message"] for verdict in verdicts if verdict["verdict"] != "proved"]
        troubles += [axiom.failure for axiom in lineage if axiom.failure]
        last = lineage[-1]
        self.state.history.append(
            Lesson(
                round=self.state.round,
                law=last.law,
                objective=last.objective.mean if last.objective else None,
                annealed=last.annealed,
                trouble="; ".join(dict.fromkeys(troubles)) or None,
            )
        )
