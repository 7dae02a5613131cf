"""From a spec to the input that it names. Files come from the store, never from disk."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Protocol

from autoaxiom.language.domain import Domain
from autoaxiom.plants.grants import parse_entry, parse_listed
from autoaxiom_api.controller.specs import DomainSpec
from autoaxiom_api.settings import Settings
from autoaxiom_workers.calls import File
from autoaxiom_workers.inputs import DomainInput


class Datasets(Protocol):
    def dataset_parts(self, dataset_id: str, /) -> Iterable[bytes]: ...


def domain_input(
    datasets: Datasets, spec: DomainSpec | Mapping[str, Any], settings: Settings | None = None
) -> DomainInput:
    """Of a spec, or of an experiment's stored `spec`. Without `settings`, it can run no outside plant."""
    if not isinstance(spec, DomainSpec):
        spec = DomainSpec.model_validate(
            {name: spec[name] for name in DomainSpec.model_fields if name in spec}
        )
    files = {name: file_input(datasets, dataset_id) for name, dataset_id in spec.series.items()}
    own = [parse_entry(spec.plant)] if spec.plant and settings and settings.serves_its_own_user else []
    return DomainInput(
        spec.domain, spec.source, files, spec.set, (*own, *parse_listed(settings.plants if settings else ""))
    )


def domain_of(datasets: Datasets, spec: DomainSpec | Mapping[str, Any], settings: Settings | None) -> Domain:
    """The domain, parsed in this process, which a command may do and a server may not."""
    return domain_input(datasets, spec, settings).load()


def file_input(datasets: Datasets, dataset_id: str) -> File:
    return File(dataset_id, partial(datasets.dataset_parts, dataset_id))
