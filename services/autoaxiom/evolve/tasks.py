"""The work that a round hands out. Each task is a pure function of its job, so a retry is safe."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

import numpy as np

from autoaxiom.evolve.budget import Budget
from autoaxiom.evolve.constants import template_of
from autoaxiom.evolve.guards import Guarded, saturated, split, thinner_guards
from autoaxiom.evolve.lab import Lab, Trial, Work
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposer import Proposal, Step
from autoaxiom.evolve.pruning import prune, round_constants
from autoaxiom.evolve.racing import Entrant, race
from autoaxiom.evolve.records import Agent
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.tuning import tune
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.verify import Verdict


@dataclass(frozen=True)
class Setting:
    """What every task of one round is given."""

    packed: bytes
    options: EvolutionOptions
    number: int
    budget: Budget
    states: States | None = None
    fallback: Law | None = None  # the last proved law
    scale: float = 1.0

    def lab(self) -> Lab:
        return Lab(self.packed, self.options.seeds)

    @property
    def seeds(self) -> list[int]:
        """The search seeds, in an order of this round's own, so that no few are tuned on throughout."""
        seeds = list(seed_set("search", self.options.seeds))
        random.Random(f"{self.options.seed}/{self.number}/seeds").shuffle(seeds)
        return seeds

    def rng(self, *name: object) -> random.Random:
        return random.Random(f"{self.options.seed}/{self.number}/{name}")


@dataclass(frozen=True)
class Finished:
    """A proposal after proof and scoring. Without a trial, its last step says why."""

    proposal: Proposal
    trial: Trial | None
    violated: bool
    repaired: bool
    work: Work


def observe(job: tuple[Setting, Law]) -> tuple[States, float | None, Work]:
    """The states that the leading law visits, and its loss on this round's race seeds."""
    setting, law = job
    lab = setting.lab()
    rng = np.random.default_rng([setting.options.seed, setting.number])
    states = States.visited(lab, law, setting.seeds[:4], rng)
    if setting.options.faithful:
        return states, None, lab.work
    trial = lab.run(law, setting.seeds[-setting.budget.race_seeds :])
    return states, trial.loss if trial.scored else None, lab.work


def check(job: tuple[bytes, Law]) -> Verdict:
    return Lab(job[0], 1).verify(job[1])


