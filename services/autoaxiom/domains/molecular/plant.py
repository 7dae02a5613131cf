"""The metrics of the molecules that a law grows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autoaxiom.domains.molecular.chemistry import Molecule
from autoaxiom.domains.molecular.growth import grow_molecules, sense
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop

STEP_SECONDS = 4e-4  # within a search, where most molecules have been met before


def simulate(loop: Loop) -> dict[str, Floats]:
    return metrics_of(grow_molecules(loop))


def metrics_of(molecules: Sequence[Molecule]) -> dict[str, Floats]:
    found = sense(molecules)
    toxic = (found["N_alerts"] > 0).astype(float)
    return {
        "clean_QED": found["QED"] * found["lipinski"] * (1 - toxic),
        "reward": window_reward(found["QED"], found["MW"]),
        "steps_taken": np.array([len(molecule) for molecule in molecules], dtype=float),
        "toxic": toxic,
        "breach": 1 - found["lipinski"],
        **{
            f"final_{name}": found[name]
            for name in ("QED", "MW", "LogP", "TPSA", "SA", "HBD", "HBA", "N_rings")
        },
    }


def window_reward(qed: Floats, weight: Floats) -> Floats:
    """The paper's Eq. 25, without its noise: drug-likeness near a weight of 450."""
    return 10 * qed - np.abs(weight - 450) / 20
