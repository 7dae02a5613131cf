"""A verdict, a repair and a simulation."""

from __future__ import annotations

from collections.abc import Mapping
from textwrap import indent
from typing import Any

from autoaxiom_api.cli.output import estimate, number, say, table

Document = Mapping[str, Any]


def law(text: str) -> None:
    say()
    say(indent(text, "    "), style="bold")
    say()


def bullets(title: str, items: list[str] | None) -> None:
    if items:
        say()
        say(title, style="bold")
        for item in items:
            say(f"  - {item}")


def verdict(document: Document) -> None:
    status = document["verdict"]
    say(f"{status} (tier {document['tier']}, {number(document['seconds'], 2)} s)", style=_colour(status))
    say(document["message"])
    for label, key in (("Obligation", "obligation"), ("At", "pointer")):
        if document.get(key):
            say(f"{label}: {document[key]}")
    if document.get("counterexample"):
        # In full: a counter-example that has been rounded may not replay.
        points = {"value": document["counterexample"]}
        if document["across"]:
            points["across the pole"] = document["across"]
        rows = [(name, *(repr(point.get(name)) for point in points.values())) for name in points["value"]]
        table(("symbol", *points), rows, title="Counter-example")
    bullets("Assumed", document.get("assumptions"))
    bullets("Monitored in simulation, never proved", document.get("monitored"))


def repair(document: Document) -> None:
    if document["verdict"] != "proved":
        say("No repair was proved. The last law tried:", style="red")
    else:
        say("Repaired:" if document["steps"] else "The law is proved as it stands:")
    law(document["law"])
    verdict(document["proof"])
    bullets("Steps", document["steps"])
    if document["distance"]:
        say(f"Nodes added, removed or changed: {document['distance']}")


def simulation(document: Document) -> None:
    say(f"{document['seeds']} seeds, {document['engine']} engine, {number(document['seconds'], 2)} s:")
    law(document["law"])
    say(f"Verdict: {document['verdict']}", style=_colour(document["verdict"]))
    if document["verdict"] != "proved":
        say(document["proof"]["message"])
    if document.get("failure"):
        say(f"Failure: {document['failure']['message']}", style="red")
    rows = [("objective", document["objective"]), *document["metrics"].items()]
    rows += [
        (name, document[key]) for name, key in (("SRA", "sra"), ("S-score", "s_score")) if document.get(key)
    ]
    table(("", "mean ± 95%"), [(name, estimate(value)) for name, value in rows])
    bullets("Notes", document.get("notes"))


def _colour(status: str) -> str:
    return {"proved": "green", "unknown": "yellow"}.get(status, "red")
