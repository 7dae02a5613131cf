"""Expressions as JSON. Both spellings are read: with a `node_type`, and without."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from autoaxiom.errors import SourceError
from autoaxiom.language import build
from autoaxiom.language.ir import Expr, rewrite
from autoaxiom.language.jsonform.document import Entry, read_document
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr

# Notes that are ours, and not a node's own keys: that it came from a `when`, and its statement's notes.
GUARDED, STATEMENT = "guarded", "statement"
_VARIADIC = ("+", "*", "and", "or")


def node_from_json(value: Any, file: str) -> Expr:
    """An expression from JSON that is already decoded, such as part of a model's reply."""
    document = read_document(json.dumps({"node": value}), file)
    return read_node(document["node"], document)


def read_node(value: Any, owner: Entry) -> Expr:
    """A node, a bare number, a list of nodes (a vector), or AxiomDSL text."""
    if isinstance(value, str):
        try:
            return rewrite(parse_expr(value), lambda node: replace(node, position=owner.position))
        except SourceError as error:
            owner.fail(f"in {value[:60]!r}: {error.message}", error.hint)
    if isinstance(value, list):
        return build.node("vector", [read_node(item, owner) for item in value], owner.position)
    if not isinstance(value, Entry):
        if type(value) not in (int, float):
            owner.fail("an expression is an object, a number or text", 'such as {"ref": "x"}')
        return build.number(value, owner.position)
    if "ref" in value:
        known, node = ["ref"], Expr("sym", name=read_name(value, "ref"), position=value.position)
    elif "val" in value or "value" in value:
        known, node = ["val", "value"], build.number(value.take(float, "val", "value"), value.position)
    elif "op" in value:
        known, node = (
            ["op", "args"],
            _operator(value, [read_node(arg, value) for arg in value.take(list, "args")]),
        )
    else:
        value.fail("a node has 'op' and 'args', or 'ref', or 'val'")
    notes = value.notes(*known, kept=("type", "unit"))
    return replace(node, notes=notes) if notes else node


def _operator(entry: Entry, args: list[Expr]) -> Expr:
    op = entry.take(str, "op")
    if op == "-" and len(args) == 1:
        return build.negated(args[0], entry.position)
    if op in _VARIADIC and len(args) > 2:
        return build.chain(op, args, entry.position)
    if not op.isidentifier() and (len(args) != 2 or op not in (*OPERATORS, "**", "@")):
        entry.fail(f"'{op}' takes two arguments" if op in OPERATORS else f"unknown operator {op[:40]!r}")
    return build.node(op, args, entry.position)


def read_name(entry: Entry, *keys: str) -> str:
    """A name that AxiomDSL could also write."""
    value = entry.required(*keys)
    name = build.name(
        entry.checked(str, value.get("ref") if isinstance(value, Entry) else value, keys[0]), entry.position
    )
    if not re.fullmatch(r"(?!(and|or|not|else|piecewise)$)[^\W\d]\w*", name):
        entry.fail(f"{name!r} is not a name", "a name is letters, digits and underscores")
    return name


def write_node(expr: Expr) -> dict[str, Any]:
    notes = {key: value for key, value in (expr.notes or {}).items() if key not in (GUARDED, STATEMENT)}
    if expr.op == "const":
        return {"val": expr.value, **notes}
    if expr.op == "sym":
        return {"ref": expr.name, **notes}
    return {"op": expr.op, "args": [write_node(arg) for arg in expr.args], **notes}


def noted(expr: Expr, notes: dict[str, Any]) -> Expr:
    """A statement's notes, such as its provenance, travel on its expression."""
    return replace(expr, notes={**(expr.notes or {}), STATEMENT: notes}) if notes else expr


def statement_notes(expr: Expr) -> dict[str, Any]:
    return dict((expr.notes or {}).get(STATEMENT, {}))
