"""The molecules that a law grows, as SMILES and as a grid picture.

python -m autoaxiom.domains.molecular.gallery molecules.png --law 'priority = QED - N_alerts'
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from rdkit import Chem
from rdkit.Chem import Draw

from autoaxiom.domains import load_domain
from autoaxiom.domains.molecular import chemistry, plant
from autoaxiom.domains.molecular.growth import grow_molecules
from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.simulate.simulator import Simulator


class _Collector:
    """The domain's plant, which also keeps what it grew."""

    STEP_SECONDS = plant.STEP_SECONDS

    def __init__(self) -> None:
        self.molecules: list[chemistry.Molecule] = []

    def simulate(self, loop: Loop) -> dict[str, Floats]:
        grown = grow_molecules(loop)
        self.molecules += grown
        return plant.metrics_of(grown)


def molecules_of(domain: Domain, law: Law, seeds: Sequence[int]) -> list[str]:
    """Each seed's last molecule, as SMILES."""
    if faults := check_law(domain, law, baseline=law in domain.baselines.values()):
        raise InputError(faults[0].message)
    collector = _Collector()
    failure = Simulator(domain, collector).run(law, seeds).failure
    if failure and failure.kind == "fault":
        raise InputError(failure.message)
    return [chemistry.smiles(molecule) for molecule in collector.molecules]


def draw(smiles: Sequence[str], legends: Sequence[str]) -> bytes:
    """A PNG with four molecules to a row."""
    structures = [Chem.MolFromSmiles(text) for text in smiles]
    return bytes(
        Draw.MolsToGridImage(
            structures, molsPerRow=4, subImgSize=(230, 170), legends=list(legends), returnPNG=True
        )
    )


def _legend(seed: int, smiles: str) -> str:
    found = chemistry.descriptors_of(Chem.MolFromSmiles(smiles))
    return f"seed {seed}: QED {found.QED:.2f}" + (", alert" if found.N_alerts else "")


def main(arguments: Sequence[str] | None = None) -> None:
    domain = load_domain("molecular")
    parser = argparse.ArgumentParser(
        description="Draw the molecules that a law grows, and print their SMILES."
    )
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--law")
    choice.add_argument("--baseline", choices=list(domain.baselines))
    parser.add_argument("--seeds", type=int, default=12, choices=range(1, 101), metavar="1..100")
    options = parser.parse_args(arguments)
    seeds = seed_set("search", options.seeds)
    try:
        law = parse_law(options.law) if options.law else domain.baselines.get(options.baseline, domain.law)
        grown = molecules_of(domain, law, seeds)
        options.picture.write_bytes(draw(grown, list(map(_legend, seeds, grown))))
    except (InputError, OSError) as error:
        parser.error(str(error))
    print("\n".join(grown))


if __name__ == "__main__":
    main()
