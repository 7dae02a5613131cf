"""Running a claimed experiment of any kind, from wherever it had got to."""

from __future__ import annotations

import operator

from autoaxiom.papers.studies import Row, StudyOptions, parts
from autoaxiom.regress.fit import FitOptions
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_of, table_of
from autoaxiom_api.controller.recovery import recover
from autoaxiom_api.controller.specs import (
    EvolutionSpec,
    RecoverySpec,
    RegressionSpec,
    SimulationSpec,
    StudySpec,
    options_of,
    parse_spec,
)
from autoaxiom_workers import jobs


def execute(execution: Execution) -> None:
    match spec := parse_spec(execution.lease.experiment.spec):
        case EvolutionSpec():
            from autoaxiom_api.controller.evolution import evolve

            evolve(execution, spec)
        case SimulationSpec():
            _simulate(execution, spec)
        case RecoverySpec():
            recover(execution, spec)
        case RegressionSpec():
            _regress(execution, spec)
        case StudySpec():
            _study(execution, spec)


def _simulate(execution: Execution, spec: SimulationSpec) -> None:
    options = spec.model_dump(include={"law", "baseline", "seeds", "seed_set", "engine", "robust", "anchors"})
    (report,) = execution.share.map(jobs.simulation, [(domain_of(execution.store, spec), options)])
    cost = execution.cost(smt_seconds=report["proof"]["seconds"], simulation_seconds=report["seconds"])
    execution.lease.succeed(report, cost)


def _regress(execution: Execution, spec: RegressionSpec) -> None:
    share, job = execution.share, (table_of(execution.store, spec), options_of(spec, FitOptions))
    fit = share.collect(share.submit(jobs.regression, job, extra_seconds=spec.time_limit or 0))
    execution.lease.succeed(fit, execution.cost())


def _study(execution: Execution, spec: StudySpec) -> None:
    answers: list[list[Row]] = execution.share.map(operator.call, parts(options_of(spec, StudyOptions)))
    rows = [row for answer in answers for row in answer]
    execution.lease.succeed({"study": spec.study, "rows": rows}, execution.cost())
