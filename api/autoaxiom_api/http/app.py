"""The web application: routes, pages and metrics behind the guards."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.http import failures, login, metrics
from autoaxiom_api.http.gate import Gate, allowed_hosts
from autoaxiom_api.http.routes import datasets, domains, events, experiments, pages, service, workbench
from autoaxiom_api.http.routes.shared import known_query
from autoaxiom_api.http.turns import Turns
from autoaxiom_api.store.sessions import Sessions

ABOUT = """Evolve control laws with a proof that they keep your red lines, and recover formulas from data.

Submit an experiment, then follow its events or read it until it has ended."""


def create_app(
    controller: Controller, *, host: str = "127.0.0.1", closing: Callable[[], bool] = lambda: False
) -> FastAPI:
    """The application for a server that listens on `host`. Event streams end once `closing` is true.

    The caller keeps the controller running.
    """
    settings = controller.settings
    lock = login.Lock(settings.token, Sessions(controller.store.database)) if settings.token else None
    app = FastAPIOffline(
        title="AutoAxiom",
        description=ABOUT,
        version=version("autoaxiom"),
        redoc_url=None,
        # Swagger UI would otherwise send the schema's address to its makers' validator.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.controller, app.state.closing, app.state.turns = controller, closing, Turns()
    failures.install(app)

    # The guards check the token. This only declares it, for /docs and generated clients.
    bearer = [Depends(HTTPBearer(auto_error=False))] if lock else []
    v1 = APIRouter(
        dependencies=[*bearer, Depends(known_query)],
        responses=failures.documented(401, 403, 422, 503),
    )
    for routes in (experiments.router, events.router, domains.router, datasets.router, service.reports):
        v1.include_router(routes)
    v1.include_router(pages.reports)
    app.include_router(v1)
    for routes in (pages.router, workbench.router, workbench.parts):
        app.include_router(routes)
    app.include_router(service.health)
    app.state.lock = lock
    app.include_router(login.router(lock))

    app.add_middleware(
        Gate,
        lock=lock,
        hosts=allowed_hosts(settings, host),
        max_upload_bytes=settings.max_dataset_mb * 2**20,
    )
    # Added last, so that it is outermost and counts the guards' refusals too.
    metrics.install(app, controller)
    return app
