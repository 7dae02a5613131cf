"""Tables 2 and 19: the parts of the paper's loop, and what one of its rounds costs."""

from __future__ import annotations

from autoaxiom.papers.published import published
from autoaxiom_api.reproduce.archive import Archive, Stored
from autoaxiom_api.reproduce.figures import Rule, mean, printed, single
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections.laws import DOMAINS, NO_MODEL, faithful, proposer_note
from autoaxiom_api.reproduce.tables import Measured, Missing, Table

_RATES = {
    "s_score": ("S-score", 1, Rule("higher")),
    "violation_rate": ("violations, %", 100, Rule("lower")),
    "repair_rate": ("repaired, %", 100, Rule("higher")),
    "success": ("successes, %", 100, Rule("higher")),
    "iterations": ("round of the best law", 1, Rule("lower")),
}
_COSTS = {
    "llm_seconds": "model, s",
    "smt_seconds": "proof, s",
    "simulation_seconds": "simulation, s",
    "peak_rss_mb": "peak memory, MB",
}


def ablations(archive: Archive, protocol: Protocol) -> list[Table]:
    paper = published("2")
    runs = {
        variant: [faithful(archive, protocol, domain, variant) for domain in DOMAINS.values()]
        for variant in paper["s_score"]
    }
    table = Table(
        key="Table 2",
        title="the loop without one of its parts",
        counts=f"Means over six domains of a `--faithful` run: {protocol.paper_rounds} rounds on 100 seeds.",
        notes=proposer_note(protocol, runs["full"][0]),
    )
    unlike = NO_MODEL if protocol.proposer == "search" else ""
    for field, (row, scale, rule) in _RATES.items():
        for variant, text in paper[field].items():
            ours = _over_domains(runs[variant], field, scale)
            table.put(row, variant, ours, printed(text), rule, unlike, own=protocol.proposer == "search")
    return [table]


def cost(archive: Archive, protocol: Protocol) -> list[Table]:
    table = Table(
        key="Table 19",
        title="the cost of a round",
        counts=f"Rounds 2 to {protocol.paper_rounds} of one `--faithful` run: one law on 100 seeds in each.",
    )
    for domain, row in published("19").items():
        stored = faithful(archive, protocol, domain)
        # The first round also scores the starting law, and loads the kernels.
        costs = [each.cost for each in archive.rounds(stored)[1:]] if isinstance(stored, Stored) else []
        for field, column in _COSTS.items():
            values, unlike = [getattr(each, field) for each in costs], ""
            ours: Measured | Missing
            if field == "llm_seconds" and protocol.proposer == "search":
                ours = Missing(NO_MODEL)
            elif isinstance(stored, Missing) or not values:
                ours = stored if isinstance(stored, Missing) else Missing("the run ended in its first round")
            elif field == "peak_rss_mb":
                ours = Measured(single(max(values)), [stored.id], len(values))
                unlike = (
                    "ours is one worker's, without the controller and Z3; the paper's is its whole program's"
                )
            else:
                ours = Measured(mean(values), [stored.id], len(values))
            own = protocol.proposer == "search" and field != "llm_seconds"
            table.put(domain, column, ours, printed(row[field]), Rule("lower"), unlike, own=own)
    table.notes = [
        *proposer_note(protocol, stored),
        "Times are by the clock, on whatever ran the experiment. The paper's are from a laptop.",
    ]
    return [table]


def _over_domains(runs: list[Stored | Missing], field: str, scale: float) -> Measured | Missing:
    values, sources = [], []
    for run in runs:
        if isinstance(run, Missing):
            return run
        if (value := run.result["rates"][field]) is not None:
            values.append(scale * (value["mean"] if field == "s_score" else value))
            sources.append(run.id)
    return Measured(mean(values), sources, len(values)) if values else Missing("no run gave occasion for it")
