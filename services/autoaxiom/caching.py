"""Caches that are bounded by memory. A count of entries is no bound where a user decides their size."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

Arguments = ParamSpec("Arguments")
Owner = TypeVar("Owner")
Value = TypeVar("Value")

# What an entry holds besides its value, which also bounds the number of small ones.
_ENTRY_BYTES = 2**15


class Cache(Generic[Value]):
    """Keeps the values last used, within `budget` bytes. The newest stays whatever its size."""

    def __init__(self, budget: int) -> None:
        self._budget, self._held = budget, 0
        self._kept: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value], weigh: Callable[[Value], int]) -> Value:
        """`compute()`, which must depend on nothing but `key`. `weigh` gives about its bytes."""
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key][0]
        value = compute()
        size = max(weigh(value), _ENTRY_BYTES)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = value, size
                self._held += size
            while self._held > self._budget and len(self._kept) > 1:
                self._held -= self._kept.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._held = 0

    def __len__(self) -> int:
        return len(self._kept)


def cached(
    budget: int, weigh: Callable[[Any], int]
) -> Callable[[Callable[Arguments, Value]], Callable[Arguments, Value]]:
    """Like `lru_cache`, for a function whose first argument decides the bytes that an entry holds."""

    def decorate(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        cache: Cache[Value] = Cache(budget)

        @wraps(function)
        def remembering(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
            first = args[0] if args else next(iter(kwargs.values()))
            key = (args, *kwargs.items())
            return cache.get(key, lambda: function(*args, **kwargs), lambda _: weigh(first))

        return remembering

    return decorate


def while_alive(function: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Keep each value for as long as its argument lives. The value must not refer to the argument."""
    kept: WeakKeyDictionary[Owner, Value] = WeakKeyDictionary()

    @wraps(function)
    def remembering(owner: Owner) -> Value:
        if owner not in kept:
            kept[owner] = function(owner)
        return kept[owner]

    return remembering
