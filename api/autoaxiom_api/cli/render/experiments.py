"""An experiment of any kind, and a list of them."""

from __future__ import annotations

from collections.abc import Sequence

from autoaxiom_api.cli.output import estimate, note, number, say, table
from autoaxiom_api.cli.render import evolution, laws
from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.registry import KINDS
from autoaxiom_api.text import duration
from autoaxiom_api.views import Experiment, Page, Round


def experiment(view: Experiment, rounds: Sequence[Round], *, with_rounds: bool) -> None:
    stored = [item.model_dump() for item in rounds]
    if view.result is not None:
        from autoaxiom_api.controller.kinds import handler

        handler(view.kind).show(view.result)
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
            else KINDS[view.kind].headline(view.result),
        )
        for view in page.items
    ]
    table(("id", "created", "kind", "subject", "status", "result"), rows, whole=("id",))
    if page.next is not None:
        note(f"There are more: add --after {page.next}")
