"""Keeping what depends only on the seeds, within one budget of memory for the whole process."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from autoaxiom.runtime.machine import Floats

BUDGET = 40 * 2**20  # bytes
_ENTRIES = 1024

_kept: OrderedDict[Hashable, Floats] = OrderedDict()
_lock = threading.Lock()


def remembered(key: Hashable, compute: Callable[[], Floats]) -> Floats:
    """`compute()`, which must depend on nothing but `key`. Callers share the array, and only read it."""
    with _lock:
        if key in _kept:
            _kept.move_to_end(key)
            return _kept[key]
    values = compute()
    with _lock:
        _kept[key] = values
        held = sum(array.nbytes for array in _kept.values())
        while held > BUDGET or len(_kept) > _ENTRIES:
            held -= _kept.popitem(last=False)[1].nbytes
    return values


def forget() -> None:
    with _lock:
        _kept.clear()
