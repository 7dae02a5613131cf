"""Which law, formula or model of a result an export is of, and the task that writes it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.export.targets import FORMULA_TARGETS, TARGETS, check_target
from autoaxiom_api.controller.inputs import Datasets, domain_input
from autoaxiom_api.errors import ConflictError
from autoaxiom_api.views import Experiment
from autoaxiom_workers import jobs

FORMATS = {
    "evolution": TARGETS,
    "simulation": TARGETS,
    "regression": FORMULA_TARGETS,
    "identification": {"axiom": TARGETS["axiom"]._replace(about="the model as a domain")},
}


@dataclass(frozen=True)
class Export:
    """`size` picks from the front, and `target` among a regression's targets."""

    to: str
    size: int | None = None
    target: str | None = None
    baseline: str | None = None
    single: bool = False
    queries: Mapping[str, str] = field(default_factory=dict)


def source_of(datasets: Datasets, experiment: Experiment, export: Export, compute: Callable[..., str]) -> str:
    """`compute` runs a task on a worker."""
    kind, result = experiment.kind, experiment.result
    if result is None or kind not in FORMATS:
        raise ConflictError(f"this {kind} has no law or formula: its status is {experiment.status}")
    check_target(
        export.to, formula=kind == "regression", single=export.single, has_queries=bool(export.queries)
    )
    if export.target is not None and kind != "regression":
        raise InputError("only a regression has targets")
    if kind == "identification":
        if export != Export("axiom"):
            raise InputError("an identified model is exported to axiom, with no other option")
        return str(result["source"])
    if kind == "regression":
        if export.baseline:
            raise InputError("a regression has no baselines")
        return compute(jobs.formula_source, (_fit(result, export.target), export.to, export.size))
    if export.baseline and export.size is not None:
        raise InputError("give a size or a baseline, not both")
    law, baseline = law_of(result, export.size), export.baseline or result.get("baseline")
    options = {"law": None if baseline else law, "baseline": baseline}
    options |= {"single": export.single, "queries": export.queries}
    return compute(
        jobs.law_source, (domain_input(datasets, experiment.spec), export.to, options), seconds=120
    )


def law_of(result: Mapping[str, Any], size: int | None) -> Any:
    """The result's own law, or its front's law of that size."""
    if size is None:
        return result["law"]
    laws = {each["size"]: each["law"] for each in result.get("front", ())}
    if size not in laws:
        raise InputError(f"the front has no law of size {size}; it has {', '.join(map(str, laws)) or 'none'}")
    return laws[size]


def _fit(result: Mapping[str, Any], target: str | None) -> Mapping[str, Any]:
    fits = {fit["target"]: fit for fit in (result, *result.get("others", ()))}
    if target is not None and target not in fits:
        raise InputError(f"this regression has no target '{target}'; it has {', '.join(fits)}")
    return result if target is None else fits[target]
