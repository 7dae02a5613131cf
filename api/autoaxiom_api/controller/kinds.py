"""Running a claimed experiment of any kind, from wherever it had got to."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TypeVar

from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.papers.studies import Row, StudyOptions, parts
from autoaxiom.regress.fit import Fit, FitOptions
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_input, simulation_of, table_input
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
from autoaxiom_api.controller.workloads import check_workload
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.examination import SHARD_SECONDS, Workload

Job = TypeVar("Job")


def execute(execution: Execution) -> None:
    match spec := parse_spec(execution.lease.experiment.spec):
        case EvolutionSpec():
            _evolve(execution, spec)
        case SimulationSpec():
            _simulate(execution, spec)
        case RecoverySpec():
            recover(execution, spec)
        case RegressionSpec():
            _regress(execution, spec)
        case StudySpec():
            _study(execution, spec)


def _examined(execution: Execution, examine: Callable[[Job], Workload], job: Job) -> Workload:
    """The door had a second for it. A worker has the time to be exact, and to find what the door missed."""
    (workload,) = execution.share.map(examine, [job])
    if execution.lease.experiment.estimated_seconds is None:
        execution.lease.describe(workload.subject, workload.seconds)
    check_workload(workload, execution.settings)
    return workload


def _evolve(execution: Execution, spec: EvolutionSpec) -> None:
    from autoaxiom_api.controller.evolution import evolve

    job = domain_input(execution.store, spec, execution.settings), options_of(spec, EvolutionOptions), False
    with execution.holding(_examined(execution, examination.evolution, job).held_bytes):
        evolve(execution, spec)


def _simulate(execution: Execution, spec: SimulationSpec) -> None:
    share, whole = execution.share, simulation_of(execution.store, spec, execution.settings)
    estimate, held, per_task = execution.lease.experiment.estimated_seconds, 0, spec.seeds
    if estimate is None or estimate > SHARD_SECONDS:
        workload = _examined(execution, examination.simulation, (whole, False))
        held, per_task = workload.held_bytes, workload.seeds_per_task
    with execution.holding(held):
        if spec.seeds <= per_task or spec.trace:
            (report,) = share.map(jobs.simulation, [whole])
        else:
            cuts = (slice(first, first + per_task) for first in range(0, spec.seeds, per_task))
            shards = share.map(jobs.simulation_shard, ((whole, cut) for cut in cuts))
            (report,) = share.map(jobs.simulation_report, [(whole, shards)])
    cost = execution.cost(smt_seconds=report["proof"]["seconds"], simulation_seconds=report["seconds"])
    execution.lease.succeed(report, cost)


def _regress(execution: Execution, spec: RegressionSpec) -> None:
    """Each leg goes on from the last, which is stored, so a long fit shows its progress and resumes."""
    share, lease, progress = execution.share, execution.lease, execution.lease.experiment.progress
    table, legs = table_input(execution.store, spec, lease.experiment.subject), progress.total
    options = options_of(spec, FitOptions).model_dump() | {
        "time_limit": spec.time_limit and spec.time_limit / legs
    }
    earlier = execution.store.checkpoint(execution.id)
    for leg in range(progress.done + 1, legs + 1):
        if earlier:
            going_on = Fit.model_validate(earlier).continuation()
            options |= {name: going_on[name] for name in ("earlier", "seed")}
        job = table, FitOptions(**options)
        fit = share.collect(share.submit(jobs.regression, job, extra_seconds=options["time_limit"] or 0))
        if earlier:
            fit |= {name: fit[name] + earlier[name] for name in ("evaluations", "seconds")}
        # A leg that no clock stopped has found all that it can.
        is_last = leg == legs or all(each["repeatable"] for each in (fit, *fit["others"]))
        if is_last:
            lease.succeed(fit | {"repeatable": fit["repeatable"] and not earlier}, execution.cost())
            return
        lease.add_leg(earlier := fit, execution.cost())


def _study(execution: Execution, spec: StudySpec) -> None:
    answers: list[list[Row]] = execution.share.map(operator.call, parts(options_of(spec, StudyOptions)))
    rows = [row for answer in answers for row in answer]
    execution.lease.succeed({"study": spec.study, "rows": rows}, execution.cost())
