"""A simulation: one law on many seeds, in shards if they are slow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from autoaxiom.language.domain import Domain
from autoaxiom.runtime.trace import Trace
from autoaxiom_api.cli.render import laws
from autoaxiom_api.controller.admission import Admitted, Door, continued, with_domain
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.kinds import Handler, examined
from autoaxiom_api.controller.specs import MAX_LAW, DomainSpec, Name
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.examination import SHARD_SECONDS
from autoaxiom_workers.jobs import Simulation


class SimulationSpec(DomainSpec):
    """Simulate one law: `law`, a baseline, or else the domain's starting law."""

    kind: Literal["simulation"] = "simulation"
    law: str | None = Field(None, max_length=MAX_LAW, description="The law, as in `u = 1.5`.")
    baseline: Name | None = Field(None, description="The name of one of the domain's baselines.")
    seeds: int = Field(100, ge=1, le=100_000, description="How many seeds.")
    seed_set: Literal["search", "choice", "test"] = Field("search", description="Which seeds.")
    engine: Literal["compiled", "simpy"] = Field("compiled", description="The kernel, or its reference.")
    robust: bool = Field(False, description="Draw each param that has a range anew for each seed.")
    anchors: bool = Field(False, description="Also run the baselines, for the SRA and the S-score.")
    trace: Trace | None = Field(None, description="A verdict's `trace`, to replay in place of the seeds.")

    @model_validator(mode="after")
    def _one_law(self) -> Self:
        if self.baseline is not None and (self.law is not None or self.from_experiment is not None):
            raise ValueError("give a law or a baseline, not both")
        return self


def simulation_of(datasets: Reader, spec: SimulationSpec, settings: Settings | None = None) -> Simulation:
    return Simulation(
        domain_input(datasets, spec, settings), spec.model_dump(exclude={"kind", *DomainSpec.model_fields})
    )


def _admit(door: Door, spec: SimulationSpec) -> Admitted:
    spec = continued(door.store, spec)
    job = simulation_of(door.store, spec, door.settings), True
    return with_domain(door, spec, lambda: door.read(examination.simulation, job))


def _execute(execution: Execution, spec: SimulationSpec) -> None:
    share, whole = execution.share, simulation_of(execution.store, spec, execution.settings)
    estimate, held, per_task = execution.lease.experiment.estimated_seconds, 0, spec.seeds
    if estimate is None or estimate > SHARD_SECONDS:
        workload = examined(execution, examination.simulation, (whole, False))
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


def _page(_: Reader, experiment: Experiment, outline: Callable[[], Domain | None]) -> dict[str, Any]:
    from autoaxiom_api.pages import laws as page

    return page.simulation(experiment, outline())


HANDLER = Handler(SimulationSpec, _admit, _execute, _page, laws.simulation)
