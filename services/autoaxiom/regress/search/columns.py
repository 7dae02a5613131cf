"""Which rows and columns the search looks at."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.sparse import orthonormal, outside

MOST_COLUMNS = 12
_EXTREME_SHARE = 0.25  # of a sample at most, so that it stays typical
_PARTNERS = 3  # of the first columns chosen, whose products with a new one are tried
_SHORTLIST = 100  # columns that stay in the running
_RANK_SPAN = 3.5  # even ranks over this span have a variance near 1


def choose_rows(x: Floats, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """In random order, with each column's extremes among them, where formulas tend to be undefined."""
    order = random.permutation(x.shape[1])
    extremes = np.concatenate([x.argmin(axis=1), x.argmax(axis=1)])[: int(_EXTREME_SHARE * count)]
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
        return np.array(
            [x[index], own, own**2, own**3, *(own * ranks[other] for other in chosen[:_PARTNERS])]
        )

    def gain(index: int) -> float:
        return float(np.sum((targets @ orthonormal(outside(features(index), basis)).T) ** 2))

    for _ in range(MOST_COLUMNS):
        left = sorted(left, key=gain, reverse=True)[:_SHORTLIST]
        basis = orthonormal(np.vstack([basis, features(left[0])]))
        chosen.append(left.pop(0))
    return sorted(chosen)


def _ranks(values: Floats) -> Floats:
    ranks: Floats = np.searchsorted(np.sort(values), values) / len(values) * _RANK_SPAN - _RANK_SPAN / 2
    return ranks
