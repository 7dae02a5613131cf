"""Fitting a rival's constants with the search's own tuner, so that only structures are compared."""

import random

from autoaxiom.domains import simulator_for
from autoaxiom.evolve.benches import OwnBench
from autoaxiom.evolve.examiner import Examiner
from autoaxiom.evolve.sample import observe
from autoaxiom.evolve.tuning.budget import Stage
from autoaxiom.evolve.tuning.directions import natural_directions, relative_directions
from autoaxiom.evolve.tuning.template import template_of
from autoaxiom.evolve.tuning.tuner import tune
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.simulate.seeds import seed_set

SEARCH, TEST = seed_set("search", 100), seed_set("test", 100)


def examiner_of(system):
    return Examiner(system.domain, OwnBench(system, False, Verifier()), len(SEARCH))


def tuned(examiner, candidate, steps, settings):
    """The law after a tuning with each size of step: in proportion to its constants, and then naturally."""
    seeds = min(max(round(0.002 / simulator_for(examiner.domain).cost), 8), 25)
    stage, rng = Stage(1, settings, seeds, 4 * seeds), random.Random(0)
    for step in steps:
        for natural in (False, True):
            template = template_of(candidate, examiner.conventions)
            directions = (
                natural_directions(template, observe(examiner, candidate.law, SEARCH[:4]), step)
                if natural
                else relative_directions(template, step / 2)
            )
            candidate, _ = tune(examiner, template, directions, SEARCH, stage, rng)
    return candidate.law
