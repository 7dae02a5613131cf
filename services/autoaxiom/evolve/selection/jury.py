"""The end of an evolution: choose among the finalists on one seed set, and report on another."""

from __future__ import annotations

import math
from dataclasses import dataclass

from autoaxiom.errors import AutoAxiomError
from autoaxiom.evolve.assignment import Dispatcher, Task
from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.conventions import conventions_of, reads_clock, with_their_rules
from autoaxiom.evolve.examiner import Trial
from autoaxiom.evolve.founders import check
from autoaxiom.evolve.guards import core_inside
from autoaxiom.evolve.records import FoundLaw, Rates, Result, Score, Sensitivity
from autoaxiom.evolve.sample import clocks
from autoaxiom.evolve.selection.base import Contender, Selection
from autoaxiom.evolve.state import Member, State, pareto_front
from autoaxiom.evolve.tuning.sturdiness import Sturdiness
from autoaxiom.export import sympy_law, sympy_memory
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, substitute, sym, symbols
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.simulate.statistics import mean_ci
from autoaxiom.system.anchors import anchored_scores
from autoaxiom.system.estimates import estimate, metric_estimates
from autoaxiom.system.reports import Estimate
from autoaxiom.verify import HOLE, Verdict, verify

# The paper calls a run a success if its law is this many times as good as the start.
_SUCCESS = 1.5
_STOPS = {
    "clock": "The time limit ended the run after round {}, so the same seed may give another law.",
    "cap": "The cap on tokens or dollars ended the run in round {}.",
}
_MEASURED = (
    "The budget followed the plant's measured cost, {:.2g} ms for a seed. A resumed run keeps that figure, "
    "but a "
    "new one measures again, so the same seed may give another law."
)
_CLOCK = (
    "The law tells the time, and was scored only up to t = {:g}, so it may count on the run ending there. "
    "The front may hold one that does not."
)


@dataclass(frozen=True)
class _Mark:
    """A law on the test seeds."""

    trial: Trial | None  # None for a law that Tier I rejects
    verdict: Verdict | None


