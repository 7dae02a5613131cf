"""Fitting a law's constants with CMA-ES. The settings of one generation meet the same seeds."""

from __future__ import annotations

import random
from collections.abc import Sequence

import numpy as np

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.examiner import Examiner, Trial
from autoaxiom.evolve.tuning.budget import Stage
from autoaxiom.evolve.tuning.strategy import Strategy
from autoaxiom.evolve.tuning.template import Template, rounded
from autoaxiom.runtime.machine import Floats

# A short search gains from more generations, and a long one from a population that averages noise out.
_SMALL_POPULATION, _LARGE_POPULATION, _LONG_SEARCH = 8, 16, 128
# Where all settings of an early generation score alike, the steps grow by this much.
_PLATEAU_GENERATIONS, _PLATEAU_GROWTH = 3, 4.0
# A law that needs more digits than these is not sturdy.
_DIGITS = 5


def tune(
    examiner: Examiner,
    template: Template,
    directions: Floats,
    seeds: Sequence[int],
    stage: Stage,
    rng: random.Random,
) -> tuple[Candidate, Trial]:
    """The best setting on the stage's judging seeds, where it is no worse than the one given."""
    law = template.candidate.law
    found = _descend(examiner, template, directions, seeds, stage, rng) if len(template.values) else []
    settings = [template.values, *(np.array([rounded(value, _DIGITS) for value in row]) for row in found)]
    trials = examiner.sweep(law, template.columns(np.array(settings)), seeds[: stage.judging_seeds])
    best = min(range(len(trials)), key=lambda index: trials[index].rank)
    return template.fill(settings[best]), trials[best]


def batch(seeds: Sequence[int], count: int, turn: int) -> Sequence[int]:
    """The seeds in fixed batches, whose worlds a worker keeps."""
    first = turn % (len(seeds) // count) * count
    return seeds[first : first + count]


def _descend(
    examiner: Examiner,
    template: Template,
    directions: Floats,
    seeds: Sequence[int],
    stage: Stage,
    rng: random.Random,
) -> list[Floats]:
    """Settings worth a closer look.

    Each generation meets other seeds, so that no few are fitted. Its mean is then usually better than
    its best sample, which was lucky, but not on a narrow ridge.
    """
    law = template.candidate.law
    population = _LARGE_POPULATION if stage.settings >= _LONG_SEARCH else _SMALL_POPULATION
    strategy = Strategy(len(template.values), population, rng.getrandbits(31))
    first_turn, means, winners = rng.getrandbits(16), [], []
    generations = max(1, stage.settings // population)
    for generation in range(generations):
        settings = template.values + strategy.ask() @ directions
        common = batch(seeds, stage.seeds, first_turn + generation)
        runs_ahead = (generations - generation - 1) * population * stage.seeds
        ranks = examiner.ranks(law, template.columns(settings), common, runs_ahead)
        order = sorted(range(population), key=ranks.__getitem__)
        winners.append(settings[order[0]])
        level = len(set(ranks)) == 1
        if level and generation < _PLATEAU_GENERATIONS:
            directions = directions * _PLATEAU_GROWTH
            continue
        strategy.tell(order)
        means.append(template.values + strategy.mean @ directions)
        if level or strategy.has_ended:
            break
    late = means[len(means) // 2 :]
    return [winners[-1], *([means[-1], np.mean(late, axis=0)] if means else [])]
