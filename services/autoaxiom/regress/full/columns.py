"""Which rows and columns the search looks at."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from autoaxiom.regress.full.library import cheapest_exponents
from autoaxiom.regress.full.sparse import orthonormal, outside
from autoaxiom.regress.problem import Dimension, Floats

MOST_COLUMNS = 12


def choose_rows(x: Floats, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """In random order, with each column's extremes among them, where formulas tend to be undefined."""
    order = random.permutation(x.shape[1])
    extremes = np.concatenate([x.argmin(axis=1), x.argmax(axis=1)])[: count // 4]
    chosen = list(dict.fromkeys([*extremes.tolist(), *order[:count].tolist()]))[:count]
    return random.permutation(np.array(chosen, dtype=np.int64))


def choose_columns(x: Floats, y: Floats) -> list[int]:
    """Those that vary and are not copies. Of too many, those that explain the target's ranks best."""
    different = {
        values.tobytes(): index for index, values in reversed(list(enumerate(x))) if np.ptp(values) > 0
    }
    left = sorted(different.values())
    if len(left) <= MOST_COLUMNS:
        return left
    ranks = {index: _ranks(x[index]) for index in left}
    targets = np.array([_ranks(y), (y - y.mean()) / (y.std() or 1.0)])
    chosen: list[int] = []
    basis = orthonormal(np.ones((1, len(y))))

    def features(index: int) -> Floats:
        own = ranks[index]
        return np.array([x[index], own, own**2, own**3, *(own * ranks[other] for other in chosen[:3])])

    def gain(index: int) -> float:
        return float(np.sum((targets @ orthonormal(outside(features(index), basis)).T) ** 2))

    for _ in range(MOST_COLUMNS):
        left = sorted(left, key=gain, reverse=True)[:100]
        basis = orthonormal(np.vstack([basis, features(left[0])]))
        chosen.append(left.pop(0))
    return sorted(chosen)


def _ranks(values: Floats) -> Floats:
    ranks: Floats = np.searchsorted(np.sort(values), values) / len(values) * 3.5 - 1.75
    return ranks


def dimensionless_groups(
    dimensions: Sequence[Dimension | None], target: Dimension | None
) -> tuple[Floats, Floats] | None:
    """Exponents of a monomial with the target's dimension, and of a basis of dimensionless ones.

    A column of unknown dimension is a group by itself. None if the dimensions allow no reduction.
    """
    bases = sorted({base for dimension in (*dimensions, target) for base in dimension or ()})
    matrix = np.array([[(d or {}).get(base, 0.0) for base in bases] for d in (*dimensions, target)])
    if not matrix[:-1].any():
        return None
    exponents = cheapest_exponents(len(dimensions), 50_000)
    results = exponents @ matrix[:-1]
    matching = np.flatnonzero(np.abs(results - matrix[-1]).max(axis=1) < 1e-9)
    if not len(matching):
        return None
    groups = exponents[:0]
    for group in exponents[np.abs(results).max(axis=1) < 1e-9][1:2000]:
        if np.linalg.norm(outside(group, orthonormal(groups))) > 1e-6:
            groups = np.vstack([groups, group])
    return exponents[matching[0]], groups
