"""Tables 12, 14, 17 and 18, and Figures 3 and 5: the soft robot and the molecules."""

from __future__ import annotations

import csv
from functools import partial
from importlib.resources import files

from autoaxiom.domains import load_domain
from autoaxiom.language.domain import Law
from autoaxiom.language.parser import parse_law
from autoaxiom.papers.published import published
from autoaxiom.simulate.seeds import seed_set
from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.reproduce import plots
from autoaxiom_api.reproduce.archive import Archive, Stored
from autoaxiom_api.reproduce.figures import printed, single
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections.laws import NO_MODEL, Evolved, faithful
from autoaxiom_api.reproduce.tables import Measured, Missing, Picture, Table

_OWN_BODY = "the paper gives neither its robot's physics nor its unit of energy, so the body here is our own"
_LOG = "ppo-log.csv"
_LOG_EPISODES = 16
_MOLECULES = 8


def robot(archive: Archive, protocol: Protocol) -> list[Table]:
    evolved, paper = Evolved(archive, protocol, "softrobot"), published("12")
    table = evolved.table("Table 12", "softrobot", paper, ("distance", "reward"), _OWN_BODY)
    table.notes.append(
        "A run ends after 80 s. A zone that the robot never reached counts as 0: see `distance`. "
        "The proof for `ppo` covers only the range of the network's output."
    )
    for metric, row in paper.items():
        if "round6" in row:
            rejected = Missing(
                "the law of the paper's round 6 fails the static checks, so it is never simulated"
            )
            table.put(metric, "round6", rejected, printed(row["round6"]))
    if isinstance(stored := evolved.stored, Stored):
        draw = partial(_gaits, parse_law(stored.result["law"]))
        table.pictures.append(Picture(f"The gaits on the first test seed, with the law of {stored.id}", draw))
    run, method = (evolved.papers, "the paper's loop") if evolved.papers else (stored, "our search")
    tree = run if isinstance(run, Missing) else partial(plots.phylogeny, archive, run)
    table.plot("Figure 3", f"the family tree of the robot's law, by {method}", tree)
    return [table]


def training(archive: Archive, protocol: Protocol) -> list[Table]:
    table = Table(
        key="Table 14",
        title="PPO's training",
        counts=f"From {_LOG}, the training log of the baseline `ppo`: {_LOG_EPISODES} episodes in each row.",
        notes=["Nothing is trained here. A zone that the robot never reached counts as 0: see `distance`."],
    )
    text = (files("autoaxiom.domains.softrobot") / _LOG).read_text(encoding="utf-8")
    log = {row["update"]: row for row in csv.DictReader(text.splitlines())}
    paper = published("14")
    shipped = max(log, key=lambda update: float(log[update]["reward"]))
    table.notes.append(f"The weights shipped are those of update {shipped}, which has the highest reward.")
    for update in dict.fromkeys([*paper, shipped]):
        for metric in (*paper["10"], "distance", "reward"):
            theirs = paper.get(update, {}).get(metric)
            ours = Measured(single(float(log[update][metric])), [_LOG], _LOG_EPISODES)
            table.put(f"update {update}", metric, ours, printed(theirs) if theirs else None, unlike=_OWN_BODY)
    table.plot("Figure 5", f"PPO's training, from {_LOG}", partial(plots.training, list(log.values())))
    return [table]


def reasons(archive: Archive, protocol: Protocol) -> list[Table]:
    counts = f"The law that went on to the prover, in each of the {protocol.paper_rounds} rounds of one run."
    table = Table(key="Table 17", title="the model's reasons, for molecules", counts=counts)
    stored = faithful(archive, protocol, "molecular") if protocol.proposer == "llm" else Missing(NO_MODEL)
    if isinstance(stored, Missing):
        table.put("every round", "reason", stored)
        return [table]
    last = {entry.round: entry for entry in Genealogy(archive.rounds(stored)).log() if entry.axiom.law}
    for number, (axiom, outcome, _) in last.items():
        cells = {"edit": axiom.operator, "outcome": outcome, "reason": axiom.reason, "law": axiom.law}
        for column, text in cells.items():
            table.write(f"round {number}", column, text or "none given", stored.id)
    return [table]


def molecules(archive: Archive, protocol: Protocol) -> list[Table]:
    evolved = Evolved(archive, protocol, "molecular")
    table = evolved.table("Table 18", "molecular", published("18"), ("clean_QED",))
    table.notes.append(
        "The objective, `clean_QED`, is ours: the QED, or 0 with an alert or a Lipinski breach."
    )
    if isinstance(stored := evolved.stored, Stored):
        laws = {
            "the paper's law": load_domain("molecular").baselines["paper"],
            f"the law of {stored.id}": parse_law(stored.result["law"]),
        }
        for name, law in laws.items():
            caption = f"What {name} grows on the first {_MOLECULES} test seeds"
            table.pictures.append(Picture(caption, partial(_gallery, law)))
    return [table]


def _gaits(ours: Law) -> bytes:
    from autoaxiom.domains.softrobot import gait

    domain = load_domain("softrobot")
    laws = {"start": domain.law, **{name: domain.baselines[name] for name in ("paper", "ppo")}, "ours": ours}
    return gait.draw(domain, laws, seed_set("test", 1)[0])


def _gallery(law: Law) -> bytes:
    from autoaxiom.domains.molecular import gallery

    grown = gallery.molecules_of(load_domain("molecular"), law, seed_set("test", _MOLECULES))
    return gallery.draw(grown, [""] * len(grown))
