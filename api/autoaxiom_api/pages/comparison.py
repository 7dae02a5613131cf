"""Two experiments side by side."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import unified_diff
from typing import Any

from markupsafe import Markup

from autoaxiom_api.pages.charts import Series, chart
from autoaxiom_api.pages.experiments import version
from autoaxiom_api.pages.fields import typed
from autoaxiom_api.pages.layout import View
from autoaxiom_api.pages.mathml import typeset, typeset_formula
from autoaxiom_api.registry import KINDS
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.text import duration, estimate, number, r_squared
from autoaxiom_api.views import Experiment, every

# Comparing texts takes time in the square of their length.
MAX_COMPARED_LINES = 1000
_LETTERS = "AB"
# What must be the same for two scores to measure the same thing.
_PROBLEM = ("domain", "source", "series", "set", "dataset", "target", "sensors", "suite", "study")


def choice_page(store: Reader, experiment: Experiment) -> View:
    """Those of the same subject come first."""
    alike, recent = store.experiments(subject=experiment.subject).items, store.experiments().items
    others = {each.id: each for each in (*alike, *recent) if each.id != experiment.id}
    return View("choose.html", {"experiment": experiment, "others": list(others.values())})


def comparison_page(store: Reader, pair: Sequence[Experiment]) -> View:
    figures, (first, second) = [_figures(each) for each in pair], map(_inputs, pair)
    # Another kind, or an earlier release, has other options.
    differing = [
        name for name in first if name in second and first[name] != second[name] and name != "source"
    ]
    values = {
        "pair": dict(zip(_LETTERS, pair, strict=True)),
        "typeset": dict(zip(_LETTERS, map(_typeset, pair), strict=True)),
        "figures": {label: [each.get(label) for each in figures] for label in figures[0] | figures[1]},
        "options": {name: [first[name] or None, second[name] or None] for name in differing},
        "changes": _changes(first.get("source", ""), second.get("source", "")),
        "is_one_problem": all(first.get(name, "") == second.get(name, "") for name in _PROBLEM),
        "charts": [_rounds_chart(store, pair), _front_chart(pair)],
        "version": version(*pair),
    }
    return View("compare.html", values)


def _inputs(experiment: Experiment) -> dict[str, str]:
    """As they are typed. A target that was left to its default is named."""
    spec, result = experiment.spec, experiment.result or {}
    target = {"target": spec.get("target") or result["target"]} if "target" in result else {}
    return {name: typed(value) for name, value in (spec | target).items()}


def _typeset(experiment: Experiment) -> Markup | None:
    result = experiment.result or {}
    if "law" in result:
        return typeset(result.get("core") or result["law"])
    if "formula" in result:
        return typeset_formula(result["target"], result["formula"])
    return Markup("<pre>{}</pre>").format("\n".join(result["equations"])) if "equations" in result else None


def _figures(experiment: Experiment) -> dict[str, Any]:
    result, figures = experiment.result, dict[str, Any]()
    if result is None:
        return figures
    if "law" in result:
        seeds = f"{experiment.spec['seeds']:,} {experiment.spec.get('seed_set', 'test')} seeds"
        seeds += ", with drawn params" * experiment.spec.get("robust", False)
        figures |= {"Objective": estimate(result["objective"]), "Goal": result["sense"], "Scored on": seeds}
        figures |= {"Verdict": result["verdict"]}
        figures |= {f"Metric {name}": estimate(value) for name, value in result["metrics"].items()}
    elif "formula" in result:
        figures |= {"R²": r_squared(result["r2"]), "RMSE": number(result["rmse"])}
        figures |= {"R² on held-out rows": result["held_out"] and r_squared(result["held_out"]["r2"])}
    elif "equations" in result:
        figures |= {f"RMSE of {name}": number(error, 3) for name, error in result["rmse"].items()}
    else:
        figures |= {"Result": KINDS[experiment.kind].headline(result)}
    figures |= {"Nodes": result["size"]} if "size" in result else {}
    figures |= {"Running time": duration(experiment.running_seconds)}
    return figures | ({"Dollars": number(experiment.cost.usd, 3)} if experiment.cost.tokens else {})


def _changes(first: str, second: str) -> list[str]:
    if not (first and second) or first == second:
        return []
    old, new = first.splitlines(), second.splitlines()
    lines = list(unified_diff(old[:MAX_COMPARED_LINES], new[:MAX_COMPARED_LINES], n=1, lineterm=""))
    is_cut = max(len(old), len(new)) > MAX_COMPARED_LINES
    # The first two lines name the files.
    return lines[2:] + [f"Only the first {MAX_COMPARED_LINES:,} lines were compared."] * is_cut


def _rounds_chart(store: Reader, pair: Sequence[Experiment]) -> Markup:
    series = []
    for letter, experiment in zip(_LETTERS, pair, strict=True):
        scored = {r.number: r.objective for r in every(store.rounds, experiment.id) if r.objective}
        means, spread = [s.mean for s in scored.values()], [s.ci95 for s in scored.values()]
        series.append(Series(letter, list(scored), means, spread=spread))
    return chart(series, title="Objective of the best law so far, on the search seeds", x_label="round")


def _front_chart(pair: Sequence[Experiment]) -> Markup:
    kind = pair[0].kind
    if kind != pair[1].kind or kind not in ("evolution", "regression"):
        return Markup()
    series = []
    for colour, (letter, experiment) in enumerate(zip(_LETTERS, pair, strict=True)):
        front = (experiment.result or {}).get("front", [])
        sizes = [each["size"] for each in front]
        scores = [each["rmse"] if kind == "regression" else each["objective"]["mean"] for each in front]
        series += [Series(letter, sizes, scores, "steps", colour=colour)]
        series += [Series("", sizes, scores, "dots", colour=colour)]
    title = "RMSE against size" if kind == "regression" else "Objective against size, on the choice seeds"
    return chart(series, title=title, x_label="nodes", log_y=kind == "regression")
