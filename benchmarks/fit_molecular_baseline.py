"""Fits the molecular domain's baseline `regression` to the paper's Eq. 25, with our own engine.

The paper used ZINC-250k. The 10,000 drug-like molecules that ship with RDKit stand in for it.
"""

import csv
from pathlib import Path

import numpy as np
from rdkit import Chem, RDConfig

from autoaxiom.domains.molecular.accessibility import sa_score
from autoaxiom.domains.molecular.chemistry import Descriptors, descriptors_of
from autoaxiom.domains.molecular.plant import window_reward
from autoaxiom.language.printer import show
from autoaxiom.regress import search as guided
from autoaxiom.regress.problem import Budget, Task
from autoaxiom.runtime.tape import evaluate

MOLECULES = Path(RDConfig.RDDataDir, "Pains", "test_data", "wehi_mols.csv")
# The paper's Table 15.
OPERATORS = ("+", "-", "*", "/", "^", "sin", "cos", "exp", "log", "sqrt", "tanh", "abs", "cosh")
# Ten features, as in the paper. Eq. 25 does not charge for alerts.
FEATURES = (*(name for name in Descriptors._fields if name != "N_alerts"), "SA")


def main():
    with MOLECULES.open(encoding="utf-8-sig") as file:
        structures = (Chem.MolFromSmiles(row[0]) for row in csv.reader(file))
        rows = [descriptors_of(s)._asdict() | {"SA": sa_score(s)} for s in structures]
    x = np.array([[row[name] for name in FEATURES] for row in rows], dtype=float)
    columns = dict(zip(FEATURES, x.T, strict=True))
    y = window_reward(columns["QED"], columns["MW"]) + np.random.default_rng(0).normal(0, 0.1, len(x))
    found = guided.search(Task(x, y, FEATURES, OPERATORS, max_size=40), Budget(), 0)
    error = np.mean((evaluate([found.best], columns)[0] - y) ** 2)
    print(f"{len(y)} molecules, {(columns['MW'] > 450).sum()} of them heavier than 450")
    print(f"mean squared error {error:.4f}, of which the noise is 0.01")
    print(f"baseline regression {{ priority = {show(found.best)} }}")


if __name__ == "__main__":
    main()
