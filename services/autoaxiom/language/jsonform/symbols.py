"""The `params` and `symbols` modules, and the vocabulary that can describe their names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from autoaxiom.errors import did_you_mean
from autoaxiom.language import build
from autoaxiom.language.domain import Role, Symbol
from autoaxiom.language.jsonform.document import Entry
from autoaxiom.language.jsonform.nodes import read_name, read_node
from autoaxiom.language.statements import Declaration, Rule, Statement

_ROLES: tuple[Role, ...] = ("param", "state", "hidden", "aux", "control")
_TYPES = ("real", "real[]", "int", "int[]")
_VALUE = ("init", "default", "value")
_KEYS = ("name", "role", "type", "unit", "bounds", "range", "length", "desc", "rhs", "series", *_VALUE)


def read_symbols(document: Entry, vocabulary: Entry | None = None) -> Iterator[Statement]:
    """The vocabulary fills in what a declaration leaves out, and declares the names that have none."""
    described = {
        read_name(entry, "name"): entry for entry in (vocabulary.entries("symbols") if vocabulary else ())
    }
    for module, role in (("params", "param"), ("symbols", None)):
        for entry in document.entries(module):
            known: dict[str, Any] = described.pop(read_name(entry, "name"), {})
            yield from _declaration(
                Entry({**known, **({"role": role} if role else {}), **entry}, entry.position)
            )
    for entry in described.values():
        # A vocabulary's roles are descriptive. With no value to start from, a symbol is a sensor.
        role = entry.get("role")
        usable = role == "control" or (role in _ROLES and entry.first(*_VALUE) is not None)
        yield from _declaration(Entry({**entry, "role": role if usable else "aux"}, entry.position))


def _declaration(entry: Entry) -> Iterator[Statement]:
    name, role, kind = (
        read_name(entry, "name"),
        entry.take(str, "role"),
        entry.optional(str, "type") or "real",
    )
    if role not in _ROLES:
        entry.fail(
            f"unknown role {role[:40]!r}", did_you_mean(role, _ROLES) or f"the roles are {', '.join(_ROLES)}"
        )
    if kind not in _TYPES:
        entry.fail(f"unknown type {kind[:40]!r}", f"the types are {', '.join(_TYPES)}")
    length = entry.take(float, "length") if kind.endswith("[]") else entry.optional(float, "length")
    value = entry.first(*_VALUE)
    symbol = Symbol(
        name,
        role,
        None if value is None else read_node(value, entry),
        _bounds(entry),
        " ".join((entry.optional(str, "unit") or "").split()) or None,
        entry.optional(str, "desc") or "",
        None if length is None else build.length(length, entry.position),
        # Only a control is rounded. For any other symbol, the type is a description.
        integer=kind.startswith("int") and role == "control",
        position=entry.position,
        notes=entry.notes(*_KEYS) | ({"type": kind} if kind.startswith("int") and role != "control" else {}),
    )
    series = entry.optional(Entry, "series")
    if series is not None and role != "aux":
        entry.fail("a series supplies an aux symbol", 'set "role": "aux"')
    source = None if series is None else (series.take(str, "file"), series.take(str, "column"))
    yield Declaration(symbol, entry.position, source)
    if entry.get("rhs") is not None:
        yield Rule("rule", name, read_node(entry["rhs"], entry), entry.position)


def _bounds(entry: Entry) -> tuple[float, float] | None:
    ends: list[Any] | None = entry.optional(list, "bounds", "range")
    if ends is None:
        return None
    if len(ends) != 2:
        entry.fail("'bounds' must be two numbers", "such as [0, 1]")
    low, high = (entry.checked(float, end, "bounds[...]") for end in ends)
    return build.bounds(low, high, entry.position)
