"""A study: one of the papers' side experiments."""

from __future__ import annotations

import operator
from typing import Literal

from autoaxiom.papers.studies import Row, StudyOptions, parts
from autoaxiom_api.cli.output import number, table
from autoaxiom_api.cli.render.laws import Document
from autoaxiom_api.controller import workloads
from autoaxiom_api.controller.admission import Admitted, Door
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.kinds import Handler
from autoaxiom_api.controller.specs import Spec, options_of


class StudySpec(StudyOptions, Spec):
    """One of the papers' side experiments on regression, as `reproduce` runs them."""

    kind: Literal["study"] = "study"


def _admit(_: Door, spec: StudySpec) -> Admitted:
    return Admitted(spec, spec.study, workloads.study_seconds(spec, len(parts(spec))))


def _execute(execution: Execution, spec: StudySpec) -> None:
    answers: list[list[Row]] = execution.share.map(operator.call, parts(options_of(spec, StudyOptions)))
    rows = [row for answer in answers for row in answer]
    execution.lease.succeed({"study": spec.study, "rows": rows}, execution.cost())


def _show(document: Document) -> None:
    cells = ([number(v) if isinstance(v, float) else v for v in row.values()] for row in document["rows"])
    table(list(document["rows"][0]), cells)


HANDLER = Handler(StudySpec, _admit, _execute, lambda *_: {}, _show)
