"""The pages that start an experiment. A draft is a spec as JSON, which may still be incomplete."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.identification.options import MAX_DRIVERS
from autoaxiom.regress.fit import Fit
from autoaxiom_api import catalog
from autoaxiom_api.controller.admission import describe
from autoaxiom_api.controller.exports import law_of
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.controller.specs import DomainSpec, PreviewSpec, VerifySpec
from autoaxiom_api.errors import NotFoundError
from autoaxiom_api.pages import examples
from autoaxiom_api.pages.fields import fields_of
from autoaxiom_api.pages.layout import View
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Column, Experiment, Preview

Draft = dict[str, Any]
Previewer = Callable[[str, PreviewSpec], Preview]

RECENT_UPLOADS = 20
# What a column can be, by the spec's field that names it. With "" it is in none.
_ROLES = {
    "regression": {
        "": "input",
        "target": "target",
        "ignore": "leave out",
        "weights": "weights",
        "sigma": "known error",
        "group": "group",
    },
    "identification": {
        "": "leave out",
        "sensors": "sensor",
        "controls": "control",
        "inputs": "input",
        "time": "time",
        "run": "run",
    },
}
_SEVERAL = ("target", "ignore", "sensors", "controls", "inputs")
# The options that are in view. The others are folded away.
_USUAL = {
    "evolution": ("rounds", "seeds", "max_size", "proposer"),
    "regression": ("time_limit", "max_size", "model"),
    "identification": ("effort", "size"),
    "recovery": ("suite", "runs", "method"),
    "study": ("study",),
}
_PROVENANCE = ("from_experiment", "replay", "plant")


def start_page(store: Reader) -> View:
    uploads = store.datasets(limit=RECENT_UPLOADS).items
    return View(
        "new.html", {"examples": examples.domains(), "domains": catalog.summaries(), "uploads": uploads}
    )


def again(experiment: Experiment) -> Draft:
    """A stored spec is complete, so it needs nothing of the experiment that it came from."""
    draft = {name: value for name, value in experiment.spec.items() if name not in _PROVENANCE}
    return draft | ({"filename": experiment.subject} if "dataset" in draft else {})


def going_on(experiment: Experiment, size: int | None) -> Draft:
    """From the result, or from its front's law of that size."""
    kind, result = experiment.kind, experiment.result
    if result is None or kind not in ("evolution", "simulation", "regression", "identification"):
        raise InputError(f"{describe(experiment)}, so it has no law, formula or model to go on from")
    if kind == "identification":
        return {"kind": "evolution", "source": result["source"]}
    if kind == "regression":
        return again(experiment) | Fit.model_validate(result).continuation()
    draft = again(experiment) | {
        "kind": "evolution",
        "law": law_of(result, size),
        "baseline": None,
        "trace": None,
    }
    return draft | ({"from_experiment": experiment.id} if kind == "evolution" and size is None else {})


def form_page(draft: Draft, preview: Previewer, origin: Experiment | None = None) -> View:
    kind = draft["kind"]
    shared = {"draft": draft, "origin": origin, "usual": _USUAL.get(kind, ())}
    if kind in ("evolution", "simulation"):
        return View("editor.html", shared | _editor(draft))
    if kind in _ROLES:
        return View("columns.html", shared | _columns(draft, preview))
    return View("benchmark.html", shared | {"fields": fields_of(handler(kind).spec, draft)})


def _editor(draft: Draft) -> dict[str, Any]:
    """One form makes three requests. A field goes into each that has it, but `effort` means two things."""
    own = {*DomainSpec.model_fields, *_PROVENANCE, "law", "trace"} - {"set"}
    evolution = fields_of(handler("evolution").spec, draft, without=own)
    simulation = fields_of(handler("simulation").spec, draft, without=own)
    proof = fields_of(VerifySpec, {}, without=own)
    effort = proof.pop("effort")._replace(label="Effort of a check")
    requests = {"evolution": evolution, "simulation": simulation, "check": proof}
    fields = evolution | {name: field for name, field in simulation.items() if name not in evolution}
    return {
        "source": catalog.describe(draft["domain"]).source
        if draft.get("domain")
        else draft.get("source") or examples.FIRST_DOMAIN,
        "fields": fields,
        "requests": {name: [key for key, taken in requests.items() if name in taken] for name in fields},
        "check_effort": effort,
        "usual": _USUAL["evolution"],
    }


def _columns(draft: Draft, preview: Previewer) -> dict[str, Any]:
    kind = draft["kind"]
    reading = PreviewSpec(
        read_as="log" if kind == "identification" else "table",
        decimal=draft.get("decimal"),
        sheet=draft.get("sheet"),
    )
    read, problem = None, None
    try:
        read = preview(draft["dataset"], reading)
    except NotFoundError:
        raise
    except InputError as error:  # another worksheet may read
        problem = str(error)
    # A known error is a column's role, or one number.
    is_number = isinstance(draft.get("sigma"), int | float)
    own = {*_ROLES[kind], *_PROVENANCE, "dataset", "inputs", "earlier"} - {"sigma"}
    fields = fields_of(handler(kind).spec, draft if is_number else draft | {"sigma": None}, without=own)
    if "sigma" in fields:
        fields["sigma"] = fields["sigma"]._replace(
            control="number", about="One standard error for every row."
        )
    return {
        "preview": read,
        "problem": problem,
        "roles": _ROLES[kind],
        "several": _SEVERAL,
        "chosen": _chosen(draft, read.columns) if read else {},
        "reading": [fields.pop(name) for name in ("decimal", "sheet")],
        "fields": fields,
    }


def _chosen(draft: Mapping[str, Any], columns: list[Column]) -> dict[str, str]:
    """Each column's role: as the draft has it, or else as tables and logs are usually laid out."""
    # A spec may name a column in another case.
    names = {column.name.lower(): column.name for column in columns} | {c.name: c.name for c in columns}

    def named(field: str) -> list[str]:
        value = draft.get(field) or ()
        given = [value] if isinstance(value, str) else value if isinstance(value, list | tuple) else ()
        return [found for name in given if (found := names.get(name) or names.get(name.lower()))]

    chosen = {name: role for role in _ROLES[draft["kind"]] for name in named(role)}
    free = [c.name for c in columns if (c.holds == "numbers" or c.fault) and c.name not in chosen]
    if draft["kind"] == "identification":
        inputs = dict.fromkeys(free[1:MAX_DRIVERS], "inputs")
        return chosen or inputs | dict.fromkeys(free[:1], "controls") | dict.fromkeys(free[-1:], "sensors")
    inputs_given = named("inputs")
    # A model of the user's own says which column it explains.
    if not named("target") and not draft.get("model"):
        chosen |= dict.fromkeys([name for name in free if name not in inputs_given][-1:], "target")
    return {c.name: "ignore" for c in columns if c.name not in (inputs_given or free)} | chosen
