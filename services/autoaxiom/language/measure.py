"""The unit of an expression.

None means free: the expression takes whatever unit its place needs. Numbers are free, and so is a
product with a free factor, because that factor can supply any unit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Symbol
from autoaxiom.language.faults import Fault
from autoaxiom.language.forms import FORMS
from autoaxiom.language.ir import Expr, Path
from autoaxiom.language.operators import OPERATORS, UnitRule, constant_value
from autoaxiom.language.printer import show
from autoaxiom.language.units import Unit, difference, parse_unit

Units = Sequence[Unit | None]
Rule = Callable[[Expr, Units], Unit | None]


class _Mismatch(Exception):
    """Two units that had to agree."""


def _same(_: Expr, units: Units) -> Unit | None:
    known = [unit for unit in units if unit]
    for unit in known[1:]:
        if difference(known[0], unit):
            raise _Mismatch(known[0], unit)
    return known[0] if known else None


def _agreeing(node: Expr, units: Units) -> None:
    _same(node, units)


def _first(_: Expr, units: Units) -> Unit | None:
    return units[0]


def _free(_: Expr, __: Units) -> None:
    return None


def _times(power: float) -> Rule:
    def product(_: Expr, units: Units) -> Unit | None:
        return units[0] * units[1] ** power if units[1:] and units[0] and units[1] else None

    return product


def _power(node: Expr, units: Units) -> Unit | None:
    exponent = 0.5 if node.op == "sqrt" else constant_value(node.args[1])
    return None if units[0] is None or math.isnan(exponent) else units[0] ** exponent


def _interpolated(node: Expr, units: Units) -> Unit | None:
    _same(node, units[:2])
    return units[2]


_BY_NAME: dict[UnitRule, Rule] = {
    "shared": _same,
    "compared": _agreeing,
    "first": _first,
    "free": _free,
    "product": _times(1),
    "quotient": _times(-1),
    "power": _power,
}
RULES: dict[str, Rule] = {
    **{name: _BY_NAME[form.unit] for name, form in FORMS.items()},
    **{name: _BY_NAME[operator.unit] for name, operator in OPERATORS.items()},
    **dict.fromkeys(("const", *DISTRIBUTIONS), _free),
    **dict.fromkeys(("normal", "uniform"), _same),
    "laplacian": _times(-2),
    "interp": _interpolated,
}


def declared_units(domain: Domain, extra: Iterable[Symbol] = ()) -> dict[str, Unit]:
    units = {
        symbol.name: parse_unit(symbol.unit) for symbol in (*domain.symbols.values(), *extra) if symbol.unit
    }
    if domain.horizon and domain.horizon.unit:
        units["t"] = units["dt"] = parse_unit(domain.horizon.unit)
    return units


def unit_faults(expr: Expr, units: Mapping[str, Unit], owner: str = "") -> list[Fault]:
    """The faults of a well-typed expression, which is assigned to `owner` if that has a unit."""
    faults: list[Fault] = []
    unit = _infer(expr, (), units, owner, faults) if units else None
    if unit and owner in units and (kind := difference(units[owner], unit)):
        message = f"'{owner}' is in the unit [{units[owner]}], but is given a value in [{unit}]"
        faults.append(Fault("unit", message, _hint(kind), owner, (), expr.position))
    return faults


def _infer(node: Expr, path: Path, units: Mapping[str, Unit], owner: str, faults: list[Fault]) -> Unit | None:
    if node.op == "sym":
        return units.get(node.name)
    found = [_infer(arg, (*path, index), units, owner, faults) for index, arg in enumerate(node.args)]
    try:
        return RULES[node.op](node, found)
    except _Mismatch as mismatch:
        a, b = mismatch.args
        message = f"'{show(node)[:200]}' mixes the units [{a}] and [{b}]"
        faults.append(Fault("unit", message, _hint(difference(a, b)), owner, path, node.position))
        return None


def _hint(kind: str) -> str:
    return f"their {kind} differ, and nothing is converted: multiply by a number or a param that converts"
