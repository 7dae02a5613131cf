"""The list of experiments, and the page of one: served and live, or as a file."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import Any, get_args
from urllib.parse import urlencode

from markupsafe import Markup

from autoaxiom_api.pages import formulas, laws
from autoaxiom_api.pages.layout import render
from autoaxiom_api.pages.traces import has_traces
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import FINISHED, Experiment, Kind, Status

_CONTENTS: dict[str, Callable[[Reader, Experiment], dict[str, Any]]] = {
    "evolution": laws.evolution,
    "simulation": laws.simulation,
    "recovery": formulas.recovery,
    "regression": formulas.regression,
    "study": lambda store, experiment: {},
}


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


def live_page(store: Reader, experiment: Experiment) -> str:
    """It follows the experiment to its end, and then fetches the traces."""
    traces = render("traces.html", pending=experiment.id) if has_traces(experiment) else Markup()
    live = None if experiment.status in FINISHED else version(experiment)
    return _page(store, experiment, traces=traces, served=True, version=live)


def report_page(store: Reader, experiment: Experiment, traces: Markup) -> str:
    """One file, with no script and no link to the server."""
    return _page(store, experiment, traces=traces, served=False, version=None)


def _page(store: Reader, experiment: Experiment, **values: object) -> str:
    contents = _CONTENTS[experiment.kind](store, experiment)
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
