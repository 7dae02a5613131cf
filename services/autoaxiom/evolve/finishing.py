"""A finalist's task: prove or repair it, score it as given, polish it, and prove and score it again."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from autoaxiom.evolve.assignment import Task
from autoaxiom.evolve.candidate import Agent, Candidate, Proposal, Step
from autoaxiom.evolve.examiner import Trial
from autoaxiom.evolve.guards import (
    core_inside,
    saturated,
    split,
    thicker_guards,
    thinner_guards,
    within_guard,
)
from autoaxiom.evolve.sample import Sample, clocks, observe
from autoaxiom.evolve.tuning.directions import natural_directions
from autoaxiom.evolve.tuning.pruning import Standard, prune, round_constants
from autoaxiom.evolve.tuning.sturdiness import Sturdiness
from autoaxiom.evolve.tuning.template import template_of
from autoaxiom.evolve.tuning.tuner import batch, tune
from autoaxiom.evolve.verifier import QUICK, THOROUGH
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import const
from autoaxiom.verify import Verdict

# The tuner's first steps, as a share of how much the controls usually move: for a draft, which has been
# tuned already, and for a law as someone wrote it.
_FINE_STEPS, _COARSE_STEPS = (0.02, 0.05, 0.1), (0.1, 0.3)
_OBSERVED_SEEDS = 2
_SETTINGS_FOR_A_CUT = 16
# A guard that is proved around these two cores is taken to hold around any.
_WILD_CORES = (const(-1e6), const(1e6))


@dataclass(frozen=True)
class Finalist:
    proposal: Proposal
    polish: bool


@dataclass(frozen=True)
class Scored:
    """A law that passed the verifier, on all the search seeds."""

    candidate: Candidate
    trial: Trial
    fragility: float = 0.0
    objection: str | None = None  # why it cannot win, though its runs did not fail


@dataclass(frozen=True)
class Finished:
    """`scored` holds the laws to keep, by their place in the steps. Without any, the last step says why."""

    proposal: Proposal
    scored: dict[int, Scored]
    violated: bool  # whether the law as proposed did not pass the verifier


def finish(task: Task, finalist: Finalist) -> Finished:
    return _Finishing(task, finalist.proposal).run(polish=finalist.polish)


def begin(task: Task, proposal: Proposal) -> Finished:
    """`finish` for a law that the study begins with. It is not polished, and its author's guard is found."""
    finished = _Finishing(task, proposal).run(polish=False)
    scored = {
        place: replace(one, candidate=_with_full_guard(task, one.candidate))
        for place, one in finished.scored.items()
    }
    return replace(finished, scored=scored)


def _with_full_guard(task: Task, candidate: Candidate) -> Candidate:
    """With as many outer limits counted to its guard as make it safe whatever the core does."""
    domain, guard = task.examiner.domain, task.assignment.guard
    if guard.rules:
        in_guard = within_guard(domain, candidate, guard)
        return in_guard if in_guard.law == candidate.law else candidate
    for option in (candidate, *thicker_guards(domain, candidate)) if domain.always else ():
        option = saturated(domain, option) if option is candidate else option
        cores = (
            replace(option.core, rules={**option.core.rules, **dict.fromkeys(domain.controls, wild)})
            for wild in _WILD_CORES
        )
        if all(task.examiner.proves(option.around(core).law.needed_by(domain.controls)) for core in cores):
            return option if option.law == candidate.law else candidate
    return candidate


