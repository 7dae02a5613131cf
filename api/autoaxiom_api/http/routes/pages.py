"""The pages for a browser, and an experiment's page as a file."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import lru_cache, partial
from threading import BoundedSemaphore
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from markupsafe import Markup
from pydantic import Field

from autoaxiom.caching import Cache
from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom.language.domain import Domain
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.rendering import error_page, page
from autoaxiom_api.http.routes.shared import TEXT, After, Control, Id, Search, Subject
from autoaxiom_api.pages.comparison import choice_page, comparison_page
from autoaxiom_api.pages.experiments import list_page, live_page, report_page, version
from autoaxiom_api.pages.layout import FILE_POLICY, SERVED_HEADERS, render
from autoaxiom_api.pages.traces import has_traces, traces_section
from autoaxiom_api.statuses import status_of
from autoaxiom_api.views import Experiment, Kind, Status
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.inputs import DomainInput

# Traces hold a request thread while they wait for a worker, even after their client has gone.
MAX_TRACES = 6

# What a parsed domain holds, by the length of its text.
_BYTES_PER_CHARACTER = 100

_tracing = BoundedSemaphore(MAX_TRACES)
_outlines: Cache[Domain] = Cache(8 * 2**20)  # a live page is drawn again at each round


class PageRoute(APIRoute):
    """Shows an error as a page, whatever the client says that it accepts."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                return await handle(request)
            except AutoAxiomError as error:
                return error_page(request, status_of(error), str(error))
            except RequestValidationError as error:
                fault = error.errors()[0]
                return error_page(request, 422, f"{fault['loc'][1]}: {fault['msg']}")

        return handle_page


router = APIRouter(include_in_schema=False, route_class=PageRoute)
reports = APIRouter(prefix="/v1", tags=["experiments"])

# A live page names the version that it has seen, and gets nothing until there is another.
Seen = str | None
_UNCHANGED = 204


@router.get("/")
def show_list(
    request: Request,
    controller: Control,
    status: Status | None = None,
    kind: Kind | None = None,
    subject: Subject = None,
    search: Search = None,
    after: After = None,
    seen: Seen = None,
) -> Response:
    view = list_page(controller.store, after, kind=kind, status=status, subject=subject, search=search)
    return Response(status_code=_UNCHANGED) if seen == view.values["version"] else page(request, view)


@router.get("/experiments/{id}")
def show_experiment(request: Request, controller: Control, id: Id, seen: Seen = None) -> Response:
    experiment = controller.store.experiment(id)
    if seen == version(experiment):
        return Response(status_code=_UNCHANGED)
    return page(request, live_page(controller.store, experiment, partial(outline_of, controller)))


@router.get("/experiments/{id}/traces")
def show_traces(controller: Control, id: Id) -> Response:
    return HTMLResponse(_traces(controller, controller.store.experiment(id)), headers=SERVED_HEADERS)


@router.get("/compare")
def show_comparison(
    request: Request,
    controller: Control,
    id: Annotated[list[Annotated[str, Field(max_length=255, pattern=TEXT)]] | None, Query()] = None,
    seen: Seen = None,
) -> Response:
    """With one experiment, it asks for the other."""
    if not id or len(id) > 2:
        raise InputError("tick two experiments in the list to compare them")
    chosen = [controller.store.experiment(each) for each in id]
    if len(chosen) == 1:
        return page(request, choice_page(controller.store, chosen[0]))
    if seen == version(*chosen):
        return Response(status_code=_UNCHANGED)
    return page(request, comparison_page(controller.store, chosen))


@reports.get(
    "/experiments/{id}/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {}}}, **documented(404)},
)
def read_report(controller: Control, id: Id) -> Response:
    """The experiment's page, as one HTML file that needs no server."""
    experiment = controller.store.experiment(id)
    try:
        traces = _traces(controller, experiment)
    except UnavailableError as error:
        traces = render("traces.html", error=str(error))
    report = report_page(controller.store, experiment, partial(outline_of, controller), traces)
    return HTMLResponse(report, headers={"Content-Security-Policy": FILE_POLICY})


def outline_of(controller: Controller, domain: DomainInput) -> Domain:
    read = partial(controller.read, examination.outline, domain, large=domain.is_large)
    return _outlines.get(domain.key, read, lambda _: _BYTES_PER_CHARACTER * len(domain.source or ""))


def _traces(controller: Controller, experiment: Experiment) -> Markup:
    return _traces_of_result(controller, experiment.id) if has_traces(experiment) else Markup()


@lru_cache(maxsize=16)
def _traces_of_result(controller: Controller, id: str) -> Markup:
    """A result never changes. Its plant runs on a worker, as it did the first time."""
    if not _tracing.acquire(blocking=False):
        raise UnavailableError(f"{MAX_TRACES} pages are waiting for a worker already: try again shortly")
    try:
        store, trace = controller.store, partial(controller.compute, jobs.traces)
        return traces_section(store, store.experiment(id), trace, controller.settings)
    finally:
        _tracing.release()
