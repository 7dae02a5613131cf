"""An experiment of any kind, and a list of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from autoaxiom_api.cli.output import estimate, note, number, say, table
from autoaxiom_api.cli.render import evolution, laws
from autoaxiom_api.cli.render.laws import Document
from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.text import duration
from autoaxiom_api.views import Experiment, Kind, Page, Round


def _recovery(document: Document) -> None:
    def row(item: Document, formula: str = "") -> tuple[object, ...]:
        share = f"{item['recovered'] / item['runs']:.0%}"
        return (
            item["name"],
            item["runs"],
            item["recovered"],
            share,
            number(item["median_seconds"], 3),
            formula,
        )

    rows = [row(problem, problem["formula"]) for problem in document["problems"]]
    if len(rows) > 1:
        rows += [row({**suite, "name": f"{suite['name']}, in all"}) for suite in document["suites"]]
    figures = ("runs", "recovered", "rate", "median s")
    say(f"The method {document['method']} recovered {document['recovered']:,} of {document['runs']:,} runs.")
    table(("problem", *figures, "best formula found"), rows, right=figures)
    if document["timed_out"]:
        say(f"The time limit stopped {document['timed_out']:,} runs, which may not repeat.", style="yellow")


def _regression(document: Document) -> None:
    from autoaxiom.regress.fit import Fit
    from autoaxiom_api.cli.render.fits import show_fit

    show_fit(Fit.model_validate(document))
    laws.bullets("Notes", document["notes"])


def _study(document: Document) -> None:
    cells = ([number(v) if isinstance(v, float) else v for v in row.values()] for row in document["rows"])
    table(list(document["rows"][0]), cells)


_RESULTS: dict[Kind, Callable[[Document], None]] = {
    "evolution": evolution.result,
    "simulation": laws.simulation,
    "recovery": _recovery,
    "regression": _regression,
    "study": _study,
}
_HEADLINES: dict[Kind, Callable[[Document], str]] = {
    "evolution": lambda result: estimate(result["objective"]),
    "simulation": lambda result: estimate(result["objective"]),
    "recovery": lambda result: f"{result['recovered']} of {result['runs']} recovered",
    "regression": lambda result: f"R² {number(result['r2'], 6)}",
    "study": lambda result: f"{len(result['rows'])} rows",
}


def experiment(view: Experiment, rounds: Sequence[Round], *, with_rounds: bool) -> None:
    stored = [item.model_dump() for item in rounds]
    if view.result is not None:
        _RESULTS[view.kind](view.result)
    elif rounds and rounds[-1].best_law:
        say(f"The best law so far scores {estimate(stored[-1]['objective'])} on the search seeds:")
        laws.law(rounds[-1].best_law)
    if rounds:
        family, key = Genealogy(rounds), view.result["key"] if view.result else rounds[-1].best
        if with_rounds:
            evolution.rounds(stored)
        evolution.reasons(family, key, in_full=with_rounds)
        if key and view.spec.get("proposer") == "hybrid":
            evolution.credit(family, key)
        evolution.round_cost(stored, view.cost.peak_rss_mb)
    if view.cost.tokens:
        say(f"The model took {view.cost.tokens:,} tokens and ${view.cost.usd:.2f} in all.")
    if rounds or view.result is not None:
        say()
    say(f"Experiment {view.id} ({view.kind} of {view.subject}): {_standing(view)}")
    if view.error:
        say(view.error, style="red")


def _standing(view: Experiment) -> str:
    if view.status == "succeeded":
        return f"succeeded in {number(view.running_seconds, 3)} s"
    return f"{view.status} at {view.progress.done}/{view.progress.total}{work(view)}"


def work(view: Experiment) -> str:
    """Its estimate, to end a sentence with."""
    if view.estimated_seconds is None or view.finished_at is not None:
        return ""
    return f", about {duration(view.estimated_seconds)} of work for one worker"


def listing(page: Page[Experiment]) -> None:
    if not page.items:
        say("No experiments.")
        return
    rows = [
        (
            view.id,
            view.created_at.astimezone().strftime("%Y-%m-%d %H:%M"),
            view.kind,
            view.subject,
            view.status,
            f"{view.progress.done}/{view.progress.total}"
            if view.result is None
            else _HEADLINES[view.kind](view.result),
        )
        for view in page.items
    ]
    table(("id", "created", "kind", "subject", "status", "result"), rows, whole=("id",))
    if page.next is not None:
        note(f"There are more: add --after {page.next}")
