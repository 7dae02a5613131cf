"""AutoAxiom: short formulas that control a system or explain data.

The names in `__all__` are the public API, and keep working from release to release. Every module
below this one is internal.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autoaxiom.errors import AutoAxiomError, InputError

if TYPE_CHECKING:
    from autoaxiom.evolve.proposers.search import Search
    from autoaxiom.evolve.study import Study
    from autoaxiom.identification.api import identify
    from autoaxiom.regress.estimator import SymbolicRegressor
    from autoaxiom.simulate.loop import Loop
    from autoaxiom.simulate.plant import Plant
    from autoaxiom.simulate.streams import generator
    from autoaxiom.system import System, load, parse

__all__ = [
    "AutoAxiomError",
    "InputError",
    "Loop",
    "Plant",
    "Search",
    "Study",
    "SymbolicRegressor",
    "System",
    "generator",
    "identify",
    "load",
    "parse",
]

# Imported on first use: they bring in Numba and scikit-learn.
_HOMES = {
    "Loop": "simulate.loop",
    "Plant": "simulate.plant",
    "Search": "evolve.proposers.search",
    "Study": "evolve.study",
    "SymbolicRegressor": "regress.estimator",
    "System": "system",
    "generator": "simulate.streams",
    "identify": "identification.api",
    "load": "system",
    "parse": "system",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'autoaxiom' has no attribute {name!r}")
    return getattr(import_module(f"autoaxiom.{_HOMES[name]}"), name)
