"""A plant in a Python file."""

from __future__ import annotations

import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.simulate.plant import Plant
from autoaxiom.simulate.worldwise import as_plant

_MODULE = "autoaxiom_plant"


def open_plant(file: str, domain: Domain, _scratch: Path) -> Plant:
    """It may import the files beside it."""
    if not Path(file).is_file():
        raise InputError(
            f"the plant's file {file} does not exist (its path is relative to the domain's file)"
        )
    sys.path.insert(0, str(Path(file).parent))
    # A cached copy is matched to its source only to the second, which misses a quick edit.
    sys.dont_write_bytecode = True
    loader = SourceFileLoader(_MODULE, file)
    spec = spec_from_loader(_MODULE, loader)
    assert spec is not None
    module = sys.modules[_MODULE] = module_from_spec(spec)
    loader.exec_module(module)
    return as_plant(module, domain)
