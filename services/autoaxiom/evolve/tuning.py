"""Fitting a law's constants with CMA-ES, on seeds common to every setting."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autoaxiom.evolve.cma import CMA
from autoaxiom.evolve.constants import Template, template_of
from autoaxiom.evolve.guards import Guarded
from autoaxiom.evolve.habits import has_wave, reads_clock
from autoaxiom.evolve.lab import Lab, Trial
from autoaxiom.evolve.sample import Sample
from autoaxiom.language.ir import Expr
from autoaxiom.runtime.machine import Floats

# Step lengths to try, as multiples of a first guess.
_AXIS_LADDER = 4.0 ** np.arange(-10, 11, dtype=np.float64)
_JOINT_LADDER = 2.0 ** np.arange(-3, 8, dtype=np.float64)


def tune(
    lab: Lab,
    guarded: Guarded,
    sample: Sample,
    seeds: Sequence[int],
    *,
    evaluations: int,
    step: float,
    seed: int,
    settled: frozenset[Expr] = frozenset(),
) -> tuple[Guarded, Trial]:
    """The best setting found, which is no worse than the one given, and its trial on `seeds`.

    `step` is the size of the first changes, as a share of how much the controls usually move. The
    parts in `settled` stay as they are.
    """
    template = template_of(guarded.core, settled | lab.phases)
    dimension = len(template.values)
    if not dimension:
        return guarded, lab.run(guarded.law, seeds)
    law = guarded.around(template.law).law
    # The least change of a frequency moves the controls far, late in a run, yet hardly changes a gait.
    # So for a law with waves of its own, every other seed takes plain steps.
    rules = guarded.core.rules.values()
    plain = seed % 2 == 1 and has_wave(*rules) and reads_clock(*rules, phases=lab.phases)
    basis = _plain_basis(template, step / 2) if plain else _natural_basis(template, sample, step)
    population = 4 + int(3 * np.log(dimension)) + 2 * (evaluations >= 100)
    optimizer = CMA(np.zeros(dimension), 1.0, seed=seed, population_size=population)
    best: tuple[Trial, Floats] | None = None
    for generation in range(max(1, evaluations // (population + 1))):
        points = np.array([optimizer.ask() for _ in range(population)])
        # The distribution's mean is tried too: at first it is the law as given, and later it is
        # usually better than its own samples.
        settings = template.values + np.vstack([optimizer.mean, points]) @ basis
        trials = lab.sweep(law, template.columns(settings), seeds)
        leader = min(range(len(trials)), key=lambda index: trials[index].rank)
        if best is None or trials[leader].rank < best[0].rank:
            best = trials[leader], settings[leader]
        ranks = [trial.rank for trial in trials[1:]]
        if len(set(ranks)) == 1 and generation < 3:
            basis = basis * 4  # a plateau: look further
            continue
        order = sorted(range(population), key=ranks.__getitem__)
        optimizer.tell([(points[index], float(place)) for place, index in enumerate(order)])
        if len(set(ranks)) == 1 or optimizer.should_stop():
            break
    assert best is not None
    return guarded.around(template.fill(best[1])), best[0]


def _plain_basis(template: Template, step: float) -> Floats:
    return np.diag(step * np.where(template.values == 0, 1.0, np.abs(template.values)))


def _natural_basis(template: Template, sample: Sample, step: float) -> Floats:
    """Directions, as rows, that each change the controls by `step` on the sampled states.

    A gain on a temperature near 1000 and its offset must move together to a thousandth. CMA-ES
    would spend hundreds of simulations learning that; the law's own values show it for free.
    """
    if template.law.nexts or set(template.law.rules) != set(sample.scales):
        # A baseline's own states are not in the sample.
        return _plain_basis(template, step)
    axes, responses = _calibrate(template, sample, _plain_basis(template, 1.0), _AXIS_LADDER, step)
    _, directions = np.linalg.eigh(responses @ responses.T)
    # Far along a direction that changes nothing, constants only grow ugly.
    joint, _ = _calibrate(template, sample, directions.T @ axes, _JOINT_LADDER, step)
    return joint


def _calibrate(
    template: Template, sample: Sample, directions: Floats, ladder: Floats, step: float
) -> tuple[Floats, Floats]:
    """Each direction scaled to move the controls by `step`, and how they then move at each state."""
    moves = (directions[:, None, :] * ladder[None, :, None]).reshape(-1, len(template.values))
    settings = template.values + np.vstack([np.zeros(len(template.values)), moves, -moves])
    controls = sample.controls(template.law, template.columns(settings))
    changes = np.nan_to_num(controls[1:] - controls[0], nan=1.0).clip(-1e6, 1e6)
    forward, backward = changes.reshape(2, len(directions), len(ladder), -1)
    sizes = np.sqrt(np.maximum((forward**2).mean(axis=2), (backward**2).mean(axis=2)))
    # A threshold's effect levels off, perhaps below `step`.
    targets = np.minimum(step, sizes.max(axis=1, keepdims=True) / 2)
    rungs = np.where(
        sizes.max(axis=1) > 1e-9, (sizes >= targets).argmax(axis=1), np.abs(ladder - 0.5).argmin()
    )
    rows = np.arange(len(directions))
    reached = sizes[rows, rungs]
    shrink = np.where(
        reached > step, np.maximum(step / np.maximum(reached, step), ladder[0] / ladder[1]), 1.0
    )
    responses = (forward[rows, rungs] - backward[rows, rungs]) * shrink[:, None]
    return directions * (ladder[rungs] * shrink)[:, None], responses
