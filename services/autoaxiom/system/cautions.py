"""What a score's reader should know of the simulation behind it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from autoaxiom.language.domain import SUBSTEPS, Domain, Law
from autoaxiom.language.limits import MAX_SUBSTEPS
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.simulate.statistics import mean_ci

# A change of the score that is worth a warning, as a share of it, and the most seeds that are run to find
# one.
_NOTABLE, _MOST_SEEDS = 1e-3, 100
# The metric by which a model that was identified from a log says how much of a run that log cannot vouch for.
OUTSIDE_LOG = "outside_log"


def cautions(
    simulator_of: Callable[[Domain], Simulator], domain: Domain, law: Law, seeds: Sequence[int]
) -> list[str]:
    notes = _of_the_steps(simulator_of, domain, law, seeds)
    if OUTSIDE_LOG not in domain.metrics:
        return notes
    notes = [
        *notes,
        "The model was identified from a log: a proof is about this model, and not the real system.",
    ]
    if (share := simulator_of(domain).run(law, seeds[:_MOST_SEEDS]).metrics[OUTSIDE_LOG].mean()) > 0:
        notes.append(
            f"The law drives the system outside the range of that log in {100 * share:.3g}% of the steps, "
            "and there the model is a guess."
        )
    return notes


def _of_the_steps(
    simulator_of: Callable[[Domain], Simulator], domain: Domain, law: Law, seeds: Sequence[int]
) -> list[str]:
    simulator = simulator_of(domain)
    if not domain.rates:
        return simulator.notes
    count, seeds = domain.substeps or SUBSTEPS, seeds[:_MOST_SEEDS]
    usual, finer = (
        simulator.run(law, seeds),
        simulator_of(replace(domain, substeps=2 * count)).run(law, seeds),
    )
    scores = {"score": (usual.objective, finer.objective)}
    if domain.objective is None:
        scores = {f"metric {name}": (values, finer.metrics[name]) for name, values in usual.metrics.items()}
    for what, (before, after) in scores.items():
        change, noise = mean_ci(after - before)
        is_mended = bool(usual.failure and usual.failure.kind == "fault" and not finer.failure)
        if is_mended or (abs(change) > _NOTABLE * abs(after.mean()) and not abs(change) <= noise):
            return [
                *simulator.notes,
                f"The integration is too coarse: with {2 * count} sub-steps of half the length, in place of "
                f"{count}, the {what} goes from {before.mean():.5g} to {after.mean():.5g}. "
                f"Write 'substeps {min(4 * count, MAX_SUBSTEPS)}' in the file, or shorten its step.",
            ]
    return simulator.notes
