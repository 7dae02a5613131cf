"""Tables 1 and 5 to 11: the baselines, the paper's law and ours, in each domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from autoaxiom.domains import load_domain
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
SEARCH_NOTE = "The `search` proposer ran, with no language model: the paper's LLM results are not reproduced."

_HIGHER = ("SRA", "physics_score", "C_cov", "progress_rate", "throughput", "C_sat", "final_QED")
_EITHER = ("CFL", "final_LogP", "final_TPSA", "final_HBD", "final_HBA", "final_N_rings", "steps_taken")
# Our simulator stands for the paper's on a metric where the starting law's figures are this close.
_ALIKE = Rule(None, factor=1.1)
_NOTHING = Figure(value=0, low=0, high=0, text="")
_SLOW = ("softrobot", "molecular")


class Evolved:
    """A domain's evolution. Its result scores every law on the same test seeds."""

    def __init__(self, archive: Archive, protocol: Protocol, domain: str) -> None:
        self.domain, self._protocol = domain, protocol
        self.size: Spec = protocol.pick({}, {"rounds": 3, "seeds": 20, "effort": 0.1})
        spec = {"kind": "evolution", "domain": domain, "proposer": protocol.proposer, **self.size}
        self.stored = archive.get(spec, protocol.pick(100, 5) * (3 if domain in _SLOW else 1))

    @property
    def counts(self) -> str:
        rounds, seeds = self.size.get("rounds", 15), self.size.get("seeds", 100)
        effort = f" at an effort of {self.size['effort']}" if self.size else ""
        return (
            f"One evolution of {rounds} rounds{effort}. Every law is scored on the same {seeds} test seeds."
        )

    def measure(self, law: str, metric: str) -> Measured | Missing:
        """`law` is `start`, `ours` or a baseline. `metric` may also be `objective`, `SRA` or ADVANTAGE."""
        if isinstance(self.stored, Missing):
            return self.stored
        score = self._score(self.stored, law)
        if score is None or score["mean"] is None:
            return Missing(score["failure"] if score else "the domain has no such baseline")
        special = {
            "objective": score,
            "SRA": _sra(self.stored.result, score),
            ADVANTAGE: score.get("advantage"),
        }
        if (found := (score["metrics"] | special).get(metric)) is None:
            return Missing(f"{metric} is undefined here")
        return Measured(interval(found), [self.stored.id], self.size.get("seeds", 100))

    def unlike(self, paper: Printed, metric: str) -> str:
        return differing(self.measure("start", metric), paper, metric)

    def table(self, key: str, title: str, paper: Printed, own: Sequence[str] = (), unlike: str = "") -> Table:
        """The paper's metrics and `own`, for every law. Ours stands beside the paper's evolved law."""
        table = Table(
            key=key, title=title, counts=self.counts, notes=proposer_note(self._protocol, self.stored)
        )
        table.notes.append(f"`{ADVANTAGE}` is how much better our law's objective is, paired by seed.")
        laws = dict.fromkeys(["start", *load_domain(self.domain).baselines, "ours"])
        for metric in (*paper, *own):
            reason = unlike or self.unlike(paper, "physics_score" if metric == "SRA" else metric)
            for law in laws:
                text = paper.get(metric, {}).get("paper" if law == "ours" else law)
                theirs = printed(text) if text else None
                table.put(metric, law, self.measure(law, metric), theirs, _rule(metric), reason)
        for law in list(laws)[:-1]:
            self.put_advantage(table, ADVANTAGE, law, law)
        if isinstance(self.stored, Stored):
            for law in laws:
                if score := self._score(self.stored, law):
                    table.write("proof", law, score["verdict"], self.stored.id)
            table.laws[f"Our law, from {self.stored.id}"] = self.stored.result["law"]
        return table

    def put_advantage(self, table: Table, row: str, column: str, law: str) -> None:
        """Over the paper's law, it is the one comparison that no difference of simulators can spoil."""
        table.put(
            row, column, self.measure(law, ADVANTAGE), _NOTHING if law == "paper" else None, Rule("higher")
        )

    @staticmethod
    def _score(stored: Stored, law: str) -> Mapping[str, Any] | None:
        result = stored.result
        scores = result["baselines"] | {"start": result["start"], "ours": result | result["objective"]}
        found: Mapping[str, Any] | None = scores.get(law)
        return found


def summary(archive: Archive, protocol: Protocol) -> list[Table]:
    table = Table(key="Table 1", title="SRA across the domains", counts="")
    for number, domain in DOMAINS.items():
        paper = published(number)
        for name in (domain, f"{domain}-priced"):
            evolved = Evolved(archive, protocol, name)
            columns = ("start", "baseline 1", "baseline 2", "paper", "ours")
            for column, law in zip(columns, (*paper["SRA"], "ours"), strict=True):
                theirs = printed(paper["SRA"].get(law, paper["SRA"]["paper"])) if name == domain else None
                unlike = evolved.unlike(paper, "physics_score") if theirs else ""
                table.put(name, column, evolved.measure(law, "SRA"), theirs, Rule("higher"), unlike)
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
    evolved, paper = Evolved(archive, protocol, "allocation").stored, published("10")
    seeds = protocol.pick(100, 20)
    table = Table(
        key="Table 10",
        title="allocation under stress",
        counts=f"SRA within each scenario, on {seeds} seeds. Our law is that of Table 9, unchanged.",
        notes=proposer_note(protocol, evolved),
    )

    def simulated(scenario: str, law: str) -> Stored | Missing:
        spec: Spec = {"kind": "simulation", "domain": "allocation", "set": SCENARIOS[scenario]}
        if law == "ours":
            if isinstance(evolved, Missing):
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
        for law in (*row, "ours"):
            theirs = printed(row.get(law, row["paper"]))
            table.put(scenario, law, measure(simulated(scenario, law), "sra"), theirs, Rule("higher"), unlike)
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
