"""From a spec to the input that it names. Files come from the store, never from disk."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Protocol

from autoaxiom.language.domain import Domain
from autoaxiom_api.controller.specs import DomainSpec, RegressionSpec, SimulationSpec
from autoaxiom_workers.calls import File
from autoaxiom_workers.inputs import DomainInput, TableInput
from autoaxiom_workers.jobs import Simulation


class Datasets(Protocol):
    def dataset_parts(self, dataset_id: str, /) -> Iterable[bytes]: ...


def domain_input(datasets: Datasets, spec: DomainSpec | Mapping[str, Any]) -> DomainInput:
    """Of a spec, or of an experiment's stored `spec`."""
    if not isinstance(spec, DomainSpec):
        spec = DomainSpec.model_validate(
            {name: spec[name] for name in DomainSpec.model_fields if name in spec}
        )
    files = {name: _file(datasets, dataset_id) for name, dataset_id in spec.series.items()}
    return DomainInput(spec.domain, spec.source, files, spec.set)


def domain_of(datasets: Datasets, spec: DomainSpec | Mapping[str, Any]) -> Domain:
    """The domain, parsed in this process, which a command may do and a server may not."""
    return domain_input(datasets, spec).load()


def simulation_of(datasets: Datasets, spec: SimulationSpec) -> Simulation:
    return Simulation(
        domain_input(datasets, spec), spec.model_dump(exclude={"kind", *DomainSpec.model_fields})
    )


def table_input(datasets: Datasets, spec: RegressionSpec, filename: str) -> TableInput:
    return TableInput(_file(datasets, spec.dataset), filename, spec.decimal, spec.sheet)


def _file(datasets: Datasets, dataset_id: str) -> File:
    return File(dataset_id, partial(datasets.dataset_parts, dataset_id))
