"""Tables 1 and 5 to 11: the baselines, the paper's law and ours, in each domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from autoaxiom.domains import load_domain
from autoaxiom.evolve.options import SEEDS
from autoaxiom.papers.published import Printed, published
from autoaxiom.simulate.statistics import sra
from autoaxiom_api.reproduce.archive import Archive, Spec, Stored
from autoaxiom_api.reproduce.figures import Figure, Rule, agree, interval, printed
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.tables import Measured, Missing, Table

DOMAINS = {
    "5": "queueing",
    "6": "triage",
    "7": "software",
    "8": "heat",
    "9": "allocation",
    "11": "composition",
}
SCENARIOS = {
    "standard": {},
    "scarcity": {"R_max": 30},
    "load": {"W_min": 20, "W_max": 50},
    "imbalance": {"W_max": 50},
    "scale": {"R_max": 2000},
}
ADVANTAGE = "our advantage"
PAPERS_LOOP = "paper's loop"
NO_MODEL = "the paper's proposer is a language model, and `--proposer llm` was not given"
SEARCH_NOTE = "The `search` proposer ran, with no language model: the paper's LLM results are not reproduced."

_HIGHER = ("SRA", "physics_score", "C_cov", "progress_rate", "throughput", "C_sat", "final_QED")
_EITHER = ("CFL", "final_LogP", "final_TPSA", "final_HBD", "final_HBA", "final_N_rings", "steps_taken")
# Our simulator stands for the paper's on a metric where the starting law's figures are this close.
_ALIKE = Rule(None, factor=1.1)
_NOTHING = Figure(value=0, low=0, high=0, text="")
_SLOW = ("softrobot", "molecular")


def faithful(archive: Archive, protocol: Protocol, domain: str, variant: str = "full") -> Stored | Missing:
    """A run of the paper's loop, or of one of its ablations."""
    spec = {
        "kind": "evolution",
        "domain": domain,
        "proposer": protocol.proposer,
        "rounds": protocol.paper_rounds,
        "faithful": True,
        "ablation": None if variant == "full" else variant,
    }
    return archive.get(spec, (2 + 0.3 * protocol.paper_rounds) * (1 if domain in DOMAINS.values() else 6))


