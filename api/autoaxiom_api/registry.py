"""The kinds of experiment.

Each has an entry here, and the module `kinds/NAME.py`, loaded when it is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from autoaxiom_api.text import estimate, number, r_squared


class Entry(NamedTuple):
    """What a list of experiments needs, which must not wait for the science to be imported."""

    step: str  # what its progress counts
    headline: Callable[[Mapping[str, Any]], str]  # its result in a few words


def _simulated(result: Mapping[str, Any]) -> str:
    """A simulation succeeds in reporting that a run broke down."""
    is_broken = result.get("failure") and result["objective"] is None
    return "undefined" if is_broken else estimate(result["objective"])


KINDS = {
    "evolution": Entry("round", lambda result: estimate(result["objective"])),
    "simulation": Entry("simulation", _simulated),
    "recovery": Entry("run", lambda result: f"{result['recovered']} of {result['runs']} recovered"),
    "regression": Entry("leg", lambda result: f"R² {r_squared(result['r2'])}"),
    "identification": Entry(
        "stage", lambda result: f"RMSE {', '.join(number(e, 3) for e in result['rmse'].values())}"
    ),
    "study": Entry("study", lambda result: f"{len(result['rows'])} rows"),
}
