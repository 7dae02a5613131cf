"""The built-in domains, and proofs on demand."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body
from fastapi.openapi.models import Example
from pydantic import BaseModel, ConfigDict, Field

from autoaxiom.runtime.trace import Trace
from autoaxiom_api import catalog
from autoaxiom_api.controller.specs import VerifySpec
from autoaxiom_api.errors import QueueFullError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.shared import Control, Id
from autoaxiom_api.views import Page

# A proof holds one of the server's 40 request threads while it waits. The rest are for traces and reads.
MAX_PROOFS = 24

router = APIRouter(prefix="/v1", tags=["domains"])

EXAMPLES = {
    "proved": Example(value={"domain": "queueing", "law": "u = clamp(1 + Q_len / 10, 1, 5)"}),
    "refuted": Example(value={"domain": "queueing", "law": "u = 1 + Q_len / 10"}),
}

_proofs = BoundedSemaphore(MAX_PROOFS)


@contextmanager
def proving() -> Iterator[None]:
    if not _proofs.acquire(blocking=False):
        raise QueueFullError(f"{MAX_PROOFS} proofs are under way already: try again shortly")
    try:
        yield
    finally:
        _proofs.release()


class Verdict(BaseModel):
    model_config = ConfigDict(extra="allow")

    verdict: Literal["proved", "refuted", "unknown", "rejected"]
    tier: int = Field(description="1 is the static checks, and 2 the proof.")
    obligation: str | None = Field(description="What could not be proved.")
    counterexample: dict[str, float] | None = Field(description="Values at which the obligation fails.")
    across: dict[str, float] | None = Field(description="Where no double hits a pole: its other side.")
    trace: Trace | None = Field(description="A run from the start that crosses a red line.")
    rests_on: list[str] = Field(description="The states whose range the proof needs and could not prove.")
    invariant: list[str] = Field(description="The conditions that carry the proof, as AxiomDSL.")
    depth: int = Field(description="How many steps the induction looks back.")
    message: str
    assumptions: list[str]
    monitored: list[str] = Field(description="Conditions that are checked in simulation, and never proved.")
    provable: list[str] = Field(description="The monitors that could be proved as red lines.")
    pointer: str | None = Field(description="A JSON pointer to the guilty part of the law.")
    seconds: float


@router.post("/verify", response_model=Verdict, responses=documented(400, 404, 409, 413, 429))
def verify_law(
    controller: Control, spec: Annotated[VerifySpec, Body(openapi_examples=EXAMPLES)]
) -> dict[str, Any]:
    """Prove a law. The answer is 200 whatever the verdict, and nothing is stored."""
    with proving():
        return controller.verify(spec)


@router.get("/domains")
def list_domains() -> Page[catalog.DomainSummary]:
    """The built-in domains, in one page."""
    return Page(items=catalog.summaries(), next=None)


@router.get("/domains/{name}", responses=documented(404))
def read_domain(name: Id) -> catalog.DomainDetail:
    """A built-in domain, with its text."""
    return catalog.describe(name)
