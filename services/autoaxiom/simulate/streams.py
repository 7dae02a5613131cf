"""Random numbers as pure functions of a seed, a name and an index.

Nothing is consumed, so a draw does not depend on the law, the lane or what was drawn before.
The samplers work inside kernels and from Python.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from autoaxiom.runtime.jit import kernel

# Signed, because Python hands a kernel's unsigned result back to the next kernel as a signed one.
Keys = NDArray[np.int64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
# Past this a double no longer holds every count, and rounding spoils the rejection test.
MAX_POISSON_RATE = 1e12


def name_key(name: str) -> int:
    """62 bits that stand for a name, the same in every process."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little") >> 2


def keys(seeds: Iterable[int], name: str) -> Keys:
    """For each seed, the key of its stream called `name`."""
    return _keys(np.fromiter(seeds, dtype=np.int64), name_key(name))


def generator(seed: int, name: str) -> np.random.Generator:
    """A NumPy generator for a plant in Python. Give each source of chance a name of its own."""
    return np.random.default_rng([seed, name_key(name)])


@kernel
def bits(key: int, index: int) -> int:
    """Output number `index` of SplitMix64 started at `key`. It can serve as a key in turn."""
    z = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def _keys(seeds: Keys, name: int) -> Keys:
    result = seeds.copy()
    for i in range(len(seeds)):
        result[i] = bits(name, seeds[i])
    return result


@kernel
def uniform(key: int, index: int) -> float:
    """Strictly between 0 and 1."""
    return ((bits(key, index) & (2**52 - 1)) + 0.5) * 2.0**-52


@kernel
def exponential(key: int, index: int) -> float:
    """With mean 1."""
    return -math.log(uniform(key, index))


@kernel
def normal(key: int, index: int) -> float:
    """With mean 0 and deviation 1, by Box and Muller's transform."""
    return math.sqrt(2 * exponential(key, 2 * index)) * math.cos(2 * math.pi * uniform(key, 2 * index + 1))


@kernel
def poisson(key: int, index: int, rate: float) -> float:
    """A count with mean `rate`, or NaN for a rate that is negative or too large."""
    if not 0 <= rate <= MAX_POISSON_RATE:
        return math.nan
    if rate >= 10:
        return _large_poisson(bits(key, index), rate)
    left, mass, count = uniform(key, index), math.exp(-rate), 0.0
    while left > mass > 0:
        left -= mass
        count += 1
        mass *= rate / count
    return count


@kernel
def _large_poisson(key: int, rate: float) -> float:
    """Hörmann's transformed rejection with squeeze (PTRS), whose cost does not grow with the rate."""
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = -0.059 + 0.02483 * b
    attempt = 0
    while True:
        u, v = uniform(key, attempt) - 0.5, uniform(key, attempt + 1)
        attempt += 2
        edge = 0.5 - abs(u)
        count: float = np.floor((2 * a / edge + b) * u + rate + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count < 0 or (edge < 0.013 and v > edge):
            continue
        hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
        if math.log(hat) <= count * math.log(rate) - rate - math.lgamma(count + 1):
            return count