class Evolved:
    """A domain's evolution by our loop, which scores every law on the same test seeds.

    With a model, a domain of the paper's is also evolved by the paper's method.
    """

    def __init__(self, archive: Archive, protocol: Protocol, domain: str) -> None:
        self.domain, self._protocol = domain, protocol
        self.size: Spec = protocol.pick({}, {"rounds": 3, "seeds": 20, "effort": 0.1})
        spec = {"kind": "evolution", "domain": domain, "proposer": protocol.proposer, **self.size}
        self.stored = archive.get(spec, protocol.pick(100, 5) * (3 if domain in _SLOW else 1))
        is_papers = protocol.proposer == "llm" and not domain.endswith("-priced")
        self.papers = faithful(archive, protocol, domain) if is_papers else None

    @property
    def found(self) -> list[str]:
        """The names of the laws that were evolved here."""
        return [PAPERS_LOOP] * (self.papers is not None) + ["ours"]

    @property
    def counts(self) -> str:
        rounds, seeds = self.size.get("rounds", 15), self.size.get("seeds", 100)
        effort = f" at an effort of {self.size['effort']}" if self.size else ""
        return (
            f"One evolution of {rounds} rounds{effort}. Every law is scored on the same {seeds} test seeds."
        )

    @property
    def methods_note(self) -> list[str]:
        note = (
            f"`{PAPERS_LOOP}` is a `--faithful` run. `ours` is our loop, which also tunes the model's laws."
        )
        return [note] * (self.papers is not None)

    def measure(self, law: str, metric: str) -> Measured | Missing:
        """`law` is `start`, a baseline or one that was found.

        `metric` may be `objective`, `SRA` or ADVANTAGE.
        """
        stored = self.run_of(law)
        if isinstance(stored, Missing):
            return stored
        score = self._score(stored, law)
        if score is None or score["mean"] is None:
            return Missing(score["failure"] if score else "the domain has no such baseline")
        special = {"objective": score, "SRA": _sra(stored.result, score), ADVANTAGE: score.get("advantage")}
        if (found := (score["metrics"] | special).get(metric)) is None:
            return Missing(f"{metric} is undefined here")
        figure = interval(found, score["mean"] if metric == ADVANTAGE else None)
        return Measured(figure, [stored.id], SEEDS if law == PAPERS_LOOP else self.size.get("seeds", SEEDS))

    def unlike(self, paper: Printed, metric: str) -> str:
        return differing(self.measure("start", metric), paper, metric)

    def table(self, key: str, title: str, paper: Printed, own: Sequence[str] = (), unlike: str = "") -> Table:
        """The paper's metrics and `own`, for every law. Ours stands beside the paper's evolved law."""
        table = Table(
            key=key, title=title, counts=self.counts, notes=proposer_note(self._protocol, self.stored)
        )
        table.notes += self.methods_note
        table.notes.append(f"`{ADVANTAGE}` is how much better our law's objective is, paired by seed.")
        rivals = ["start", *load_domain(self.domain).baselines]
        for metric in (*paper, *own):
            reason = unlike or self.unlike(paper, "physics_score" if metric == "SRA" else metric)
            for law in (*rivals, *self.found):
                text = paper.get(metric, {}).get("paper" if law in self.found else law)
                theirs = printed(text) if text else None
                table.put(
                    metric, law, self.measure(law, metric), theirs, _rule(metric), reason, own=law == "ours"
                )
        for law in rivals:
            self.put_advantage(table, ADVANTAGE, law, law)
        for law in (*rivals, *self.found):
            if isinstance(stored := self.run_of(law), Stored) and (score := self._score(stored, law)):
                table.write("proof", law, score["verdict"], stored.id)
                if law in self.found:
                    whose = "Our law" if law == "ours" else "The law of the paper's loop"
                    table.laws[f"{whose}, from {stored.id}"] = stored.result["law"]
        return table

    def put_advantage(self, table: Table, row: str, column: str, law: str) -> None:
        """Over the paper's law, it is the one comparison that no difference of simulators can spoil."""
        theirs = _NOTHING if law == "paper" else None
        table.put(row, column, self.measure(law, ADVANTAGE), theirs, Rule("higher"), own=True)

    def run_of(self, law: str) -> Stored | Missing:
        return self.papers if self.papers and law == PAPERS_LOOP else self.stored

    def _score(self, stored: Stored, law: str) -> Mapping[str, Any] | None:
        result = stored.result
        scores = result["baselines"] | {"start": result["start"]}
        scores |= dict.fromkeys(self.found, result | result["objective"])
        found: Mapping[str, Any] | None = scores.get(law)
        return found


def summary(archive: Archive, protocol: Protocol) -> list[Table]:
    table = Table(key="Table 1", title="SRA across the domains", counts="")
    for number, domain in DOMAINS.items():
        paper = published(number)
        for name in (domain, f"{domain}-priced"):
            evolved = Evolved(archive, protocol, name)
            columns = ("start", "baseline 1", "baseline 2", "paper", *evolved.found)
            for column, law in zip(columns, (*paper["SRA"], *evolved.found), strict=True):
                theirs = printed(paper["SRA"].get(law, paper["SRA"]["paper"])) if name == domain else None
                unlike = evolved.unlike(paper, "physics_score") if theirs else ""
                ours = evolved.measure(law, "SRA")
                table.put(name, column, ours, theirs, Rule("higher"), unlike, own=law == "ours")
            evolved.put_advantage(table, name, f"{ADVANTAGE} over paper", "paper")
    table.counts, table.notes = evolved.counts, proposer_note(protocol, evolved.stored)
    table.notes.append(
        "The starting law is 0.5 and the best baseline 1. The last column is how much better our law's "
        "objective is than the paper's law's, both in our simulator. The priced variants charge for effort, "
        "and are not in the paper."
    )
    return [table]


