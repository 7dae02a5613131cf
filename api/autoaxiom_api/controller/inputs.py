"""From a spec to the domain or the table that it names. Files come from the store, never from disk."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from autoaxiom.domains import load_domain, parse_source, source_of
from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.language.overrides import with_params
from autoaxiom.regress.tables import Table, read_table
from autoaxiom_api.controller.specs import DomainSpec, RegressionSpec

if TYPE_CHECKING:
    from autoaxiom_api.store.reader import Reader


class Datasets(Hashable, Protocol):
    def dataset_content(self, dataset_id: str, /) -> bytes: ...


def domain_of(datasets: Datasets, spec: DomainSpec | Mapping[str, Any]) -> Domain:
    """The domain of a spec, or of an experiment's stored `spec`, with its params set."""
    if not isinstance(spec, DomainSpec):
        spec = DomainSpec.model_validate(
            {name: spec[name] for name in DomainSpec.model_fields if name in spec}
        )
    if spec.source is not None:
        domain = _parsed(datasets, spec.source, tuple(spec.series.items()))
    elif spec.domain is not None:
        source_of(spec.domain)  # refuses all but a built-in's name, so that no path gets to `load_domain`
        domain = load_domain(spec.domain)
    else:
        raise InputError("give `domain`, the name of a built-in domain, or `source`, the text of one")
    return with_params(domain, spec.set) if spec.set else domain


@lru_cache(maxsize=8)
def _parsed(datasets: Datasets, source: str, series: tuple[tuple[str, str], ...]) -> Domain:
    """Clients send one text again and again, and a data set never changes."""
    ids = dict(series)

    def read_series(name: str) -> bytes:
        if name not in ids:
            raise InputError(f"upload the series {name!r} as a data set, and give its id in `series`")
        return datasets.dataset_content(ids[name])

    return parse_source(source, "source", read_series)


def table_of(store: Reader, spec: RegressionSpec) -> Table:
    filename = store.dataset(spec.dataset).filename
    return read_table(store.dataset_content(spec.dataset), filename, decimal=spec.decimal, sheet=spec.sheet)
