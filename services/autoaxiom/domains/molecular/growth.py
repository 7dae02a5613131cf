"""Growing molecules under a law: one proposal a step, kept if the law's score does not fall."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autoaxiom.domains.molecular.chemistry import (
    FRAGMENTS,
    SCAFFOLD,
    Descriptors,
    Molecule,
    accessibility,
    describe,
    grow,
)
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate import streams
from autoaxiom.simulate.loop import Loop


def grow_molecules(loop: Loop) -> list[Molecule]:
    """Each lane's last molecule. A seed proposes the same fragments whatever the law."""
    proposals = [streams.generator(int(seed), "proposals") for seed in loop.seeds]
    kept = [SCAFFOLD] * len(proposals)
    with_sa = loop.reads("SA")
    for _ in range(loop.steps):
        offered = list(kept)
        for lane in np.flatnonzero(loop.live):
            fragment, site, anchor = proposals[lane].random(3)
            offered[lane] = grow(kept[lane], int(fragment * len(FRAGMENTS)), site, anchor)
        # The molecule in hand is scored again, since a law may read the time.
        held = loop.probe(sense(kept, with_sa=with_sa))["priority"]
        score = loop.tick(sense(offered, with_sa=with_sa))["priority"]
        kept = [new if keep else old for old, new, keep in zip(kept, offered, score >= held, strict=True)]
    return kept


def sense(molecules: Sequence[Molecule], *, with_sa: bool = True) -> dict[str, Floats]:
    table = np.array([describe(molecule) for molecule in molecules], dtype=float)
    found = dict(zip(Descriptors._fields, table.T, strict=True))
    keeps = (found["MW"] <= 500) & (found["LogP"] <= 5) & (found["HBD"] <= 5) & (found["HBA"] <= 10)
    found["lipinski"] = keeps.astype(float)
    if with_sa:
        found["SA"] = np.array([accessibility(molecule) for molecule in molecules])
    return found
