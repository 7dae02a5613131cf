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


def cautions(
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
