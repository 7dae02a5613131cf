"""Three sets of seeds: search on one, choose among finalists on the second, report on the third."""

from __future__ import annotations

from autoaxiom.errors import InputError

MAX_SEEDS = 1_000_000
FIRST_SEED = {"search": 42, "choice": 10_000_000, "test": 20_000_000}


def seed_set(name: str, count: int) -> range:
    """The first `count` seeds of a set. The sets never overlap."""
    if name not in FIRST_SEED:
        raise InputError(f"there is no seed set '{name}': choose from {', '.join(FIRST_SEED)}")
    if not 1 <= count <= MAX_SEEDS:
        raise InputError(f"the number of seeds must be from 1 to {MAX_SEEDS:,}, not {count}")
    return range(FIRST_SEED[name], FIRST_SEED[name] + count)


def set_of(seed: int) -> str:
    return next((name for name in ("test", "choice") if seed >= FIRST_SEED[name]), "search")