def with_priced(number: str, archive: Archive, protocol: Protocol) -> list[Table]:
    domain = DOMAINS[number]
    plain, priced = (Evolved(archive, protocol, name) for name in (domain, f"{domain}-priced"))
    return [
        plain.table(f"Table {number}", domain, published(number)),
        priced.table(f"Table {number}, priced", priced.domain, {}, ("objective", "SRA")),
    ]


def stress(archive: Archive, protocol: Protocol) -> list[Table]:
    runs, paper = Evolved(archive, protocol, "allocation"), published("10")
    seeds = protocol.pick(100, 20)
    table = Table(
        key="Table 10",
        title="allocation under stress",
        counts=f"SRA within each scenario, on {seeds} seeds. Our law is that of Table 9, unchanged.",
        notes=proposer_note(protocol, runs.stored),
    )

    def simulated(scenario: str, law: str) -> Stored | Missing:
        spec: Spec = {"kind": "simulation", "domain": "allocation", "set": SCENARIOS[scenario]}
        if law in runs.found:
            if isinstance(evolved := runs.run_of(law), Missing):
                return evolved
            spec["law"] = evolved.result["law"]
        elif law != "start":
            spec["baseline"] = law
        return archive.get(spec | {"seeds": seeds, "seed_set": "test", "anchors": True}, 0.5)

    def measure(stored: Stored | Missing, field: str) -> Measured | Missing:
        if isinstance(stored, Missing):
            return stored
        if stored.result[field] is None:
            return Missing((stored.result["failure"] or {}).get("message", "the anchors tie"))
        return Measured(interval(stored.result[field]), [stored.id], seeds)

    unlike = differing(measure(simulated("standard", "start"), "objective"), published("9"), "physics_score")
    for scenario, row in paper.items():
        for law in (*row, *runs.found):
            theirs = printed(row.get(law, row["paper"]))
            ours = measure(simulated(scenario, law), "sra")
            table.put(scenario, law, ours, theirs, Rule("higher"), unlike, own=law == "ours")
    return [table]


def differing(start: Measured | Missing, paper: Printed, metric: str) -> str:
    """Why our simulator cannot stand for the paper's on this metric, if the starting law shows so."""
    if isinstance(start, Missing) or metric not in paper:
        return ""
    ours, theirs = start.figure, printed(paper[metric]["start"])
    if agree(ours, theirs, _ALIKE):
        return ""
    figures = f"{ours.value:.3g} here and {theirs.value:g} in the paper"
    return f"the simulators differ: the starting law's {metric} is {figures}"


def proposer_note(protocol: Protocol, stored: Stored | Missing) -> list[str]:
    if protocol.proposer == "search":
        return [SEARCH_NOTE]
    models = sorted(set(stored.result["models"].values())) if isinstance(stored, Stored) else []
    return [f"The `llm` proposer ran, on {', '.join(models)}. The paper used gpt-4o."] if models else []


def _rule(metric: str) -> Rule:
    return Rule("higher" if metric in _HIGHER else None if metric in _EITHER else "lower")


def _sra(result: Mapping[str, Any], score: Mapping[str, Any]) -> dict[str, float] | None:
    rivals = [each["mean"] for name, each in result["baselines"].items() if name != "paper"]
    best = (max if result["sense"] == "maximize" else min)((r for r in rivals if r is not None), default=None)
    if best is None or result["start"]["mean"] is None:
        return None
    middle, edge = (
        sra([value], [result["start"]["mean"]], [best], result["sense"])
        for value in (score["mean"], score["mean"] + score["ci95"])
    )
    return {"mean": middle.mean, "ci95": abs(edge.mean - middle.mean)} if middle and edge else None
