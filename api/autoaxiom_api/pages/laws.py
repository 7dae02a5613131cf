"""What the page of an evolution or a simulation shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

from markupsafe import Markup

from autoaxiom.evolve.founders import GIVEN, START
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, call, sym, symbols
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show, show_domain
from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.pages.charts import Series, chart
from autoaxiom_api.pages.family import family_tree
from autoaxiom_api.pages.mathml import expression, typeset
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.store.tallies import TIMED, Tally
from autoaxiom_api.text import sensitivity_rows
from autoaxiom_api.views import Axiom, Experiment, Round, every

MAX_REFUTED = 20
MAX_TRACE_CHARTS = 6
MAX_LOGGED, MAX_PROMPTS = 300, 45
_COSTS = dict(zip(TIMED, ("LLM", "SMT", "simulation"), strict=True))


def simulation(experiment: Experiment, domain: Domain | None) -> dict[str, Any]:
    return _law(experiment, domain, experiment.result["law"] if experiment.result else None)


def evolution(store: Reader, experiment: Experiment, domain: Domain | None) -> dict[str, Any]:
    rounds = list(every(store.rounds, experiment.id))
    family = Genealogy(rounds)
    axioms, log = family.axioms, family.log()
    result, last = experiment.result, rounds[-1] if rounds else None
    law, key = (result["law"], result["key"]) if result else (last and last.best_law, last and last.best)
    refuted = [axiom for axiom in axioms.values() if axiom.verdict and axiom.verdict["verdict"] != "proved"]
    repairs = {axiom.parent: axiom for axiom in axioms.values() if axiom.role == "repair"}
    ancestry = family.ancestry(key or None)
    return {
        **_law(experiment, domain, law or None),
        "rounds": rounds,
        "unproved_starts": [a for a in refuted if a.role == "start" and a.operator in (START, GIVEN)],
        "sensitivity": sensitivity_rows(result) if result else [],
        "best": axioms.get(key or ""),
        "ancestry": ancestry,
        "milestones": _milestones(ancestry),
        "family_tree": family_tree(family, key or None),
        "reasoned": next((axiom for axiom in ancestry[::-1] if axiom.proposer), None),
        "log": log[-MAX_LOGGED:],
        "logged_in_all": len(log),
        "replies": _replies(store, experiment, [*ancestry, *(entry.axiom for entry in log)]),
        "verdicts": Counter(a.verdict["verdict"] for a in axioms.values() if a.verdict).most_common(),
        "refuted": [(axiom, repairs.get(axiom.key)) for axiom in refuted[::-1][:MAX_REFUTED]],
        "refuted_in_all": len(refuted),
        "score_chart": _score_chart(rounds),
        "front_chart": _front_chart(result["front"]) if result else "",
        "round_costs": {label: _mean_cost(rounds, name) for name, label in _COSTS.items()},
        "cost_chart": _cost_chart(rounds),
    }


def _law(experiment: Experiment, domain: Domain | None, law: str | None) -> dict[str, Any]:
    shown, result = law_in(domain, law), experiment.result or {}
    if result.get("core"):
        shown |= {"typeset": typeset(result["core"]), "guard": result["guard"]}
    source = experiment.spec.get("source") or (domain and show_domain(domain))
    return shown | ({"source": source} if source else {})


def law_in(domain: Domain | None, law: str | None) -> dict[str, Any]:
    """The values for `law.html` and `proof.html`."""
    shown = {"law": law, "typeset": law and typeset(law), "guard": None, "trace_charts": _trace_charts}
    if domain is None:
        return shown | {"domain": None}
    read = symbols(*parse_law(law).formulas) if law else []
    params = [symbol for symbol in domain.with_role("param") if symbol.name in read and symbol.value]
    return shown | {
        "domain": domain,
        "objective": domain.objective and f"{domain.objective.sense} {show(domain.objective.expr)}",
        "params": [f"{symbol.name} = {show(symbol.value)}" for symbol in params if symbol.value],
        "red_lines": [expression(line) for line in _red_lines(domain)],
    }


def _trace_charts(trace: dict[str, Any]) -> list[Markup]:
    """What the crossed line is about, and then what drove it there."""
    shown = islice((trace["values"] | trace["draws"] | trace["inputs"]).items(), MAX_TRACE_CHARTS)
    steps, charts = range(trace["step"] + 1), []
    for name, values in shown:
        last = Series("the crossing", steps[-1:], values[-1:], "dots", colour=1)
        charts.append(chart([Series(name, steps, values, colour=0), last], title=name, x_label="step"))
    return charts


def _red_lines(domain: Domain) -> list[Expr]:
    ranges = [
        call("and", call("<=", symbol.bounds[0], sym(name)), call("<=", sym(name), symbol.bounds[1]))
        for name, symbol in domain.symbols.items()
        if symbol.bounds and (symbol.role == "control" or (symbol.role == "aux" and name in domain.rules))
    ]
    return [*ranges, *domain.always]


def _replies(store: Reader, experiment: Experiment, axioms: Sequence[Axiom]) -> dict[str, dict[str, Any]]:
    """The first few calls' prompts and replies. A replay has them for as long as its original is kept."""
    owner, calls = (
        experiment.spec.get("replay") or experiment.id,
        dict.fromkeys(a.call for a in axioms if a.call),
    )
    return {call: reply for call in islice(calls, MAX_PROMPTS) if (reply := store.reply(owner, call))}


def _milestones(ancestry: Sequence[Axiom]) -> list[Axiom]:
    """The ancestors that were scored, each once, and a model's. Drafts and unrounded settings lie between."""
    scored = (axiom for axiom in ancestry if axiom.objective or axiom.call)
    return [next(same) for _, same in groupby(scored, key=lambda axiom: (axiom.law, axiom.call))]


def _score_chart(rounds: Sequence[Round]) -> Markup:
    scores = [round_.objective for round_ in rounds]
    means, spread = [s.mean if s else None for s in scores], [s.ci95 if s else None for s in scores]
    best = Series("best", [round_.number for round_ in rounds], means, spread=spread)
    return chart([best], title="Objective of the best law so far, on the search seeds", x_label="round")


def _front_chart(front: Sequence[dict[str, Any]]) -> Markup:
    sizes, means = [point["size"] for point in front], [point["objective"]["mean"] for point in front]
    series = [Series("", sizes, means, "steps", colour=0), Series("", sizes, means, "dots", colour=0)]
    return chart(series, title="Objective against size, on the choice seeds", x_label="nodes")


def _mean_cost(rounds: Sequence[Round], name: str) -> dict[str, Any]:
    seconds = [getattr(round_.cost, name) for round_ in rounds]
    return Tally(len(seconds), sum(seconds), sum(each**2 for each in seconds)).estimate().model_dump()


def _cost_chart(rounds: Sequence[Round]) -> Markup:
    numbers = [round_.number for round_ in rounds]
    series = [
        Series(label, numbers, [getattr(r.cost, name) for r in rounds]) for name, label in _COSTS.items()
    ]
    spent = [each for each in series[::-1] if any(each.y)]
    return chart(spent, title="Seconds in each round", x_label="round")
