"""Draws the pictures of the domains' pages: a few laws on the same seed, one panel for each symbol.

python docs/domains/pictures.py [DOMAIN ...]
"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from autoaxiom.domains import load_domain, simulator_for

SEED = 42
# For each domain: the steps shown, the baselines drawn beside the starting law, and the symbols.
PICTURES = {
    "queueing": (400, ("fcfs_high", "paper"), ("Q_len", "u")),
    "triage": (500, ("wspt", "lyapunov", "paper"), ("Q_m", "priority")),
    "composition": (240, ("pid", "paper"), ("Q_len", "T_core", "mu")),
}


def draw(name: str) -> None:
    steps, baselines, symbols = PICTURES[name]
    domain = load_domain(name)
    simulator = simulator_for(replace(domain, horizon=replace(domain.horizon, steps=steps)))
    figure = Figure(figsize=(8, 0.6 + 1.5 * len(symbols)), layout="constrained")
    panels = figure.subplots(len(symbols), sharex=True)
    for label in ("start", *baselines):
        trace = simulator.trace(domain.baselines.get(label, domain.law), [SEED])
        for panel, symbol in zip(panels, symbols, strict=True):
            panel.step(trace["t"], trace[symbol], where="post", label=label, linewidth=1)
            panel.set_ylabel(symbol)
            panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel(f"t [{domain.horizon.unit}]" if domain.horizon.unit else "t")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=80)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        draw(name)
