"""Submitting, reading, cancelling, resuming and deleting experiments."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Body, Header, Query, Response
from fastapi.openapi.models import Example
from fastapi.responses import PlainTextResponse

from autoaxiom.export.targets import TARGETS, queries_in
from autoaxiom_api.controller.admission import is_large
from autoaxiom_api.controller.exports import Export
from autoaxiom_api.controller.specs import Spec, any_spec
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.domains import proving
from autoaxiom_api.http.routes.shared import TEXT, After, Control, Id, InTurn, Limit, Search, Size, Subject
from autoaxiom_api.pages.examples import FIRST_DOMAIN
from autoaxiom_api.views import Experiment, Kind, Page, Round, Run, Status

router = APIRouter(prefix="/v1/experiments", tags=["experiments"])

if TYPE_CHECKING:
    AnySpec = Spec
else:
    AnySpec = any_spec()

EXAMPLES = {
    "evolution": Example(
        summary="Evolve a law for a built-in domain",
        value={"kind": "evolution", "domain": "queueing", "rounds": 15, "seed": 0},
    ),
    "source": Example(
        summary="Evolve a law for your own domain",
        value={"kind": "evolution", "source": FIRST_DOMAIN, "rounds": 5},
    ),
    "simulation": Example(
        summary="Score one law", value={"kind": "simulation", "domain": "queueing", "law": "u = 1.5"}
    ),
    "recovery": Example(
        summary="Recover a benchmark formula", value={"kind": "recovery", "suite": "nguyen-1", "runs": 10}
    ),
    "regression": Example(
        summary="Fit an uploaded table",
        description="`dataset` is the `id` that `POST /v1/datasets` gave.",
        value={"kind": "regression", "dataset": "0" * 64, "target": "y"},
    ),
    "identification": Example(
        summary="Find the model behind an uploaded log",
        value={"kind": "identification", "dataset": "0" * 64, "controls": ["x"], "sensors": ["y"]},
    ),
}

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        pattern=TEXT,
        description="Sent again with the same body, it gives the same experiment; with another, 409.",
    ),
]


@router.post("", status_code=202, responses=documented(400, 404, 409, 413, 429))
async def submit_experiment(
    controller: Control,
    turns: InTurn,
    response: Response,
    spec: Annotated[AnySpec, Body(openapi_examples=EXAMPLES)],
    idempotency_key: IdempotencyKey = None,
) -> Experiment:
    """Check an experiment and queue it. Once accepted it is stored, and a restart does not lose it."""
    arrived = time.monotonic()

    def submit() -> Experiment:
        return controller.submit(spec, idempotency_key=idempotency_key, waited=time.monotonic() - arrived)

    experiment = await turns.queue("large" if is_large(spec) else spec.kind, submit)
    response.headers["Location"] = f"/v1/experiments/{experiment.id}"
    return experiment


@router.get("")
async def list_experiments(
    controller: Control,
    turns: InTurn,
    status: Status | None = None,
    kind: Kind | None = None,
    subject: Subject = None,
    search: Search = None,
    after: After = None,
    limit: Limit = 50,
) -> Page[Experiment]:
    """Experiments, newest first."""
    return await turns.read(
        controller.store.experiments,
        status=status,
        kind=kind,
        subject=subject,
        search=search,
        after=after,
        limit=limit,
    )


@router.get("/{id}", responses=documented(404))
async def read_experiment(controller: Control, turns: InTurn, id: Id) -> Experiment:
    """An experiment. It has a `result` once it has succeeded, and an `error` if it failed."""
    return await turns.read(controller.store.experiment, id)


@router.get("/{id}/rounds", responses=documented(404))
async def list_rounds(
    controller: Control, turns: InTurn, id: Id, after: After = None, limit: Limit = 100
) -> Page[Round]:
    """An evolution's rounds so far, in order, with their axioms, verdicts, metrics and cost."""
    return await turns.read(controller.store.rounds, id, after=after, limit=limit)


@router.get("/{id}/runs", responses=documented(404))
async def list_runs(
    controller: Control, turns: InTurn, id: Id, after: After = None, limit: Limit = 100
) -> Page[Run]:
    """A recovery's runs so far."""
    return await turns.read(controller.store.runs, id, after=after, limit=limit)


@router.get(
    "/{id}/export",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **documented(404, 409, 429)},
)
def export_result(
    controller: Control,
    id: Id,
    to: Annotated[str, Query(json_schema_extra={"enum": [*TARGETS]})],
    size: Size = None,
    target: Annotated[str | None, Query(max_length=255, description="One of a regression's targets.")] = None,
    baseline: Annotated[
        str | None, Query(max_length=255, description="In place of the experiment's law.")
    ] = None,
    single: Annotated[bool, Query(alias="float", description="C in single precision.")] = False,
    query: Annotated[list[str] | None, Query(description="For PromQL, `SENSOR=QUERY`. Repeat it.")] = None,
) -> PlainTextResponse:
    """The law, the formula or the model as source text.

    A law is verified first, and its text says if it is not proved.
    """
    with proving():
        source = controller.export(id, Export(to, size, target, baseline, single, queries_in(query or ())))
    return PlainTextResponse(
        source, headers={"Content-Disposition": f'inline; filename="result{TARGETS[to].suffix}"'}
    )


@router.post("/{id}/cancel", responses=documented(404, 409))
def cancel_experiment(controller: Control, id: Id) -> Experiment:
    """Stop an experiment. What it has stored is kept."""
    return controller.cancel(id)


@router.post("/{id}/resume", responses=documented(404, 409))
def resume_experiment(controller: Control, id: Id) -> Experiment:
    """Queue a cancelled or failed experiment again, to go on from what it has stored."""
    return controller.resume(id)


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
def delete_experiment(controller: Control, id: Id) -> None:
    """Delete an experiment that has ended, with all that it stored. Its data sets stay."""
    controller.store.delete(id)
