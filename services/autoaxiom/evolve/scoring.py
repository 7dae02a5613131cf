"""One law's figures beside its verdict, and the paper's scores that place it among the baselines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from autoaxiom.domains import simulator_for
from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.evolve.constants import stated_values
from autoaxiom.evolve.lab import estimate, metric_estimates
from autoaxiom.evolve.records import Estimate
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate import statistics
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.seeds import seed_set as seeds_of
from autoaxiom.verify import verify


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
    s_score = statistics.s_score(rewards[0], rewards[1], stated_values(domain).get("sigma_reward"))
    first, second = (Estimate(**score._asdict()) if score else None for score in (sra, s_score))
    return first, second


def chosen_law(domain: Domain, law: str | None, baseline: str | None) -> Law:
    """The law that `--law` or `--baseline` names, or else the starting law."""
    if law is not None and baseline is not None:
        raise InputError("give a law or a baseline, not both")
    if baseline is None:
        return domain.law if law is None else parse_law(law)
    if baseline not in domain.baselines:
        hint = did_you_mean(baseline, domain.baselines) or f"it has: {', '.join(domain.baselines) or 'none'}"
        raise InputError(f"{domain.name} has no baseline '{baseline}' ({hint})")
    return domain.baselines[baseline]


def simulation_report(
    domain: Domain,
    *,
    law: str | None = None,
    baseline: str | None = None,
    seeds: int = 100,
    seed_set: str = "search",
    engine: str = "compiled",
    anchors: bool = False,
) -> dict[str, Any]:
    """With `anchors`, the starting law and the baselines run too, for the SRA and the S-score."""
    chosen = chosen_law(domain, law, baseline)
    verdict = verify(domain, chosen, baseline=baseline is not None)
    if verdict.status == "rejected":
        raise InputError(f"the law is rejected, so it cannot be simulated: {verdict.message}")
    simulator, numbers = simulator_for(domain, engine), seeds_of(seed_set, seeds)
    simulator.run(chosen, numbers[:1])  # loads the kernels, so that `seconds` is simulation alone
    outcome = simulator.run(chosen, numbers)
    scored = domain.objective is not None and np.isfinite(outcome.objective).all()
    report: dict[str, Any] = {
        "domain": domain.name,
        "law": show_law(chosen),
        "baseline": baseline,
        "engine": engine,
        "seeds": seeds,
        "seed_set": seed_set,
        "verdict": verdict.status,
        "proof": verdict.to_json(),
        "sense": domain.objective.sense if domain.objective else None,
        "objective": estimate(outcome.objective).model_dump() if scored else None,
        "metrics": {name: value.model_dump() for name, value in metric_estimates(outcome).items()},
        "failure": asdict(outcome.failure) if outcome.failure else None,
        "seconds": outcome.seconds,
    }
    if anchors:
        scores: tuple[Estimate | None, ...] = (None, None)
        if scored and not check_law(domain, domain.law):
            usable = {
                name: b for name, b in domain.baselines.items() if not check_law(domain, b, baseline=True)
            }
            rivals = {name: simulator.run(rival, numbers) for name, rival in usable.items()}
            scores = anchored_scores(domain, outcome, simulator.run(domain.law, numbers), rivals)
        report |= {name: s and s.model_dump() for name, s in zip(("sra", "s_score"), scores, strict=True)}
    return report
