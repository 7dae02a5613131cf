"""The tasks of the kinds that take one step. Each imports only what it needs, when it first runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autoaxiom.language.domain import Domain, Law
    from autoaxiom.regress.fit import FitOptions
    from autoaxiom.regress.tables import Table
    from autoaxiom.system.traces import Traces


def verification(job: tuple[Domain, Law]) -> dict[str, Any]:
    from autoaxiom.verify import verify

    return verify(*job).to_json()


def simulation(job: tuple[Domain, dict[str, Any]]) -> dict[str, Any]:
    from autoaxiom.system import System

    domain, options = job
    return System(domain).simulate(**options).model_dump()


def regression(job: tuple[Table, FitOptions]) -> dict[str, Any]:
    from autoaxiom.regress.fit import fit_table

    return fit_table(*job).model_dump(mode="json")


def traces(job: tuple[Domain, dict[str, Law], int]) -> Traces:
    from autoaxiom.system.traces import compare

    return compare(*job)
