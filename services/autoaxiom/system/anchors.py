"""The paper's two scores, which place a law between the starting law and the baselines."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.simulate import statistics
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.system.reports import Estimate


def anchored_scores(
    domain: Domain, outcome: Outcome, start: Outcome, baselines: Mapping[str, Outcome]
) -> tuple[Estimate | None, Estimate | None]:
    """SRA and S-score, from outcomes on the same seeds. Each is None where its anchors are missing."""
    assert domain.objective is not None
    sense = domain.objective.sense
    sign = 1.0 if sense == "maximize" else -1.0
    rivals = [rival.objective for name, rival in baselines.items() if name != "paper"]
    best = max((r for r in rivals if np.isfinite(r).all()), key=lambda r: sign * r.mean(), default=None)
    sra = None if best is None else statistics.sra(outcome.objective, start.objective, best, sense)
    rewards = [each.metrics.get("reward", sign * each.objective) for each in (outcome, start)]
    s_score = statistics.s_score(rewards[0], rewards[1], domain.stated_values.get("sigma_reward"))
    first, second = (Estimate(**score._asdict()) if score else None for score in (sra, s_score))
    return first, second


def anchors_of(
    domain: Domain, outcome: Outcome, run: Callable[[Law], Outcome]
) -> tuple[Estimate | None, Estimate | None]:
    """The same, after running the starting law and the baselines."""
    if not outcome.scored or check_law(domain, domain.law):
        return None, None
    rivals = {name: run(law) for name, law in usable_baselines(domain).items()}
    return anchored_scores(domain, outcome, run(domain.law), rivals)


def usable_baselines(domain: Domain) -> dict[str, Law]:
    return {name: law for name, law in domain.baselines.items() if not check_law(domain, law, baseline=True)}