class _Finishing:
    def __init__(self, task: Task, proposal: Proposal) -> None:
        self._assignment, self._examiner, self._rng = task.assignment, task.examiner, task.rng
        self._proposal, self._steps = proposal, list(proposal.steps)
        self._stage, self._seeds = task.assignment.budget.polishing, task.assignment.seeds
        self._effort = QUICK if proposal.draft else THOROUGH
        self._scored: dict[int, Scored] = {}
        self._measured: dict[Law, Sturdiness] = {}

    def run(self, *, polish: bool) -> Finished:
        proposed = self._proposal.candidate
        assert proposed is not None
        secured = self._secure(proposed, "CMA-ES")
        if secured is not None and polish:
            self._polish(secured)
        elif secured is not None:
            self._keep(self._score(secured))
        proposal = replace(self._proposal, steps=tuple(self._steps), guesses=None)
        violated = secured is not proposed or any(step.role == "repair" for step in self._steps)
        return Finished(proposal, self._scored, violated)

    def _secure(self, candidate: Candidate, operator: str) -> Candidate | None:
        """The law itself if it passes, or else its proved repair, or else None."""
        examiner, law = self._examiner, candidate.law
        verdict = examiner.verify(law, self._effort)
        self._record("tuner", operator, law, verdict)
        if verdict is None and (faults := check_law(examiner.domain, law)):
            self._steps[-1] = replace(self._steps[-1], failure=f"it cannot be run: {faults[0].message}")
            return None
        if verdict is None or verdict.proved:
            return candidate
        repaired = examiner.repair(law, self._assignment.fallback, self._effort)
        self._record("repair", "SafeCut", repaired.law, repaired.verdict)
        if not repaired.verdict.proved:
            self._steps[-1] = replace(self._steps[-1], failure="no repair could be proved")
            return None
        # What mends a pole belongs to this core, and would only hinder a child that has none.
        core = None if verdict.is_about_definedness else candidate.core
        parts, guard = split(examiner.domain, repaired.law, core), self._assignment.guard
        in_guard = within_guard(examiner.domain, parts, guard)
        return in_guard if in_guard.law == parts.law else parts

    def _polish(self, secured: Candidate) -> None:
        """A law as someone wrote it is kept as given, and its polished form only if that is no worse."""
        given = None if self._proposal.draft else self._score(secured)
        if given:
            self._keep(given)
        steps = list(self._steps)
        seeds = batch(self._seeds, _OBSERVED_SEEDS, self._assignment.number)
        sample, self._effort = observe(self._examiner, secured.law, seeds), QUICK
        improved = self._secure(
            self._thinned(self._improved(secured, sample), sample), "CMA-ES, pruning, rounding"
        )
        polished = improved and self._score(improved)
        if polished and (given is None or polished.trial.rank <= given.trial.rank):
            self._keep(polished)
            return
        self._steps = steps
        if given is None:
            self._keep(self._score(secured))

    def _improved(self, secured: Candidate, sample: Sample) -> Candidate:
        examiner, scale = self._examiner, self._assignment.scale
        stage = self._assignment.afforded(self._stage, secured.core)
        # The tuner may take a control out of its range, unless no proof would object.
        in_guard = within_guard(examiner.domain, secured, self._assignment.guard)
        candidate = in_guard if self._steps[-1].verdict else secured
        template = template_of(candidate, examiner.conventions)
        step = self._rng.choice(_FINE_STEPS if self._proposal.draft else _COARSE_STEPS)
        directions = natural_directions(template, sample, step)
        candidate, trial = tune(examiner, template, directions, self._seeds, stage, self._rng)
        if not trial.scored:
            return secured
        standard = Standard(trial, self._seeds[: stage.judging_seeds], stage.seeds, scale.difference)
        candidate = prune(examiner, candidate, sample, standard, tries=stage.settings // _SETTINGS_FOR_A_CUT)
        return self._sturdier(round_constants(examiner, candidate, standard), standard)

    def _sturdier(self, candidate: Candidate, standard: Standard) -> Candidate:
        """Step back from the edge of a collapse, if that costs less than the collapse is charged."""
        scale, sturdiness = self._assignment.scale, self._sturdiness(candidate)
        if not (fragility := sturdiness.fragility(scale)):
            return candidate
        retreated = sturdiness.retreated()
        rank = self._examiner.run(retreated.law, standard.seeds).rank
        pays = rank.plus(self._sturdiness(retreated).fragility(scale)) < standard.reference.rank.plus(
            fragility
        )
        return retreated if pays else candidate

    def _sturdiness(self, candidate: Candidate) -> Sturdiness:
        if candidate.core not in self._measured:
            seeds = self._seeds[: self._stage.seeds]
            self._measured[candidate.core] = Sturdiness.measured(self._examiner, candidate, seeds)
        return self._measured[candidate.core]

    def _thinned(self, candidate: Candidate, sample: Sample) -> Candidate:
        """Shed each piece of the guard that the proof does not need. The domain's guard stays whole."""
        if core_inside(self._assignment.guard, candidate.law):
            return candidate
        in_range = saturated(self._examiner.domain, Candidate(candidate.core))
        simplest = [in_range] if in_range.guard.size < candidate.guard.size else []
        if (verdict := self._steps[-1].verdict) is None:
            return candidate
        controls = sample.outputs(candidate.law, limited=False)
        for thinner in dict.fromkeys((*simplest, *thinner_guards(self._examiner.domain, candidate))):
            # A piece that acts in some run is needed, and costs no proof to find so.
            is_idle = np.array_equal(sample.outputs(thinner.law, limited=False), controls, equal_nan=True)
            if is_idle and self._examiner.proves(thinner.law, verdict.rests_on):
                return self._thinned(thinner, sample)
        return candidate

    def _score(self, candidate: Candidate) -> Scored:
        examiner = self._examiner
        trial = examiner.run_explained(candidate.law, self._seeds)
        if not trial.eligible or not self._assignment.scale.best:
            return Scored(candidate, trial)
        fragility = self._sturdiness(candidate).fragility(self._assignment.scale)
        barred = self._proposal.draft and not examiner.conventions.clock_matters
        for state in clocks(examiner, candidate.law, self._seeds) if barred else ():
            objection = f"its state {state} never settles, so it may count on the run ending"
            return Scored(candidate, trial, fragility, objection)
        return Scored(candidate, trial, fragility)

    def _keep(self, scored: Scored) -> None:
        self._scored[len(self._steps) - 1] = scored

    def _record(self, role: Agent, operator: str | None, law: Law, verdict: Verdict | None) -> None:
        if self._steps and self._steps[-1].law == law:
            self._steps[-1] = replace(self._steps[-1], verdict=verdict)
        else:
            self._steps.append(Step(role, operator, law, verdict))
