"""A recovery: how often the search finds known formulas."""

from __future__ import annotations

from typing import Any, Literal

from autoaxiom.papers.recovery import RecoveryOptions, planned
from autoaxiom_api.cli.output import number, say, table
from autoaxiom_api.cli.render.laws import Document
from autoaxiom_api.controller import workloads
from autoaxiom_api.controller.admission import Admitted, Door
from autoaxiom_api.controller.kinds import Handler
from autoaxiom_api.controller.recovery import recover
from autoaxiom_api.controller.specs import Spec
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment


class RecoverySpec(RecoveryOptions, Spec):
    """Count how often the search recovers known formulas."""

    kind: Literal["recovery"] = "recovery"


def _admit(_: Door, spec: RecoverySpec) -> Admitted:
    runs = sum(1 for _ in planned(spec))
    return Admitted(spec, spec.suite, workloads.recovery_seconds(spec, runs), runs)


def _page(store: Reader, experiment: Experiment, _: object) -> dict[str, Any]:
    from autoaxiom_api.pages import formulas

    return formulas.recovery(store, experiment)


def _show(document: Document) -> None:
    def row(item: Document, formula: str = "") -> tuple[object, ...]:
        share = f"{item['recovered'] / item['runs']:.0%}"
        return (
            item["name"],
            item["runs"],
            item["recovered"],
            share,
            number(item["median_seconds"], 3),
            formula,
        )

    rows = [row(problem, problem["formula"]) for problem in document["problems"]]
    if len(rows) > 1:
        rows += [row({**suite, "name": f"{suite['name']}, in all"}) for suite in document["suites"]]
    figures = ("runs", "recovered", "rate", "median s")
    say(f"The method {document['method']} recovered {document['recovered']:,} of {document['runs']:,} runs.")
    table(("problem", *figures, "best formula found"), rows, right=figures)
    if document["timed_out"]:
        say(f"The time limit stopped {document['timed_out']:,} runs, which may not repeat.", style="yellow")


HANDLER = Handler(RecoverySpec, _admit, recover, _page, _show)
