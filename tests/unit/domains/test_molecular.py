import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import QED, AllChem, Crippen, Descriptors, Lipinski
from rdkit.Contrib.SA_Score import sascorer

from autoaxiom.domains import load_domain
from autoaxiom.domains.molecular import chemistry
from autoaxiom.domains.molecular.chemistry import FRAGMENTS, SCAFFOLD, grow, smiles
from autoaxiom.domains.molecular.gallery import main, molecules_of
from autoaxiom.domains.molecular.plant import window_reward
from autoaxiom.language.parser import parse_law
from autoaxiom.runtime.tape import evaluate
from tests.support.paper_domains import SEEDS, run


def test_there_are_33_fragments_of_which_two_are_formamide():
    molecules = [Chem.CanonSmiles(fragment) for fragment in FRAGMENTS]
    assert (len(molecules), len(set(molecules)), molecules.count("NC=O")) == (33, 32, 2)


@pytest.mark.parametrize("fragment", range(33), ids=FRAGMENTS)
def test_growth_gives_exactly_the_products_of_the_reaction(fragment):
    parent = grow(grow(SCAFFOLD, FRAGMENTS.index("c1cc[nH]c1"), 0, 0), FRAGMENTS.index("CCO"), 0.3, 0)
    reaction = AllChem.ReactionFromSmarts("[!H0:1].[!H0:2]>>[*:1]-[*:2]")
    expected = set()
    for (product,) in reaction.RunReactants(
        [Chem.MolFromSmiles(s) for s in (smiles(parent), FRAGMENTS[fragment])]
    ):
        for atom in product.GetAtoms():
            if atom.HasProp("old_mapno"):  # the reaction leaves a written hydrogen in place
                atom.SetNumExplicitHs(0)
                atom.SetNoImplicit(False)
        Chem.SanitizeMol(product)
        expected.add(Chem.MolToSmiles(product))
    choices = np.arange(0.01, 1, 0.05)
    assert {smiles(grow(parent, fragment, a, b)) for a in choices for b in choices} == expected


def test_a_molecule_without_hydrogen_stops_growing():
    molecule = SCAFFOLD
    for _ in range(7):
        molecule = grow(molecule, FRAGMENTS.index("F"), 0, 0)
    assert smiles(molecule) == "Fc1c(F)c(F)c(F)c(F)c1F"


@pytest.mark.parametrize("law", ["priority = QED", "priority = 0"])
def test_metrics_are_rdkits_own_descriptors(law):
    grown = molecules_of(load_domain("molecular"), parse_law(law), SEEDS)
    structures = [Chem.MolFromSmiles(text) for text in grown]
    metrics = run("molecular", law).metrics
    sascorer.readFragmentScores()  # RDKit's own table, in place of our compact one
    for name, descriptor in {
        "QED": QED.qed,
        "MW": Descriptors.MolWt,
        "LogP": Crippen.MolLogP,
        "TPSA": Descriptors.TPSA,
        "HBD": Lipinski.NumHDonors,
        "HBA": Lipinski.NOCount,
        "N_rings": Lipinski.RingCount,
        "SA": sascorer.calculateScore,
    }.items():
        assert metrics[f"final_{name}"] == pytest.approx([descriptor(s) for s in structures]), name


@pytest.mark.parametrize(
    ("text", "alerts"),
    [
        ("CC(=O)Nc1ccc(O)cc1", 0),
        ("Clc1ccccc1", 0),
        *[(text, 1) for text in ("C[N+](=O)[O-]", "CS(N)(=O)=O", "COS(=O)(=O)O", "CC=O", "CC(=O)Cl")],
        *[(text, 1) for text in ("CCBr", "CNCl", "COO", "CS", "CP")],
        ("O=Cc1ccccc1S", 2),
    ],
)
def test_alerts(text, alerts):
    assert chemistry.descriptors_of(Chem.MolFromSmiles(text)).N_alerts == alerts


def test_a_proposal_is_kept_unless_the_score_falls():
    assert (run("molecular", "priority = 0").metrics["steps_taken"] >= 8).all()
    assert not run("molecular", "priority = -MW / 10").metrics["steps_taken"].any()
    # Time moves both scores alike, so it decides nothing.
    assert (run("molecular", "priority = QED - t").objective == run("molecular").objective).all()


def test_an_alert_or_a_breach_scores_zero():
    m = run("molecular", "priority = QED + MW / 1000").metrics
    spoiled = (m["toxic"] == 1) | (m["breach"] == 1)
    assert 0 < spoiled.sum() < len(spoiled)
    assert (m["clean_QED"] == np.where(spoiled, 0, m["final_QED"])).all()


def test_the_caches_change_no_result():
    warm = [run("molecular", "paper").objective for _ in range(2)][-1]
    chemistry.clear_caches()
    assert (run("molecular", "paper").objective == warm).all()


def test_the_gallery_draws_a_grid_and_prints_the_molecules(tmp_path, capsys):
    main([str(tmp_path / "grid.png"), "--baseline", "paper", "--seeds", "3"])
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")
    assert [Chem.MolFromSmiles(line) is not None for line in capsys.readouterr().out.split()] == [True] * 3


@pytest.mark.parametrize(("law", "cause"), [("priority = QDE", "QDE"), ("priority = log(TPSA)", "priority")])
def test_the_gallery_refuses_a_law_that_cannot_run(tmp_path, capsys, law, cause):
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / "grid.png"), "--law", law])
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_regression_baseline_is_the_reward_that_it_was_fitted_to():
    points = {"QED": np.linspace(0, 1, 50), "MW": np.linspace(70, 700, 50)}
    (fitted,) = evaluate([load_domain("molecular").baselines["regression"].rules["priority"]], points)
    assert fitted == pytest.approx(window_reward(points["QED"], points["MW"]), abs=0.02)