def screen(job: tuple[Setting, int, list[Proposal]]) -> tuple[list[tuple[Proposal, Entrant]], Work]:
    """Tune each proposal briefly, then race them on other seeds. Nothing is kept from here unproved."""
    setting, batch, proposals = job
    lab, rng, tuning = setting.lab(), setting.rng("screen", batch), setting.budget.screening
    assert setting.states is not None
    sample = Sample(lab.domain, setting.states)
    tuned = []
    for proposal in proposals:
        assert proposal.guarded is not None
        step = rng.choice((0.3, 0.6, 1.0) if proposal.fresh else (0.05, 0.15, 0.3))
        constants = len(template_of(proposal.guarded.core).values)
        new = len(template_of(proposal.guarded.core, proposal.inherited).values)
        # A short tuning of every constant cannot beat a parent's long one. One of the new few can.
        focused = 0 < new < constants and rng.random() < (0.8 if tuning.evaluations < 60 else 0.4)
        if focused:
            constants, step = new + 1, 2 * step
        guarded, _ = tune(
            lab,
            proposal.guarded,
            sample,
            setting.seeds[: tuning.seeds],
            evaluations=round(tuning.evaluations * min(constants, 8) / 4.5),
            step=step,
            seed=rng.getrandbits(31),
            settled=proposal.inherited if focused else frozenset(),
        )
        tuned.append(replace(proposal, guarded=guarded))
    laws = [proposal.guarded.law for proposal in tuned if proposal.guarded]
    seeds = setting.seeds[-setting.budget.race_seeds :]
    return [
        (tuned[entrant.index], entrant) for entrant in race(lab, laws, seeds, len(seeds) // 4 + 2)
    ], lab.work


def finish(job: tuple[Setting, int, Proposal, bool]) -> Finished:
    """Verify and repair a proposal, polish it if asked, prove it again, and score it on every seed."""
    setting, slot, proposal, polish = job
    return _Finishing(setting, proposal).run(slot, polish=polish)


class _Finishing:
    def __init__(self, setting: Setting, proposal: Proposal) -> None:
        self.setting, self.proposal, self.lab = setting, proposal, setting.lab()
        self.steps = list(proposal.steps)
        self.verifying = setting.options.ablation != "no-verifier"

    def run(self, slot: int, *, polish: bool) -> Finished:
        proposed = self.proposal.guarded
        assert proposed is not None
        guarded = self._secure(proposed, "CMA-ES")
        violated = guarded is not proposed
        trial = None
        if guarded is not None:
            guarded, trial = self._polish(guarded, slot) if polish else (guarded, self._score(guarded))
        proposal = replace(self.proposal, steps=tuple(self.steps), guarded=guarded)
        return Finished(proposal, trial, violated, violated and guarded is not None, self.lab.work)

    def _score(self, guarded: Guarded) -> Trial:
        return self.lab.run(guarded.law, seed_set("search", self.setting.options.seeds))

    def _record(self, role: Agent, operator: str | None, law: Law, verdict: Verdict | None) -> None:
        step = Step(role, operator, show_law(law), law.size, verdict.to_json() if verdict else None)
        if self.steps and self.steps[-1].law == step.law:
            self.steps[-1] = replace(self.steps[-1], verdict=step.verdict)
        else:
            self.steps.append(step)

    def _secure(self, guarded: Guarded, operator: str) -> Guarded | None:
        """The law itself if it is proved, or else its proved repair, or else None."""
        lab, law = self.lab, guarded.law
        if not self.verifying:
            self._record("tuner", operator, law, None)
            if faults := check_law(lab.domain, law):
                self.steps[-1] = replace(self.steps[-1], failure=f"it cannot be run: {faults[0].message}")
            return None if faults else guarded
        verdict = lab.verify(law)
        self._record("tuner", operator, law, verdict)
        if verdict.proved:
            return guarded
        repaired = lab.repair(law, self.setting.fallback)
        self._record("repair", "SafeCut", repaired.law, repaired.verdict)
        if not repaired.verdict.proved:
            self.steps[-1] = replace(self.steps[-1], failure="no repair could be proved")
            return None
        return split(lab.domain, repaired.law, guarded.core)

    def _polish(self, guarded: Guarded, slot: int) -> tuple[Guarded, Trial]:
        setting, lab, tuning = self.setting, self.lab, self.setting.budget.polishing
        assert setting.states is not None
        sample, rng = Sample(lab.domain, setting.states), setting.rng("polish", slot)
        seeds, scale = setting.seeds[: tuning.seeds], setting.scale
        proved_steps = list(self.steps)
        tuned, trial = tune(
            lab,
            saturated(lab.domain, guarded) if self.verifying else guarded,
            sample,
            seeds,
            evaluations=tuning.evaluations,
            step=rng.choice((0.1, 0.3) if self.proposal.fresh else (0.03, 0.08, 0.2)),
            seed=rng.getrandbits(31),
        )
        if trial.scored:
            tuned = prune(lab, tuned, sample, seeds, trial, scale=scale, tries=setting.budget.cuts)
            tuned = round_constants(lab, tuned, seeds, trial, scale=scale)
        polished = self._secure(self._thin(tuned), "CMA-ES, pruning, rounding")
        if polished is None:
            self.steps = proved_steps
            polished = guarded
        return polished, self._score(polished)

    def _thin(self, guarded: Guarded) -> Guarded:
        """Shed each piece of the guard that the proof does not need."""
        for thinner in thinner_guards(guarded) if self.verifying else ():
            if self.lab.verify(thinner.law).proved:
                return self._thin(thinner)
        return guarded
