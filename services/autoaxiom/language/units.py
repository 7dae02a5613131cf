"""Units as written, and what Pint says they mean. Nothing is ever converted."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from autoaxiom.errors import InputError, SourceError, did_you_mean
from autoaxiom.language.ir import Expr
from autoaxiom.language.operators import constant_value
from autoaxiom.language.parser import parse_expr

if TYPE_CHECKING:
    from pint import UnitRegistry

# Things that people count or pay, which physics has no unit for. Each is a dimension of its own.
COUNTED = (
    "request=req", "job", "task", "replica", "server", "instance", "pod", "core", "customer", "patient",
    "person=people", "user", "item", "packet", "message=msg", "event", "token", "order", "step=tick",
    "USD=dollar", "EUR=euro", "GBP",
)  # fmt: skip
_SPELLINGS = {
    "%": " percent",
    "$": " USD",
    "€": " EUR",
    "°C": " degC",
    "°F": " degF",
    "°": " degree",
    "·": "*",
}
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_MAX_EXPONENT = 100


@dataclass(frozen=True)
class Unit:
    """A product of powers of named units. With none, it is the dimensionless `1`."""

    powers: tuple[tuple[str, float], ...] = ()

    def __mul__(self, other: Unit) -> Unit:
        powers = dict(self.powers)
        for name, power in other.powers:
            powers[name] = powers.get(name, 0) + power
        return Unit(tuple(sorted((name, power) for name, power in powers.items() if abs(power) > 1e-9)))

    def __pow__(self, exponent: float) -> Unit:
        return Unit(tuple((name, power * exponent) for name, power in self.powers if exponent))

    def __str__(self) -> str:
        def side(sign: int) -> list[str]:
            return [
                name + f"^{abs(power):g}" * (abs(power) != 1)
                for name, power in self.powers
                if power * sign > 0
            ]

        return "/".join(["*".join(side(1)) or "1", *side(-1)])


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """The text goes through our own parser, and Pint sees single names only."""
    spelt = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda match: "^" + match[0].translate(_SUPERSCRIPTS), text)
    for sign, word in _SPELLINGS.items():
        spelt = spelt.replace(sign, word)
    spelt = re.sub(r"(?<=[\w)])\s+(?=[\w(])", "*", spelt.strip())
    try:
        unit = _unit(parse_expr("1" if spelt == "-" else spelt))
    except SourceError:
        unit = None
    if unit is None:
        raise InputError(
            f"cannot read the unit [{text[:60]}]; write one such as m/s^2, or 1 for a pure number"
        )
    return unit


def _unit(expr: Expr) -> Unit | None:
    if expr.op == "sym":
        _meaning(expr.name)
        return Unit(((expr.name, 1),))
    if expr.op not in ("*", "/", "^") or len(expr.args) != 2:
        return Unit() if expr.op == "const" and expr.value == 1 else None
    left = _unit(expr.args[0])
    if expr.op == "^":
        exponent = constant_value(expr.args[1])
        return left**exponent if left and abs(exponent) <= _MAX_EXPONENT else None
    right = _unit(expr.args[1])
    return left * right ** (1 if expr.op == "*" else -1) if left and right else None


@cache
def _registry() -> UnitRegistry[Any]:
    from pint import UnitRegistry

    registry: UnitRegistry[Any] = UnitRegistry(on_redefinition="ignore")
    for entry in COUNTED:
        name, *aliases = entry.split("=")
        registry.define(" = ".join([name, f"[{name}]", "_", *aliases]))
    return registry


@lru_cache(maxsize=1024)
def _meaning(name: str) -> tuple[Mapping[str, float], Mapping[str, float]]:
    """A named unit's dimensions, and all else that must agree: its scale's logarithm and its zero."""
    from pint.errors import PintError

    registry = _registry()
    try:
        full = registry.get_name(name)
        unit = registry.Unit(full)
        zero, one = (registry.Quantity(value, unit).to_base_units().magnitude for value in (0.0, 1.0))
    except (PintError, ValueError) as error:
        hint = did_you_mean(name, list(registry)) or "leave the unit out if it is not a physical one"
        raise InputError(f"unknown unit '{name}'; {hint}") from error
    scale = {"scale": math.log(abs(one - zero))}
    # Celsius and kelvin have the same step but not the same zero, so they must not be mixed.
    if zero or full.startswith("delta_"):
        scale[full.removeprefix("delta_")] = 1
    return {key: float(power) for key, power in unit.dimensionality.items()}, scale  # type: ignore[arg-type]


def _total(unit: Unit, part: int) -> dict[str, float]:
    total: dict[str, float] = defaultdict(float)
    for name, power in unit.powers:
        for key, amount in _meaning(name)[part].items():
            total[key] += power * amount
    return {key: amount for key, amount in total.items() if abs(amount) > 1e-9}


def dimensions(unit_text: str) -> Mapping[str, float]:
    """The exponents of the base dimensions: {"[length]": 1, "[time]": -1} for "km/h". Raises InputError."""
    return _total(parse_unit(unit_text), 0)


@lru_cache(maxsize=4096)
def difference(a: Unit, b: Unit) -> str:
    """In what two units differ: "dimensions", "scales", or "" if they can be added."""
    ratio = a * b**-1
    return "dimensions" if _total(ratio, 0) else "scales" if _total(ratio, 1) else ""
