"""Draws the pictures of the domains' pages: a few laws on the same seeds.

python docs/domains/pictures.py [DOMAIN ...]
"""

from __future__ import annotations

import io
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.domains.molecular import gallery
from autoaxiom.domains.softrobot import gait

SEED = 42
# For each domain: the steps shown, the baselines drawn beside the starting law, and the symbols.
PICTURES = {
    "queueing": (400, ("fcfs_high", "paper"), ("Q_len", "u")),
    "triage": (500, ("wspt", "lyapunov", "paper"), ("Q_m", "priority")),
    "composition": (240, ("pid", "paper"), ("Q_len", "T_core", "mu")),
    "software": (100, ("velocity", "agile", "paper"), ("eta", "sigma_c", "ER")),
    "heat": (100, ("pd", "linear", "paper"), ("u_max", "grad_max", "alpha")),
    "allocation": (20, ("jsq", "min_min", "paper"), ("running", "used")),
}


def traces(name: str) -> bytes:
    steps, baselines, symbols = PICTURES[name]
    domain = load_domain(name)
    simulator = simulator_for(replace(domain, horizon=replace(domain.horizon, steps=steps)))
    figure = Figure(figsize=(8, 0.6 + 1.5 * len(symbols)), layout="constrained")
    panels = figure.subplots(len(symbols), sharex=True)
    for label in ("start", *baselines):
        trace = simulator.trace(domain.baselines.get(label, domain.law), [SEED])
        for panel, symbol in zip(panels, symbols, strict=True):
            times, values = trace["t"], trace[symbol]
            if name == "allocation":
                # A step lasts until the next task finishes.
                times, values = np.append(0, trace["clock"]), np.append(values, 0)
            panel.step(times, values, where="post", label=label, linewidth=1)
            panel.set_ylabel(symbol)
            panel.spines[["top", "right"]].set_visible(False)
    unit = domain.horizon.unit or {"software": "cycles", "allocation": "s"}[name]
    panels[-1].set_xlabel(f"t [{unit}]")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=80)
    return picture.getvalue()


def gaits(name: str) -> bytes:
    domain = load_domain(name)
    baselines = {label: domain.baselines[label] for label in ("round1", "paper", "ppo")}
    return gait.draw(domain, {"start": domain.law, **baselines}, SEED)


def molecules(name: str) -> bytes:
    domain, seeds = load_domain(name), range(SEED, SEED + 4)
    laws = {"start": domain.law, **{label: domain.baselines[label] for label in ("regression", "paper")}}
    grown = [smiles for law in laws.values() for smiles in gallery.molecules_of(domain, law, seeds)]
    return gallery.draw(grown, [f"{label}, seed {seed}" for label in laws for seed in seeds])


PAINTERS = dict.fromkeys(PICTURES, traces) | {"softrobot": gaits, "molecular": molecules}


if __name__ == "__main__":
    for name in sys.argv[1:] or PAINTERS:
        Path(__file__).with_name(f"{name}.png").write_bytes(PAINTERS[name](name))
