"""The end of an evolution: choose among the finalists on one seed set, and report on another."""

from __future__ import annotations

from dataclasses import dataclass

from autoaxiom.errors import AutoAxiomError
from autoaxiom.evolve.habits import reads_clock
from autoaxiom.evolve.lab import Lab, Trial, Work
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.ports import Runner
from autoaxiom.evolve.racing import clearly_worse, pareto_front
from autoaxiom.evolve.records import Cost, Estimate, FrontPoint, Rates, Result, Score
from autoaxiom.evolve.selection import PARSIMONY
from autoaxiom.evolve.state import Member, State
from autoaxiom.export import sympy_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.system.anchors import anchored_scores
from autoaxiom.system.estimates import estimate, metric_estimates
from autoaxiom.verify import Verdict

_BATCHES = 4
_STOPS = {
    "clock": "The time limit ended the run after round {}, so the same seed may give another law.",
    "cap": "The cap on tokens or dollars ended the run in round {}.",
}
_CLOCK = (
    "The law reads t and was scored only up to t = {:g}, so it may count on the run ending there. "
    "The front may hold one that does not."
)


@dataclass(frozen=True)
class _Exam:
    packed: bytes
    laws: list[tuple[Law, bool]]  # each law, and whether it is a baseline
    seeds: range
    verify: bool


@dataclass(frozen=True)
class _Mark:
    trial: Trial | None  # None for a law that Tier I rejects
    verdict: Verdict | None


def examine(exam: _Exam) -> tuple[list[_Mark], Work]:
    lab, marks = Lab(exam.packed, len(exam.seeds)), []
    for law, baseline in exam.laws:
        verdict = lab.verify(law, baseline=baseline) if exam.verify else None
        runnable = verdict is None or verdict.status != "rejected"
        marks.append(_Mark(lab.run(law, exam.seeds) if runnable else None, verdict))
    return marks, lab.work


class Jury:
    def __init__(self, domain: Domain, packed: bytes, options: EvolutionOptions, runner: Runner) -> None:
        self._domain, self._packed, self._options, self._runner = domain, packed, options, runner
        self._work = Work()

    def conclude(self, state: State) -> tuple[Result, Cost]:
        domain, options = self._domain, self._options
        assert domain.objective is not None and domain.horizon is not None
        finalists = self._shortlist(state)
        notes = list(state.notes)
        verified = options.ablation != "no-verifier"
        for member, _ in finalists:
            law = parse_law(member.law)
            (mark,) = self._examine([(law, False)], "test", verify=verified)
            trial, proof = mark.trial, mark.verdict
            if trial and trial.eligible and (proof is None or proof.proved):
                break
            notes.append(
                f"A better finalist was dropped, having failed on the test seeds: {trial and trial.failure}"
            )
        else:
            reason = state.best.failure or "each finalist failed on seeds that the search had not seen"
            raise AutoAxiomError(f"no proved law passed the simulations: {reason}")

        rivals = [(domain.law, False), *((baseline, True) for baseline in domain.baselines.values())]
        start, *others = marks = self._examine(rivals, "test", verify=True)
        scores = [_score(rival, mark, trial) for (rival, _), mark in zip(rivals, marks, strict=True)]
        assert start.trial is not None
        outcomes = {
            name: mark.trial.outcome
            for name, mark in zip(domain.baselines, others, strict=True)
            if mark.trial
        }
        sra, s_score = anchored_scores(domain, trial.outcome, start.trial.outcome, outcomes)
        improved = not start.trial.scored or clearly_worse(start.trial.losses, trial.losses)
        if not improved:
            notes.append("Nothing was found that beats the starting law on the test seeds.")
        if reads_clock(*law.rules.values()):
            notes.append(_CLOCK.format(domain.horizon.steps * domain.horizon.dt))
        if not verified:
            notes.append("The verifier was off: this law is not proved.")
        if state.stopped:
            notes.append(_STOPS[state.stopped].format(state.round))
        overran = state.overran or self._work.overran
        if overran:
            notes.append("The clock ended a proof, so the same seed may give another law.")
        front = pareto_front((m.size, t.loss, (m, t)) for m, t in finalists)
        work = self._work
        result = Result(
            law=member.law,
            key=member.key,
            sympy=sympy_law(domain, law),
            size=member.size,
            verdict=proof.status if proof else "unknown",
            proof=proof.to_json() if proof else None,
            proposer=options.proposer,
            models=state.models,
            sense=domain.objective.sense,
            objective=estimate(trial.outcome.objective),
            metrics=metric_estimates(trial.outcome),
            start=scores[0],
            baselines=dict(zip(domain.baselines, scores[1:], strict=True)),
            sra=sra.mean if sra else None,
            sra_ci95=sra.ci95 if sra else None,
            improved=improved,
            front=[
                FrontPoint(law=m.law, size=m.size, objective=estimate(t.outcome.objective)) for m, t in front
            ],
            rates=_rates(state, member, trial, start.trial, s_score),
            simulations=state.simulations + work.simulations,
            repeatable=state.stopped != "clock" and not overran,
            notes=notes,
        )
        return result, Cost(smt_seconds=work.smt_seconds, simulation_seconds=work.simulation_seconds)

    def _shortlist(self, state: State) -> list[tuple[Member, Trial]]:
        """The laws that can win, with their trials on the choice seeds, the best first."""
        members = {
            member.key: member for member in (*state.members, state.start) if member and not member.failure
        }
        marks = self._examine([(parse_law(member.law), False) for member in members.values()], "choice")
        pairs = zip(members.values(), marks, strict=True)
        passed = [(member, mark.trial) for member, mark in pairs if mark.trial and mark.trial.eligible]
        if self._options.faithful:
            return sorted(passed, key=lambda pair: -pair[0].annealed)
        charge = PARSIMONY * state.scale
        return sorted(passed, key=lambda pair: pair[1].loss + charge * pair[0].size)

    def _examine(self, laws: list[tuple[Law, bool]], seeds: str, *, verify: bool = False) -> list[_Mark]:
        size = -(-len(laws) // _BATCHES) or 1
        exams = [
            _Exam(self._packed, laws[first : first + size], seed_set(seeds, self._options.seeds), verify)
            for first in range(0, len(laws), size)
        ]
        marks = []
        for some, work in self._runner.map(examine, exams):
            marks += some
            self._work.add(work)
        return marks


def _score(law: Law, mark: _Mark, winner: Trial) -> Score:
    assert mark.verdict is not None
    trial, text, status = mark.trial, show_law(law), mark.verdict.status
    if trial is None or not trial.scored:
        failure = trial.failure if trial else mark.verdict.message
        return Score(mean=None, ci95=None, law=text, verdict=status, failure=failure)
    return Score(
        **estimate(trial.outcome.objective).model_dump(),
        law=text,
        verdict=status,
        failure=trial.failure,
        metrics=metric_estimates(trial.outcome),
        advantage=estimate(trial.losses - winner.losses),
    )


def _rates(state: State, member: Member, trial: Trial, start: Trial, s_score: Estimate | None) -> Rates:
    # 1.5 times as good: half as much again of a gain, or two thirds of a cost.
    target = start.loss * 1.5 if start.loss < 0 else start.loss / 1.5
    return Rates(
        s_score=s_score,
        violation_rate=state.violations / state.proposals if state.proposals else None,
        repair_rate=state.repairs / state.violations if state.violations else None,
        success=not start.scored or trial.loss <= target,
        iterations=member.round,
    )
