"""The libraries that only some plants need."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from autoaxiom.errors import InputError

_EXTRAS = {"gymnasium": "gym", "fmpy": "fmu"}


def imported(library: str) -> Any:
    if find_spec(library) is None:
        extra = _EXTRAS[library]
        raise InputError(
            f"this needs {library}, from the extra '{extra}': in AutoAxiom's folder, run pip install "
            f'".[{extra}]"'
        )
    return import_module(library)
