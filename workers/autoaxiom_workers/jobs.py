"""The tasks of the kinds that take one step. Each imports only what it needs, when it first runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autoaxiom.evolve.traces import Traces
    from autoaxiom.language.domain import Domain, Law
    from autoaxiom.regress.fit import FitOptions
    from autoaxiom.regress.tables import Table


def verification(job: tuple[Domain, Law]) -> dict[str, Any]:
    from autoaxiom.verify import verify

    return verify(*job).to_json()


def simulation(job: tuple[Domain, dict[str, Any]]) -> dict[str, Any]:
    from autoaxiom.evolve.scoring import simulation_report

    domain, options = job
    return simulation_report(domain, **options)


def regression(job: tuple[Table, FitOptions]) -> dict[str, Any]:
    from autoaxiom.regress.fit import fit_table

    return fit_table(*job).model_dump(mode="json")


def traces(job: tuple[Domain, dict[str, Law], int]) -> Traces:
    from autoaxiom.evolve.traces import compare

    return compare(*job)
