"""RDKit's SA score, with its table of 700,000 fragments held in 8 MB instead of 90."""

from __future__ import annotations

import gzip
import pickle
from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rdkit.Contrib.SA_Score import sascorer


class _Table:
    """The one method that the scorer asks of its dictionary."""

    def __init__(self, rows: list[list[Any]]) -> None:
        """Each row is a score, then the fragments that have it."""
        fragments = np.concatenate([np.array(row[1:], dtype=np.uint32) for row in rows])
        scores = np.repeat([float(row[0]) for row in rows], [len(row) - 1 for row in rows])
        order = np.argsort(fragments)
        self._fragments, self._scores = fragments[order].data, scores[order].data

    def get(self, fragment: int, default: float) -> float:
        place = bisect_left(self._fragments, fragment)
        known = place < len(self._fragments) and self._fragments[place] == fragment
        return self._scores[place] if known else default


@cache
def _table() -> _Table:
    with gzip.open(Path(sascorer.__file__).with_name("fpscores.pkl.gz")) as file:
        return _Table(pickle.load(file))


def sa_score(structure: Any) -> float:
    """Ertl and Schuffenhauer's score, from 1 (easy to make) to 10."""
    sascorer._fscores = _table()
    return float(sascorer.calculateScore(structure))
