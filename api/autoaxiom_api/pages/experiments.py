"""The list of experiments, and the page of one: served and live, or as a file."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import get_args
from urllib.parse import urlencode

from markupsafe import Markup

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.pages.layout import render
from autoaxiom_api.pages.traces import has_traces
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import FINISHED, Experiment, Kind, Status
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.inputs import DomainInput

# The task `outline`, run here or in a server's sandbox.
Outliner = Callable[[DomainInput], Domain]


def version(*experiments: Experiment) -> str:
    """Changes whenever a page of these experiments would."""
    states = [(each.id, each.status, each.progress.done) for each in experiments]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def list_page(store: Reader, *, status: Status | None, kind: Kind | None, after: str | None) -> str:
    page = store.experiments(status=status, kind=kind, after=after)

    def link(**changes: str | None) -> str:
        query = {name: value for name, value in ({"kind": kind, "status": status} | changes).items() if value}
        return f"/?{urlencode(query)}".removesuffix("?")

    filters = {"kind": (kind, get_args(Kind)), "status": (status, get_args(Status))}
    return render(
        "list.html", served=True, page=page, filters=filters, link=link, version=version(*page.items)
    )


def live_page(store: Reader, experiment: Experiment, outline: Outliner) -> str:
    """It follows the experiment to its end, and then fetches the traces."""
    traces = render("traces.html", pending=experiment.id) if has_traces(experiment) else Markup()
    live = None if experiment.status in FINISHED else version(experiment)
    return _page(store, experiment, outline, traces=traces, served=True, version=live)


def report_page(store: Reader, experiment: Experiment, outline: Outliner, traces: Markup) -> str:
    """One file, with no script and no link to the server."""
    return _page(store, experiment, outline, traces=traces, served=False, version=None)


def _domain(store: Reader, experiment: Experiment, outline: Outliner) -> Domain | None:
    """It may be too large to read for a page, or gone from a later version. The result still shows."""
    try:
        return outline(domain_input(store, experiment.spec))
    except (InputError, DeadlineError):
        return None


def _page(store: Reader, experiment: Experiment, outline: Outliner, **values: object) -> str:
    contents = handler(experiment.kind).page(store, experiment, lambda: _domain(store, experiment, outline))
    options = {
        name: value for name, value in experiment.spec.items() if name != "source" and value not in (None, {})
    }
    return render(
        f"{experiment.kind}.html",
        experiment=experiment,
        result=experiment.result,
        options=json.dumps(options, indent=2, ensure_ascii=False),
        **contents,
        **values,
    )
