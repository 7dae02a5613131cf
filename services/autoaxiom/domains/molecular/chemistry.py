"""The fragment library, the reaction that joins a fragment to a molecule, and RDKit's descriptors."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any, NamedTuple

from rdkit import Chem
from rdkit.Chem import QED, rdMolDescriptors

from autoaxiom.domains.molecular.accessibility import sa_score
from autoaxiom.simulate.simulator import LANES

# A molecule is the bonds that made it from benzene: each a fragment, an atom of the molecule so far
# and an atom of the fragment. That is a small key for the caches, and needs no SMILES to be parsed.
Molecule = tuple[tuple[int, int, int], ...]
SCAFFOLD: Molecule = ()

# Each is a whole molecule, which gives up a hydrogen for the new bond: so nitro is written with one.
# fmt: off
FRAGMENTS = (
    "c1ccccc1", "N", "C(=O)O", "F", "Cl", "Br", "C(=O)N", "C1CC1", "c1ncccc1", "CCO", "S(=O)(=O)N",
    "OC", "NC=O", "C#N", "[NH+](=O)[O-]", "C=C", "C1=CN=CN1", "O=S(=O)(O)O", "CC(C)C", "C1CCCCC1",
    "C1CC(O)CC1", "C1CCC2CCCCC2C1", "C(C(C)(C)C)C", "C=O", "O", "S", "P", "I", "c1cc[nH]c1",
    "c1ccc2[nH]ccc2c1", "C1COCCN1", "C1CNCCN1", "C1CCCCC1O",
)
# fmt: on

# The first two are the paper's examples of an alert. The rest are the other reactive groups that
# this library can make.
ALERTS = {
    "nitro": "[N+](=O)[O-]",
    "sulfonamide": "S(=O)(=O)N",
    "sulfate or sulfonate": "S(=O)(=O)O",
    "aldehyde": "[CX3H1](=O)[#6]",
    "acyl halide": "C(=O)[F,Cl,Br,I]",
    "alkyl halide": "[CX4][Cl,Br,I]",
    "halogen on a heteroatom": "[#7,#8,#15,#16][F,Cl,Br,I]",
    "peroxide": "[OX2][OX2]",
    "thiol": "[SX2H]",
    "phosphine": "[PX3]",
}
_ALERTS = [Chem.MolFromSmarts(pattern) for pattern in ALERTS.values()]
_HAS_HYDROGEN = Chem.MolFromSmarts("[!H0]")

# A search meets the same molecules again and again. RDKit's objects are large, so few of them are kept:
# with fewer than three for each lane, a molecule in hand would be dropped and built again from benzene.
_CACHED, _BUILT = 20_000, 3 * LANES + 32


class Descriptors(NamedTuple):
    """Named as in the domain's file."""

    QED: float
    MW: float
    LogP: float
    TPSA: float
    HBD: int
    HBA: int
    N_rings: int
    N_aromatic: int
    N_rotatable: int
    N_alerts: int


def grow(molecule: Molecule, fragment: int, site: float, anchor: float) -> Molecule:
    """One product of [!H0:1].[!H0:2]>>[*:1]-[*:2], or the molecule itself if it has no hydrogen.

    `site` and `anchor`, from 0 up to 1, choose among the atoms of the molecule and of the fragment
    that carry a hydrogen.
    """
    sites, anchors = _sites(molecule), _fragment(fragment)[1]
    if not sites:
        return molecule
    return (*molecule, (fragment, sites[int(site * len(sites))], anchors[int(anchor * len(anchors))]))


@lru_cache(maxsize=_BUILT)
def build(molecule: Molecule) -> Any:
    """RDKit's molecule. Making the one bond is far cheaper than listing all of a reaction's products."""
    if not molecule:
        return Chem.MolFromSmiles("c1ccccc1")
    fragment, site, anchor = molecule[-1]
    product = Chem.RWMol(build(molecule[:-1]))
    ends = site, product.GetNumAtoms() + anchor
    product.InsertMol(_fragment(fragment)[0])
    product.AddBond(*ends, Chem.BondType.SINGLE)
    for end in ends:
        atom = product.GetAtomWithIdx(end)
        atom.SetNumExplicitHs(max(atom.GetNumExplicitHs() - 1, 0))
    Chem.SanitizeMol(product)
    return product


def smiles(molecule: Molecule) -> str:
    return str(Chem.MolToSmiles(build(molecule)))


@lru_cache(maxsize=_CACHED)
def describe(molecule: Molecule) -> Descriptors:
    return descriptors_of(build(molecule))


def descriptors_of(structure: Any) -> Descriptors:
    found = QED.properties(structure)
    return Descriptors(
        QED=QED.qed(structure, qedProperties=found),
        MW=found.MW,
        LogP=found.ALOGP,
        TPSA=found.PSA,
        HBD=found.HBD,
        HBA=rdMolDescriptors.CalcNumLipinskiHBA(structure),
        N_rings=rdMolDescriptors.CalcNumRings(structure),
        N_aromatic=rdMolDescriptors.CalcNumAromaticRings(structure),
        N_rotatable=found.ROTB,
        N_alerts=sum(structure.HasSubstructMatch(alert) for alert in _ALERTS),
    )


@lru_cache(maxsize=_CACHED)
def accessibility(molecule: Molecule) -> float:
    return sa_score(build(molecule))


def clear_caches() -> None:
    for cached in (build, _sites, describe, accessibility):
        cached.cache_clear()


@cache
def _fragment(index: int) -> tuple[Any, tuple[int, ...]]:
    structure = Chem.MolFromSmiles(FRAGMENTS[index])
    return structure, _with_hydrogen(structure)


@lru_cache(maxsize=_CACHED)
def _sites(molecule: Molecule) -> tuple[int, ...]:
    return _with_hydrogen(build(molecule))


def _with_hydrogen(structure: Any) -> tuple[int, ...]:
    return tuple(atom for (atom,) in structure.GetSubstructMatches(_HAS_HYDROGEN))
