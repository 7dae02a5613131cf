"""A verdict, a repair and a simulation."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from textwrap import indent
from typing import Any

from autoaxiom_api.cli.output import estimate, number, say, table

Document = Mapping[str, Any]

_MOST_CONDITIONS, _MOST_COLUMNS, _LAST_STEPS = 12, 6, 6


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
    if document.get("trace"):
        _trace(document["trace"])
    elif document.get("counterexample"):
        # In full: a counter-example that has been rounded may not replay.
        points = {"value": document["counterexample"]}
        if document["across"]:
            points["across the pole"] = document["across"]
        rows = [(name, *(repr(point.get(name)) for point in points.values())) for name in points["value"]]
        table(("symbol", *points), rows, title="Counter-example")
    invariant(document)
    bullets("Assumed", document.get("assumptions"))
    provable = document.get("provable", [])
    bullets(
        "Monitored in simulation, never proved",
        [m for m in document.get("monitored", []) if m not in provable],
    )
    bullets("Monitored, but could be proved: write `always` for `monitor`", provable)


def invariant(document: Document) -> None:
    conditions, depth = document.get("invariant", []), document.get("depth", 1)
    more = [f"and {len(conditions) - _MOST_CONDITIONS} more, which --json lists"]
    bullets(
        "Invariant",
        conditions[:_MOST_CONDITIONS] + more if len(conditions) > _MOST_CONDITIONS + 1 else conditions,
    )
    if depth > 1:
        say(f"The induction looks {depth} steps back.")


def _trace(trace: Document) -> None:
    first = [f"{name} = {value:.6g}" for name, value in (*trace["start"].items(), *trace["params"].items())]
    bullets("The run starts with", first[:_MOST_CONDITIONS] + ["..."] * (len(first) > _MOST_CONDITIONS))
    columns = dict(islice((trace["values"] | trace["draws"] | trace["inputs"]).items(), _MOST_COLUMNS))
    steps = range(trace["step"] + 1)[-_LAST_STEPS:]
    rows = [(str(step), *(number(values[step], 6) for values in columns.values())) for step in steps]
    table(("step", *columns), rows, title="Its last steps")
    say("To replay it, save this verdict with --json and give the file to `simulate --trace`.")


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
    is_replay = document["seed_set"] == "trace"
    runs = "The trace's run" if is_replay else f"{document['seeds']} seeds, {document['engine']} engine"
    say(f"{runs}, {number(document['seconds'], 2)} s:")
    law(document["law"])
    say(f"Verdict: {document['verdict']}", style=_colour(document["verdict"]))
    if document["verdict"] != "proved" or document["proof"].get("rests_on"):
        say(document["proof"]["message"])
    if document.get("failure"):
        say(f"Failure: {document['failure']['message']}", style="red")
    elif is_replay:
        say("This law crosses no red line on that run.")
    rows = [("objective", document["objective"]), *document["metrics"].items()]
    rows += [
        (name, document[key]) for name, key in (("SRA", "sra"), ("S-score", "s_score")) if document.get(key)
    ]
    table(("", "mean ± 95%"), [(name, estimate(value)) for name, value in rows])
    bullets("Notes", document.get("notes"))


def _colour(status: str) -> str:
    return {"proved": "green", "unknown": "yellow"}.get(status, "red")
