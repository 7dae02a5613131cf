"""The built-in domains, as `domains` and `GET /v1/domains` describe them."""

from __future__ import annotations

from pydantic import BaseModel, Field

from autoaxiom.errors import InputError
from autoaxiom_api.errors import NotFoundError


class DomainSummary(BaseModel):
    name: str = Field(examples=["queueing"])
    about: str
    controls: list[str]
    objective: str | None = Field(examples=["minimize Wq"])
    baselines: list[str]


class DomainDetail(DomainSummary):
    source: str


def describe(name: str) -> DomainDetail:
    from autoaxiom.domains import load_domain, source_of
    from autoaxiom.language.printer import show

    try:
        # First, because `load_domain` would take any other name for a file.
        source = source_of(name)
    except InputError as error:
        raise NotFoundError(str(error)) from None
    domain = load_domain(name)
    return DomainDetail(
        name=name,
        about=domain.about,
        controls=[control.name for control in domain.with_role("control")],
        objective=f"{domain.objective.sense} {show(domain.objective.expr)}" if domain.objective else None,
        baselines=list(domain.baselines),
        source=source,
    )


def summaries() -> list[DomainSummary]:
    from autoaxiom.domains import builtin_names

    return [DomainSummary(**describe(name).model_dump(exclude={"source"})) for name in builtin_names()]
