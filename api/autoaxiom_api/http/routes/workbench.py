"""The pages that start an experiment, and the parts that the editor asks for. They store nothing."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.specs import PreviewSpec, VerifySpec
from autoaxiom_api.http.rendering import page
from autoaxiom_api.http.routes.domains import proving, verify_law
from autoaxiom_api.http.routes.pages import PageRoute, outline_of
from autoaxiom_api.http.routes.shared import TEXT, Control, Id, Size
from autoaxiom_api.pages import checks, drafts, examples
from autoaxiom_api.views import Kind, Preview
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.errors import DeadlineError

Name = Annotated[str | None, Query(max_length=255, pattern=TEXT)]

router = APIRouter(prefix="/new", include_in_schema=False, route_class=PageRoute)
# The editor's script reads a refusal as any client does, so these keep the API's errors.
parts = APIRouter(prefix="/new", include_in_schema=False)


@router.get("")
def show_start(
    request: Request,
    controller: Control,
    kind: Kind | None = None,
    example: Name = None,
    domain: Name = None,
    dataset: Name = None,
    filename: Name = None,
    decimal: Literal["point", "comma", ""] | None = None,
    sheet: Name = None,
    again: Name = None,
    after: Annotated[str | None, Query(alias="from", max_length=255, pattern=TEXT)] = None,
    size: Size = None,
) -> Response:
    """The ways to begin; or the form for one of them, for a repeat, or for going on from a result."""
    store, origin = controller.store, None
    draft: dict[str, Any]
    if again or after:
        origin = store.experiment(again or after or "")
        draft = drafts.again(origin) if again else drafts.going_on(origin, size)
        draft |= {"size": size} if size and draft["kind"] == "identification" else {}
    elif example or domain:
        source = examples.content(f"{example}.axiom").decode() if example else None
        draft = {"kind": "evolution", "domain": domain, "source": source}
    elif dataset:
        draft = {"kind": kind or "regression", "dataset": dataset}
        draft["filename"] = filename or store.dataset(dataset).filename
    elif kind in (None, "regression", "identification"):
        return page(request, drafts.start_page(store))
    else:
        draft = {"kind": kind}
    reading = {"decimal": decimal, "sheet": sheet}
    draft |= {name: value or None for name, value in reading.items() if value is not None}

    def preview(id: str, spec: PreviewSpec) -> Preview:
        with proving():
            return controller.preview(id, spec)

    return page(request, drafts.form_page(draft, preview, origin))


@router.get("/examples/{name}")
def download_example(name: Id) -> Response:
    return Response(examples.content(name), media_type="text/plain")


@parts.post("/outline")
def show_outline(request: Request, controller: Control, spec: VerifySpec) -> Response:
    """A mistake gets the API's error, with its line."""
    job = domain_input(controller.store, controller.checked(spec)), spec.law
    with proving(), suppress(DeadlineError):
        return page(
            request, checks.outline_part(controller.read(examination.draft, job, large=job[0].is_large))
        )
    return page(request, checks.outline_part(None))


@parts.post("/check")
def show_check(request: Request, controller: Control, spec: VerifySpec) -> Response:
    """What `POST /v1/verify` answers, drawn."""
    proof, spec = verify_law(controller, spec), controller.checked(spec)
    source, domain, region = domain_input(controller.store, spec), None, None
    with proving():
        if proof["verdict"] == "proved" and proof["invariant"]:
            region = controller.compute(jobs.invariant_region, (source, spec.law, proof["invariant"]))
        with suppress(DeadlineError):
            domain = outline_of(controller, source)
    return page(request, checks.check_part(domain, spec.law, proof, region))