class Jury:
    def __init__(self, dispatcher: Dispatcher, selection: Selection, state: State) -> None:
        self._dispatcher, self._selection, self._state = dispatcher, selection, state
        self._system, self._options = dispatcher.assignment.system, dispatcher.assignment.options
        self._notes = list(state.notes)

    def conclude(self, proposer: str) -> Result:
        system, domain, state = self._system, self._system.domain, self._state
        assert domain.objective is not None
        contenders = self._contenders()
        member, trial, proof = self._winner(contenders)
        contenders = self._selection.preferred(contenders, state, self._options)
        rivals = [(domain.law, False), *((baseline, True) for baseline in domain.baselines.values())]
        verdicts = self._dispatcher.map(_rival_verdict, rivals)
        judged = [(law, verdict) for (law, _), verdict in zip(rivals, verdicts, strict=True)]
        start, *others = marks = self._dispatcher.spread(_mark_rival, judged)
        scores = [_score(rival, mark, trial) for (rival, _), mark in zip(rivals, marks, strict=True)]
        assert start.trial is not None
        outcomes = {
            name: m.trial.outcome for name, m in zip(domain.baselines, others, strict=True) if m.trial
        }
        sra, s_score = anchored_scores(domain, trial.outcome, start.trial.outcome, outcomes)
        improved = not start.trial.eligible or _clearly_worse(start.trial, trial)
        (sensitivity,) = self._dispatcher.spread(_sensitivity, [member.candidate])
        overran = state.overran or self._dispatcher.work.overran
        self._remark(member, proof, improved=improved, overran=overran)
        ((cautions, is_measured),) = self._dispatcher.map(_of_the_simulation, [member.law])
        self._notes += [*cautions, *[_MEASURED.format(1000 * (state.cost or 0))] * is_measured]
        return Result(
            law=show_law(member.law),
            key=member.key,
            core=(core := self._core(member)),
            guard=show_law(state.guard.map(_around_core)) if core else None,
            sympy=sympy_law(domain, member.law),
            sympy_memory=sympy_memory(domain, member.law),
            size=member.size,
            verdict=proof.status if proof else "unknown",
            proof=proof,
            fallback=_fallback(member, state),
            proposer=proposer,
            models=state.models,
            sense=domain.objective.sense,
            objective=estimate(trial.outcome.objective),
            metrics=metric_estimates(trial.outcome),
            start=scores[0],
            baselines=dict(zip(domain.baselines, scores[1:], strict=True)),
            sra=sra.mean if sra else None,
            sra_ci95=sra.ci95 if sra else None,
            improved=improved,
            sensitivity=sensitivity,
            front=[
                FoundLaw(
                    law=show_law(m.law),
                    size=m.size,
                    objective=estimate(t.outcome.objective),
                    core=self._core(m),
                ).of(system)
                for m, t in self._proved_front(contenders)
            ],
            rates=_rates(state, member, trial, start.trial, s_score),
            simulations=state.simulations + self._dispatcher.work.simulations,
            repeatable=state.stopped != "clock" and not (overran or is_measured),
            notes=self._notes,
        ).of(system)

    def _core(self, member: Member) -> str | None:
        core = core_inside(self._state.guard, member.law)
        return show_law(core) if core else None

    def _contenders(self) -> list[Contender]:
        """The laws that can win."""
        state = self._state
        members = {m.key: m for m in (*state.members, state.start, state.given) if m and not m.failure}
        trials = self._dispatcher.spread(_on_choice_seeds, [member.law for member in members.values()])
        return [pair for pair in zip(members.values(), trials, strict=True) if pair[1].eligible]

    def _winner(self, contenders: list[Contender]) -> tuple[Member, Trial, Verdict | None]:
        """The selection's first contender that passes on the test seeds.

        One that does not is struck off, and the selection chooses anew, as it may have stood in others' way.
        """
        running = {member.key for member, _ in contenders}
        floor = [member for member in self._selection.floor(self._state) if member.key in running]
        marks = self._dispatcher.spread(_mark, [member.law for member in floor])
        bar = min((mark.trial.loss for mark in marks if mark.trial and mark.trial.eligible), default=math.inf)
        tried: set[str] = set()
        while contender := self._next_preferred(contenders, tried):
            member = contender[0]
            tried.add(member.key)
            (mark,) = self._dispatcher.spread(_mark, [member.law])
            trial, proof = mark.trial, mark.verdict
            if proof is not None and not proof.proved:
                why = f"it was not proved again: {proof.message}"
            elif trial is None or not trial.eligible:
                why = f"it failed on the test seeds: {trial and trial.failure}"
            elif trial.loss <= bar:
                return member, trial, proof
            else:
                continue
            self._notes.append(f"A better finalist was dropped, since {why}")
            contenders[:] = [other for other in contenders if other is not contender]
        reason = self._state.best.failure or "each finalist failed on seeds that the search had not seen"
        raise AutoAxiomError(f"no proved law passed the simulations: {reason}")

    def _next_preferred(self, contenders: list[Contender], tried: set[str]) -> Contender | None:
        preferred = self._selection.preferred(contenders, self._state, self._options)
        return next((contender for contender in preferred if contender[0].key not in tried), None)

    def _proved_front(self, contenders: list[Contender]) -> list[Contender]:
        """A draft got a quick proof, so each law of the front is put to the prover in earnest."""
        passed: set[str] = set()
        while doubtful := [member for member, _ in _front(contenders) if member.key not in passed]:
            verdicts = self._dispatcher.map(check, [member.law for member in doubtful])
            failed = {
                m.key for m, verdict in zip(doubtful, verdicts, strict=True) if verdict and not verdict.proved
            }
            passed |= {member.key for member in doubtful} - failed
            contenders = [contender for contender in contenders if contender[0].key not in failed]
        return _front(contenders)

    def _remark(self, member: Member, proof: Verdict | None, *, improved: bool, overran: bool) -> None:
        horizon, state, notes = self._system.domain.horizon, self._state, self._notes
        assert horizon is not None
        if not improved:
            notes.append(
                "Nothing was found that beats the starting law on the test seeds by more than their noise."
            )
        if member.fragility:
            notes.append(
                "The score collapses when one of the law's constants changes by 1%: copy them exactly."
            )
        if member.size > self._options.max_size:
            notes.append(
                f"The law has more than the {self._options.max_size} nodes asked for: no law that short did "
                "as well as those that the search began with, or its proof needed a longer repair."
            )
        if ignored := _ignored_set_points(self._system.domain, member.law):
            notes.append(f"The law does not read {', '.join(ignored)}, and will not follow another value.")
        if reads_clock(*member.law.formulas) or any(self._dispatcher.spread(_counts_time, [member.law])):
            notes.append(_CLOCK.format(horizon.steps * horizon.dt))
        if proof is None:
            notes.append("The verifier was off: this law is not proved.")
        if state.stopped:
            notes.append(_STOPS[state.stopped].format(state.round))
        if overran:
            notes.append("The clock ended a proof, so the same seed may give another law.")


