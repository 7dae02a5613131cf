"""The tasks that tune a draft before it is judged. Nothing is kept from here unproved."""

from __future__ import annotations

from dataclasses import dataclass, replace

from autoaxiom.evolve.assignment import Task
from autoaxiom.evolve.candidate import Proposal
from autoaxiom.evolve.examiner import Rank
from autoaxiom.evolve.sample import observe
from autoaxiom.evolve.tuning.budget import Stage
from autoaxiom.evolve.tuning.directions import natural_directions, relative_directions
from autoaxiom.evolve.tuning.template import Template, template_of
from autoaxiom.evolve.tuning.tidying import tidied
from autoaxiom.evolve.tuning.tuner import batch, tune
from autoaxiom.runtime.machine import Floats

# The tuner's first steps, as a share of how much the controls usually move.
_NEW_SHAPE_STEPS, _NEW_CONSTANT_STEPS, _INHERITED_STEPS = (0.2, 0.4, 0.8), (0.1, 0.3), (0.05, 0.1, 0.25)
# The most of a candidate's settings that go to its guesses.
_GUESSING_SHARE = 0.3
# A short tuning of every constant cannot beat a parent's long one. One of the new few can.
_NEW_CONSTANTS_ONLY = 0.5
# How often steps are in proportion to the constants. Some move the controls far and the score little, as a
# frequency does, and natural steps would leave those all but fixed.
_RELATIVE_STEPS = 0.25
_OBSERVED_SEEDS = 2


@dataclass(frozen=True, eq=False)
class Entrant:
    """A draft after tuning, and its rank on the stage's judging seeds."""

    proposal: Proposal
    size: int  # of its core
    rank: Rank


def screen(task: Task, proposal: Proposal) -> Entrant | None:
    """Try the proposer's guesses, and tune briefly from the best."""
    candidate = proposal.candidate
    assert candidate is not None
    stage = task.assignment.afforded(task.assignment.budget.screening, candidate.core)
    steps = _INHERITED_STEPS if proposal.family else _NEW_SHAPE_STEPS
    if proposal.guesses is not None:
        settings = proposal.guesses.settings[: max(1, round(_GUESSING_SHARE * stage.settings))]
        guessed = _best_guess(
            task, Template(candidate.around(proposal.guesses.core), settings[0]), settings, stage
        )
        stage = replace(stage, settings=stage.settings - len(settings))
        if proposal.family and task.rng.random() < _NEW_CONSTANTS_ONLY:
            return _tuned(task, proposal, guessed, stage, _NEW_CONSTANT_STEPS)
        candidate = tidied(task.examiner.domain, guessed.fill(guessed.values)) or candidate
    return _tuned(task, proposal, template_of(candidate, task.examiner.conventions), stage, steps)


def deepen(task: Task, proposal: Proposal) -> Entrant | None:
    """Tune every constant, for longer."""
    assert proposal.candidate is not None
    template = template_of(proposal.candidate, task.examiner.conventions)
    stage = task.assignment.afforded(task.assignment.budget.deepening, proposal.candidate.core)
    return _tuned(task, proposal, template, stage, _INHERITED_STEPS)


def _best_guess(task: Task, template: Template, settings: Floats, stage: Stage) -> Template:
    seeds = batch(task.assignment.seeds, stage.seeds, task.rng.getrandbits(16))
    ranks = task.examiner.ranks(template.candidate.law, template.columns(settings), seeds)
    return replace(template, values=settings[ranks.index(min(ranks))])


def _tuned(
    task: Task, proposal: Proposal, template: Template, stage: Stage, steps: tuple[float, ...]
) -> Entrant | None:
    """None for a law that meets a fault whatever its constants."""
    examiner, rng, seeds = task.examiner, task.rng, task.assignment.seeds
    step = rng.choice(steps)
    if rng.random() < _RELATIVE_STEPS:
        directions = relative_directions(template, step / 2)
    else:
        law = template.fill(template.values).law
        sample = observe(examiner, law, batch(seeds, _OBSERVED_SEEDS, rng.getrandbits(16)))
        directions = natural_directions(template, sample, step)
    tuned, trial = tune(examiner, template, directions, seeds, stage, rng)
    candidate = tidied(examiner.domain, tuned)
    if candidate is None or not trial.scored:
        return None
    return Entrant(replace(proposal, candidate=candidate, guesses=None), candidate.core.size, trial.rank)
