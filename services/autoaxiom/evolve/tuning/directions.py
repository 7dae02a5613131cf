"""The directions in which the tuner steps, so that constants of any scale tune alike."""

from __future__ import annotations

import numpy as np

from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.tuning.template import Template
from autoaxiom.runtime.machine import Floats

# Step lengths to try, as multiples of a first guess.
_AXIS_LADDER = 4.0 ** np.arange(-6, 7, dtype=np.float64)
_JOINT_LADDER = 2.0 ** np.arange(-2, 7, dtype=np.float64)
_NO_EFFECT, _HUGE_EFFECT = 1e-9, 1e6


def relative_directions(template: Template, step: float) -> Floats:
    """Each constant by itself, in proportion to its size."""
    return np.diag(step * np.where(template.values == 0, 1.0, np.abs(template.values)))


def natural_directions(template: Template, sample: Sample, step: float) -> Floats:
    """Directions, as rows, that each change what the law computes by `step` on the sampled states.

    A gain on a temperature near 1000 and its offset must move together to a thousandth. CMA-ES
    would spend hundreds of simulations learning that; the law's own values show it for free.
    """
    if not len(template.values):
        return np.empty((0, 0))
    axes, responses = _calibrate(template, sample, relative_directions(template, 1.0), _AXIS_LADDER, step)
    if len(axes) == 1:
        return axes
    _, directions = np.linalg.eigh(responses @ responses.T)
    # Far along a direction that changes nothing, constants only grow ugly.
    joint, _ = _calibrate(template, sample, directions.T @ axes, _JOINT_LADDER, step)
    return joint


def _calibrate(
    template: Template, sample: Sample, directions: Floats, ladder: Floats, step: float
) -> tuple[Floats, Floats]:
    """Each direction scaled to move the outputs by `step`, and how they then move at each state."""
    moves = (directions[:, None, :] * ladder[None, :, None]).reshape(-1, len(template.values))
    settings = template.values + np.vstack([np.zeros(len(template.values)), moves, -moves])
    outputs = sample.outputs(template.candidate.core, template.columns(settings))
    changes = np.nan_to_num(outputs[1:] - outputs[0], nan=1.0).clip(-_HUGE_EFFECT, _HUGE_EFFECT)
    forward, backward = changes.reshape(2, len(directions), len(ladder), -1)
    # Most constants act on one of a law's formulas, so the size of a change is summed over those.
    sizes = np.sqrt(np.maximum((forward**2).sum(axis=2), (backward**2).sum(axis=2)) / sample.width)
    # A threshold's effect levels off, perhaps below `step`.
    targets = np.minimum(step, sizes.max(axis=1, keepdims=True) / 2)
    rungs = np.where(
        sizes.max(axis=1) > _NO_EFFECT, (sizes >= targets).argmax(axis=1), np.abs(ladder - 0.5).argmin()
    )
    rows = np.arange(len(directions))
    reached = sizes[rows, rungs]
    shrink = np.where(
        reached > step, np.maximum(step / np.maximum(reached, step), ladder[0] / ladder[1]), 1.0
    )
    responses = (forward[rows, rungs] - backward[rows, rungs]) * shrink[:, None]
    return directions * (ladder[rungs] * shrink)[:, None], responses
