"""An evolution's result, its rounds and their cost."""

from __future__ import annotations

from collections.abc import Sequence

from autoaxiom_api.cli.output import estimate, number, say, table
from autoaxiom_api.cli.render.laws import Document, bullets, law
from autoaxiom_api.genealogy import Genealogy, round_of
from autoaxiom_api.text import baseline_sra, sensitivity_rows


def result(document: Document) -> None:
    models = ", ".join(sorted(set(document["models"].values())))
    proposer = f"the {document['proposer']} proposer" + (f" ({models})" if models else "")
    proved = document["verdict"] == "proved"
    heading = "Proved law" if proved else f"Law NOT proved ({document['verdict']})"
    size = f"{document['size']} node{'s' * (document['size'] != 1)}"
    if fallback := document.get("fallback"):
        say(f"Only a fallback: {fallback}. {heading}, {size}:", style="yellow" if proved else "red")
    else:
        say(f"{heading}, {size}, from {proposer}:", style="green" if proved else "red")
    law(document.get("core") or document["law"])
    if document.get("guard"):
        say("It runs as `core` inside the domain's guard, which keeps the red lines. Exports hold both.")
        law(document["guard"])
    if (proof := document.get("proof")) and proof.get("rests_on"):
        say(proof["message"], style="yellow")
        say()
    _scores(document)
    table(
        ("nodes", "objective", "law"),
        [
            (point["size"], estimate(point["objective"]), _line(point.get("core") or point["law"]))
            for point in document["front"]
        ],
        title="Score against size, on the choice seeds",
        right=("nodes",),
    )
    if rows := sensitivity_rows(document):
        heads = ("in", "constant", "1% smaller", "1% larger")
        table(heads, rows, title="How the objective moves with each constant", right=heads[1:])
    bullets("Notes", document["notes"])


def _scores(document: Document) -> None:
    rivals = [("start", document["start"])]
    rivals += [(f"baseline {name}", score) for name, score in document["baselines"].items()]
    rows = [("evolved", estimate(document["objective"]), "", document["verdict"])]
    rows += [(name, estimate(s), estimate(s["advantage"]), s["verdict"]) for name, s in rivals]
    better = "lower" if document["sense"] == "minimize" else "higher"
    say(f"On test seeds that the search never saw (mean ± 95%, {better} is better):", style="bold")
    table(("law", "objective", "evolved is better by", "verdict"), rows)
    for name, score in rivals:
        if score["failure"]:
            say(f"{name}: {score['failure']}", style="yellow")
    say()
    if document["metrics"]:
        say("Metrics: " + ", ".join(f"{name} {estimate(m)}" for name, m in document["metrics"].items()))
    if document["sra"] is not None:
        anchors = f"the starting law is 0.5, the best baseline {baseline_sra(document)}"
        say(f"SRA: {number(document['sra'], 3)} ({anchors})")


def rounds(items: Sequence[Document]) -> None:
    rows = [
        (item["number"], item["candidates"], estimate(item["objective"]), _line(item["best_law"] or "-"))
        for item in items
    ]
    table(("round", "candidates", "objective", "best law"), rows, title="Rounds, on the search seeds")


def reasons(family: Genealogy, key: str | None, *, in_full: bool) -> None:
    """The model's laws that led to `key`, or all of them: the paper's Table 17."""
    line = {axiom.key for axiom in family.ancestry(key)}
    rows = [
        (
            entry.round,
            " ".join(filter(None, (entry.axiom.role, entry.axiom.operator))),
            entry.outcome,
            estimate(entry.best.model_dump()["objective"] if entry.best else None),
            entry.axiom.reason or entry.axiom.failure,
        )
        for entry in family.log()
        if in_full or entry.axiom.key in line
    ]
    if rows:
        title = "The model's laws" if in_full else "The model's steps towards this law"
        table(("round", "edit", "outcome", "objective", "reason"), rows, title=title)


def credit(family: Genealogy, key: str) -> None:
    """Who found what, where there were two proposers."""
    steps = (f"{a.proposer} in round {round_of(a)}" for a in family.ancestry(key) if a.proposer)
    found = ", then ".join(dict.fromkeys(steps))
    say()
    say(f"The law's structure is from {found or 'a law that the study began with'}.")
    if not family.log():
        say("The model gave no law. It is asked only when the search stalls.")


def round_cost(items: Sequence[Document], peak_rss_mb: float) -> None:
    from autoaxiom.simulate.statistics import mean_ci

    cells = []
    for column in ("llm_seconds", "smt_seconds", "simulation_seconds"):
        mean, half = mean_ci([item["cost"][column] for item in items])
        cells.append(number(mean, 3) + (f" ± {number(half, 2)}" if half else ""))
    table(
        ("LLM (s)", "SMT (s)", "simulation (s)", "peak memory (MiB)"),
        [(*cells, f"{peak_rss_mb:.0f}")],
        title=f"Cost of a round (mean ± 95% over {len(items)})",
    )


def _line(text: str) -> str:
    return "; ".join(text.splitlines())
