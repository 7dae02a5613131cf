"""The service's health, and what its work has cost."""

from __future__ import annotations

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.shared import Control, InTurn
from autoaxiom_api.views import CostReport

health = APIRouter(tags=["service"])
reports = APIRouter(prefix="/v1", tags=["service"])


class Health(BaseModel):
    status: Literal["ok"]


@health.get("/healthz")
async def alive() -> Health:
    """The process answers."""
    return Health(status="ok")


@health.get("/readyz", responses=documented(503))
async def ready(controller: Control, turns: InTurn) -> Health:
    """The database answers and has room, and there are workers."""
    readiness = await turns.probe(controller.readiness)
    if not readiness["disk"]:
        raise UnavailableError("the database's disk is full")
    if missing := [part for part, up in readiness.items() if not up]:
        raise UnavailableError(f"waiting for the {' and the '.join(missing)}")
    return Health(status="ok")


@reports.get("/cost-report")
async def read_cost_report(controller: Control, turns: InTurn) -> CostReport:
    """The cost of one round for each domain and proposer: the mean and its 95% interval over every stored
    round.
    """
    return await turns.read(controller.store.cost_report)
