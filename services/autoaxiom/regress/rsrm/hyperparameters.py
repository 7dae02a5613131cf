"""The method's hyperparameters."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

# A: no double Q-learning. B: no Monte Carlo tree search. C: no forms. D: no parity.
Ablation = Literal["A", "B", "C", "D"]

# The seven ways to start a constant, as (is it Gaussian, mean, half-width or standard deviation).
CONSTANT_STARTS = {
    1: (False, 1.0, 0.0),
    2: (False, 0.5, 0.5),
    3: (False, 1.0, 0.5),
    4: (True, 0.0, 1.0),
    5: (True, 1.0, 1.0),
    6: (True, 1.0, 0.5),
    7: (True, 0.0, 1 / 3),
}


class Hyperparameters(NamedTuple):
    """A named tuple, so that kernels can take it whole."""

    # The paper's Table S1.
    min_length: int = 4
    max_length: int = 35
    max_constants: int = 10
    length_discount: float = 0.99
    rounds: int = 50
    exploration: float = math.sqrt(2)
    min_visits: int = 3
    learning_rate: float = 1e-3
    generations: int = 30
    population: int = 500
    survivors: int = 20
    mate_rate: float = 0.5
    mutate_rate: float = 0.5
    symmetry_error: float = 1e-5
    selection_ratio: float = 0.1
    term_share: float = 0.1
    max_winners: int = 5
    # What the paper leaves open.
    simulations: int = 100
    tournament: int = 10
    constant_start: int = 3
    fit_iterations: int = 10
    exact_error: float = 1e-10
    max_rows: int = 500
