"""The list of experiments, and the page of one: served and live, or as a file."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple, get_args
from urllib.parse import urlencode

from markupsafe import Markup

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom_api.controller.exports import FORMATS
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.pages.layout import View, render
from autoaxiom_api.pages.traces import has_traces
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.text import nodes
from autoaxiom_api.views import Experiment, Kind, Status
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.inputs import DomainInput

# The task `outline`, run here or in a server's sandbox.
Outliner = Callable[[DomainInput], Domain]


class Pick(NamedTuple):
    """A law, formula or model that can be exported, and the query that says which."""

    label: str
    query: str = ""
    text: str = ""


def version(*experiments: Experiment) -> str:
    """Changes whenever a page of these experiments would."""
    states = [
        (each.id, each.status, each.progress.done, each.subject, each.finished_at) for each in experiments
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def list_page(store: Reader, after: str | None, **filters: Any) -> View:
    """`filters` are those of `GET /v1/experiments`."""
    filters = {name: value for name, value in filters.items() if value}
    page = store.experiments(after=after, **filters)

    def link(**changes: str | None) -> str:
        query = {name: value for name, value in (filters | changes).items() if value}
        return f"/?{urlencode(query)}".removesuffix("?")

    choices = {"kind": get_args(Kind), "status": get_args(Status)}
    values = {"page": page, "filters": filters, "choices": choices, "link": link}
    return View("list.html", values | {"version": version(*page.items)})


def live_page(store: Reader, experiment: Experiment, outline: Outliner) -> View:
    """It fetches its traces later. Even an ended one is followed, since it may be resumed or deleted."""
    traces = render("traces.html", pending=experiment.id) if has_traces(experiment) else Markup()
    exports: dict[str, Any] = {"formats": FORMATS.get(experiment.kind), "picks": _picks(experiment)}
    exports["file_name"] = "-".join(re.findall(r"\w+", PurePath(experiment.subject).stem))[:60] or "result"
    return _page(store, experiment, outline, traces=traces, version=version(experiment), **exports)


def report_page(store: Reader, experiment: Experiment, outline: Outliner, traces: Markup) -> str:
    """One file, with no script and no link to the server."""
    view = _page(store, experiment, outline, traces=traces)
    return render(view.template, **view.values)


def _picks(experiment: Experiment) -> list[Pick]:
    result = experiment.result or {}
    if "law" in result:
        front = [
            Pick(nodes(e["size"]), urlencode({"size": e["size"]}), e["law"]) for e in result.get("front", ())
        ]
        baselines = [
            Pick(f"baseline {name}", urlencode({"baseline": name}), score["law"])
            for name, score in result.get("baselines", {}).items()
        ]
        return [Pick("the result", "", result["law"]), *front, *baselines]
    if "formula" in result:
        return [pick for fit in (result, *result.get("others", ())) for pick in _formulas(fit)]
    return [Pick("the model")] if "source" in result else []


def _formulas(fit: Mapping[str, Any]) -> Iterator[Pick]:
    """With groups, a formula of the front has the first group's constants."""
    target = {"target": fit["target"]}
    yield Pick(f"the result for {fit['target']}", urlencode(target), fit["formula"])
    for entry in fit["front"]:
        group, text = next(iter(entry.get("groups", {}).items()), (None, entry["formula"]))
        label = nodes(entry["size"]) + f", in the group {group}" * (group is not None)
        yield Pick(label, urlencode(target | {"size": entry["size"]}), text)


def _domain(store: Reader, experiment: Experiment, outline: Outliner) -> Domain | None:
    """It may be too large to read for a page, or gone from a later version. The result still shows."""
    try:
        return outline(domain_input(store, experiment.spec))
    except (InputError, DeadlineError):
        return None


def _page(store: Reader, experiment: Experiment, outline: Outliner, **values: object) -> View:
    contents = handler(experiment.kind).page(store, experiment, lambda: _domain(store, experiment, outline))
    options = {
        name: value for name, value in experiment.spec.items() if name != "source" and value not in (None, {})
    }
    values |= {"experiment": experiment, "result": experiment.result, **contents}
    return View(
        f"{experiment.kind}.html", values | {"options": json.dumps(options, indent=2, ensure_ascii=False)}
    )
