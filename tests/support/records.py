"""Rounds and runs of a realistic shape, for tests of the store that compute nothing."""

from autoaxiom_api import views


def make_axiom(key, **changes):
    fields = {
        "key": key,
        "parent": None,
        "role": "radical",
        "operator": "graft",
        "law": "u = clamp(0.3 * Q_len + 1.2, 1, 5)",
        "size": 8,
        "verdict": {"verdict": "proved", "tier": 2, "obligation": None, "seconds": 0.01},
        "objective": {"mean": 2.5, "ci95": 0.1},
        "metrics": {"waiting": {"mean": 1.0, "ci95": 0.2}, "fleet": {"mean": 3.0, "ci95": 0.0}},
        "annealed": 0.7,
        "failure": None,
    }
    return views.Axiom(**fields | changes)


def make_round(number, **changes):
    refuted = {"verdict": "refuted", "tier": 2, "counterexample": {"Q_len": 20.0}, "seconds": 0.02}
    fields = {
        "number": number,
        "axioms": [
            make_axiom(f"{number}.z", verdict=refuted, objective=None, metrics={}, failure="refuted"),
            make_axiom(f"{number}.a", parent=f"{number}.z", role="repair"),
        ],
        "best": f"{number}.a",
        "best_law": "u = 2",
        "objective": {"mean": 2.5, "ci95": 0.1},
        "metrics": {"waiting": {"mean": 1.0, "ci95": 0.2}},
        "candidates": 2,
        "simulations": 200,
        "cost": views.Cost(smt_seconds=0.03 * number, simulation_seconds=0.5, peak_rss_mb=200 + number),
    }
    return views.Round(**fields | changes)


def make_run(number, **changes):
    fields = {"problem": "Nguyen-1", "seed": number, "recovered": True, "seconds": 0.25, "formula": "x"}
    return views.Run(number=number, **fields | changes)
