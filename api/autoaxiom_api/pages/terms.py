"""The words of the trade that a page explains, if it uses them."""

from __future__ import annotations

import re

# Each word's pattern, and its meaning.
_TERMS = {
    "Agents": (
        r"radical|guardian|consensus",
        "The roles in which laws are proposed. The radical makes bold changes, the guardian makes a law "
        "safe, and the consensus decides between two.",
    ),
    "Baseline": (r"baselines?", "A hand-written law in the domain's file, to compare with."),
    "Choice seeds": (
        r"choice seeds",
        "A second set of seeds, used only to choose among the best laws of the search.",
    ),
    "CMA-ES": (r"CMA-ES", "The method that tunes a law's constants in simulation."),
    "Held out": (r"held.out", "Rows that the search never saw, kept to score it fairly."),
    "Invariant": (
        r"invariant",
        "Conditions that hold at the start, and that every step keeps. They carry the proof to every run.",
    ),
    "Node": (r"nodes?", "One number, name or operator. A formula's size is its count of nodes."),
    "R²": (r"R²", "The share of the target's variance that the formula explains. 1 is exact."),
    "Red line": (r"red lines?", "A condition that a law must never break, such as a control's range."),
    "RMSE": (r"RMSE", "The root mean square error, in the units of what is predicted."),
    "S-score": (
        r"S-score",
        "The gain in reward over the starting law, squeezed between 0 and 1. The starting law has 0.5.",
    ),
    "Search seeds": (
        r"search seeds?",
        "A seed is one random run of the system. Laws are tuned on these, so their scores are flattering.",
    ),
    "SMT": (r"SMT", "The prover, which uses a solver for satisfiability modulo theories."),
    "Snapped": (r"snapped", "A fitted constant that was replaced by a simple number which fits as well."),
    "SRA": (
        r"SRA",
        "Scaled relative advantage: the score on a scale where the starting law is 0.5, and the best "
        "baseline is 1, or 0 if it is worse than the start. Higher is better.",
    ),
    "Test seeds": (
        r"test seeds?",
        "Random runs of the system that took no part in finding the law, so its score on them is fair.",
    ),
    "Verdict": (
        r"verdicts?",
        "Proved: under the proof's assumptions, no run crosses a red line. Refuted: a case that does was "
        "found. Unknown: neither was shown. Rejected: the law has a mistake in its names, types or units.",
    ),
}


def terms_in(html: str) -> dict[str, str]:
    text = re.sub(r"<[^>]*>", " ", html)
    return {
        word: meaning
        for word, (pattern, meaning) in _TERMS.items()
        if re.search(rf"\b{pattern}(?!\w)", text, re.IGNORECASE)
    }
