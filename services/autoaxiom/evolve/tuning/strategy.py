"""CMA-ES, with the rates of Hansen's tutorial (arXiv 1604.00772).

A generation is drawn and learnt from as one array. A search makes thousands of small generations, where a
general library's checks on each point cost more than simulating it.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from autoaxiom.runtime.machine import Floats

# A search has ended when its steps are this short or this long, or its axes differ by this factor.
_SHORTEST_STEP, _LONGEST_STEP, _GREATEST_ELONGATION = 1e-12, 1e4, 1e7
_TINY = 1e-30


class _Rates:
    """What follows from the number of dimensions and the population. The worse half has negative weights."""

    def __init__(self, n: int, population: int) -> None:
        raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
        self.parents = population // 2
        good, bad = raw[: self.parents], raw[self.parents :]
        self.mass = mass = float(good.sum() ** 2 / (good**2).sum())
        self.rank_one = 2 / ((n + 1.3) ** 2 + mass)
        self.rank_many = min(1 - self.rank_one, 2 * (mass - 2 + 1 / mass) / ((n + 2) ** 2 + mass))
        discouragement = min(
            1 + self.rank_one / self.rank_many,
            1 + 2 * float(bad.sum() ** 2 / (bad**2).sum()) / (mass + 2),
            (1 - self.rank_one - self.rank_many) / (n * self.rank_many),
        )
        self.weights = np.concatenate([good / good.sum(), discouragement * bad / -bad.sum()])
        self.retention = 1 - self.rank_one - self.rank_many * float(self.weights.sum())
        self.step_path = (mass + 2) / (n + mass + 5)
        self.damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (n + 1)) - 1) + self.step_path
        self.shape_path = (4 + mass / n) / (n + 4 + 2 * mass / n)
        self.usual_length = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))


_rates = cache(_Rates)


class Strategy:
    """It starts at the origin, with steps of 1 in each direction."""

    def __init__(self, dimensions: int, population: int, seed: int) -> None:
        self.mean = np.zeros(dimensions)
        self._rates, self._rng = _rates(dimensions, population), np.random.default_rng(seed)
        self._step, self._generation = 1.0, 0
        self._covariance, self._axes, self._lengths = (
            np.eye(dimensions),
            np.eye(dimensions),
            np.ones(dimensions),
        )
        self._step_path, self._shape_path = np.zeros(dimensions), np.zeros(dimensions)
        self._draws = self._moves = np.empty((population, dimensions))

    def ask(self) -> Floats:
        """A new generation, with a point in each row."""
        self._draws = self._rng.standard_normal(self._draws.shape)
        self._moves = (self._draws * self._lengths) @ self._axes.T
        return self.mean + self._step * self._moves

    def tell(self, order: list[int]) -> None:
        """Learn from the rows of the last generation, the best first."""
        rates, n = self._rates, len(self.mean)
        draws, moves, best = self._draws[order], self._moves[order], slice(rates.parents)
        move = rates.weights[best] @ moves[best]
        self.mean = self.mean + self._step * move
        self._generation += 1

        whitened = self._axes @ (rates.weights[best] @ draws[best])
        self._step_path = _followed(self._step_path, whitened, rates.step_path, rates.mass)
        length = math.sqrt(self._step_path @ self._step_path) / rates.usual_length
        self._step *= math.exp(rates.step_path / rates.damping * (length - 1))

        # While the step is still growing fast, a long path says nothing of the shape.
        settled = math.sqrt(1 - (1 - rates.step_path) ** (2 * self._generation))
        is_steady = length / settled < 1.4 + 2 / (n + 1)
        path = self._shape_path = _followed(self._shape_path, move * is_steady, rates.shape_path, rates.mass)
        withheld = 0 if is_steady else rates.rank_one * rates.shape_path * (2 - rates.shape_path)
        weights = rates.rank_many * rates.weights
        weights[rates.parents :] *= n / (np.square(draws[rates.parents :]).sum(axis=1) + _TINY)
        self._covariance = (
            (rates.retention + withheld) * self._covariance
            + rates.rank_one * path * path[:, None]
            + (moves.T * weights) @ moves
        )
        variances, self._axes = np.linalg.eigh(self._covariance)
        self._lengths = np.sqrt(np.maximum(variances, _TINY))

    @property
    def has_ended(self) -> bool:
        shortest, longest = self._lengths[0], self._lengths[-1]
        is_moving = _SHORTEST_STEP < self._step * longest < _LONGEST_STEP
        return bool(not is_moving or longest > _GREATEST_ELONGATION * shortest)


def _followed(path: Floats, move: Floats, rate: float, mass: float) -> Floats:
    """A fading sum of moves, scaled so that under random selection it is as long as one draw."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mass) * move
