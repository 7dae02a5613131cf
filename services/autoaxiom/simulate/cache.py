"""Keeping what depends only on the seeds, within one budget of memory for the whole process."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from autoaxiom.caching import Cache
from autoaxiom.runtime.machine import Floats

BUDGET = 40 * 2**20  # bytes

_kept: Cache[Floats] = Cache(BUDGET)


def remembered(key: Hashable, compute: Callable[[], Floats]) -> Floats:
    """`compute()`, which must depend on nothing but `key`. Callers share the array, and only read it."""
    return _kept.get(key, compute, lambda values: values.nbytes)


def forget() -> None:
    _kept.clear()