def _ignored_set_points(domain: Domain, law: Law) -> list[str]:
    """Those that the law reads neither itself nor through a sensor."""
    read = set(symbols(*with_their_rules(domain, list(law.formulas))))
    return sorted(conventions_of(domain).named_set_points - read)


def _around_core(wrapper: Expr) -> Expr:
    return substitute(wrapper, {HOLE.name: sym("core")})


def _seeds(task: Task, name: str) -> range:
    return seed_set(name, task.assignment.options.seeds)


def _on_choice_seeds(task: Task, law: Law) -> Trial:
    return task.examiner.run(law, _seeds(task, "choice"))


def _mark(task: Task, law: Law) -> _Mark:
    return _Mark(task.examiner.run(law, _seeds(task, "test")), task.examiner.verify(law))


def _rival_verdict(task: Task, rival: tuple[Law, bool]) -> Verdict:
    """The starting law and the baselines get a verdict whatever the study's verifier."""
    law, is_baseline = rival
    verdict = verify(task.examiner.domain, law, baseline=is_baseline, strict=task.assignment.options.strict)
    task.examiner.work.smt_seconds += verdict.seconds
    return verdict


def _mark_rival(task: Task, rival: tuple[Law, Verdict]) -> _Mark:
    law, verdict = rival
    return _Mark(
        None if verdict.status == "rejected" else task.examiner.run_explained(law, _seeds(task, "test")),
        verdict,
    )


def _of_the_simulation(task: Task, law: Law) -> tuple[list[str], bool]:
    system, options = task.assignment.system, task.assignment.options
    cautions = system.cautions(law, _seeds(task, "test"), robust=options.robust)
    return cautions, system.simulator(robust=options.robust).is_measured


def _counts_time(task: Task, law: Law) -> bool:
    return bool(clocks(task.examiner, law, _seeds(task, "test")))


def _sensitivity(task: Task, candidate: Candidate) -> list[Sensitivity]:
    seeds = _seeds(task, "test")[: task.assignment.budget.polishing.judging_seeds]
    sturdiness = Sturdiness.measured(task.examiner, candidate, seeds)
    moves = [task.examiner.sign * n.rise if math.isfinite(n.rise) else None for n in sturdiness.nudges]
    return [
        Sensitivity(
            formula=sturdiness.formula_of(nudge.index),
            constant=sturdiness.template.values[nudge.index],
            smaller=smaller,
            larger=larger,
        )
        for nudge, smaller, larger in zip(sturdiness.nudges[::2], moves[::2], moves[1::2], strict=True)
    ]


def _clearly_worse(trial: Trial, rival: Trial) -> bool:
    """By a paired 95% interval."""
    mean, ci95 = mean_ci(trial.losses - rival.losses)
    return mean > ci95


def _front(contenders: list[Contender]) -> list[Contender]:
    """A law that collapses is on the front only if it would be so with its charge."""
    sturdy = pareto_front((m.size, t.loss + m.fragility, (m, t)) for m, t in contenders)
    return pareto_front((m.size, t.loss, (m, t)) for m, t in sturdy)


def _fallback(member: Member, state: State) -> str | None:
    start = state.start
    # A repair may leave nothing of a law but a safe constant, and its descendants then score just as it does.
    origin = start if start and start.violated and member.loss >= start.loss else member
    if origin.round:
        return None
    name = f"the {origin.family or 'law that it began with'}"
    what = f"a repair of {name}" if origin.violated else name
    return f"the search found nothing clearly better than {what}"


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
    # Half as much again of a gain, or two thirds of a cost.
    target = start.loss * _SUCCESS if start.loss < 0 else start.loss / _SUCCESS
    return Rates(
        s_score=s_score,
        violation_rate=state.violations / state.proposals if state.proposals else None,
        repair_rate=state.repairs / state.violations if state.violations else None,
        success=not start.eligible or trial.loss <= target,
        iterations=member.round,
    )
