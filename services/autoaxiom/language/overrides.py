"""Changing a domain's params, as `--set` does."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import const
from autoaxiom.language.statements import NOWHERE
from autoaxiom.language.validate import validate


def with_params(domain: Domain, values: Mapping[str, float]) -> Domain:
    """A range grows to hold the new value, so that a proof still covers the plant that is simulated."""
    if not values:
        return domain
    params = [symbol.name for symbol in domain.with_role("param")]
    symbols = dict(domain.symbols)
    for name, value in values.items():
        if name not in params:
            hint = did_you_mean(name, params) or f"its params are {', '.join(params) or 'none'}"
            raise InputError(f"{domain.name} has no param '{name}'; {hint}")
        if not math.isfinite(value):
            raise InputError(f"the param '{name}' must be a finite number, not {value}")
        bounds = symbols[name].bounds
        wider = bounds and (min(bounds[0], float(value)), max(bounds[1], float(value)))
        symbols[name] = replace(symbols[name], value=const(value), bounds=wider)
    changed = replace(domain, symbols=symbols)
    validate(changed, NOWHERE)
    return changed
