"""Regressing a noisy reward on molecules' descriptors (the AutoAxiom paper's Eq. 25, where it used PySR)."""

from __future__ import annotations

import csv
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.printer import show
from autoaxiom.papers.studies.fitting import search, squared_error
from autoaxiom.papers.studies.options import Part, Row, StudyOptions
from autoaxiom.regress.problem import DEFAULT_OPERATORS, Floats, Task

# The paper drew on ZINC-250k. The drug-like molecules that ship with RDKit stand in for it.
MOLECULES = 10_000
NOISE = 0.1
# The paper's Table 15.
_OPERATORS, _MAX_SIZE = (*DEFAULT_OPERATORS, "tanh", "abs", "cosh"), 40


def parts(options: StudyOptions) -> list[Part]:
    if (options.rows or 0) > MOLECULES:
        raise InputError(f"RDKit ships {MOLECULES:,} molecules, so `rows` can be no more")
    return [partial(measure, options, seed) for seed in range(options.runs)]


def measure(options: StudyOptions, seed: int) -> list[Row]:
    """The front of size against mean squared error, with the search's choice marked."""
    from autoaxiom.domains.molecular.plant import window_reward

    columns = _descriptors(options.rows)
    y = window_reward(columns["QED"], columns["MW"])
    y = y + np.random.default_rng(seed).normal(0, NOISE, len(y))
    x = np.column_stack(list(columns.values()))
    found = search(Task(x, y, tuple(columns), _OPERATORS, _MAX_SIZE), options, seed)
    return [
        {
            "seed": seed,
            "size": formula.size,
            "formula": show(formula),
            "loss": squared_error(formula, columns, y),
            "chosen": formula == found.best,
        }
        for formula in found.front
    ]


def _descriptors(count: int | None) -> dict[str, Floats]:
    """Ten of them, as in the paper."""
    from rdkit import Chem, RDConfig

    from autoaxiom.domains.molecular.accessibility import sa_score
    from autoaxiom.domains.molecular.chemistry import descriptors_of

    with Path(RDConfig.RDDataDir, "Pains", "test_data", "wehi_mols.csv").open(encoding="utf-8-sig") as file:
        structures = (Chem.MolFromSmiles(row[0]) for row in islice(csv.reader(file), count))
        rows = [descriptors_of(each)._asdict() | {"SA": sa_score(each)} for each in structures]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0] if name != "N_alerts"}
