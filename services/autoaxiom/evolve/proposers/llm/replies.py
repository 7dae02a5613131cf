"""Reading a law out of what a model wrote. It is parsed, never run."""

from __future__ import annotations

import json
import re
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.evolve.proposers.llm.client import Reply
from autoaxiom.evolve.proposers.search.mutations import PAPER_OPERATORS
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr
from autoaxiom.language.jsonform.nodes import node_from_json
from autoaxiom.language.parser import parse_expr, parse_law

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_FENCED = re.compile(r"```[^\n]*\n(.*?)```", re.DOTALL)
_ASSIGNMENT = re.compile(r"^\s*(law\s*\{\s*)?((state|next)\s+)?\w+(\[\d+\])?\s*=(?!=)", re.MULTILINE)
# Where a reply's object may hold the law: our own keys, and the paper's.
_KEYS = ("law", "formula", "draft_leaf", "final_leaf")


def read_reply(reply: Reply, base: Law, controls: list[str]) -> tuple[str | None, Law]:
    """The operator named, and `base` with the reply's rules in place of its own."""
    if reply.refusal:
        raise InputError(f"the model refused: {reply.refusal}")
    if reply.cut_off:
        # What is left may well parse, and would not be what the model meant.
        raise InputError("the reply was cut off at its token limit")
    text = _THOUGHTS.sub("", reply.text)
    text = ([text, *_FENCED.findall(text)])[-1].strip().strip("`")
    if not text:
        raise InputError("the reply was empty")
    document = _json_in(text)
    if document is None:
        return None, base.updated(_law(text, controls), controls)
    operator = str(document.get("operator"))
    body = next((document[key] for key in _KEYS if key in document), document)
    return operator if operator in PAPER_OPERATORS else None, base.updated(_law(body, controls), controls)


def _json_in(text: str) -> dict[str, Any] | None:
    opening = re.search(r'\{\s*"', text)
    if opening is None:
        return None
    try:
        document: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0]
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is broken: {error}") from None
    return document


def _law(body: Any, controls: list[str]) -> Law:
    if isinstance(body, str) and (assignment := _ASSIGNMENT.search(body)):
        return parse_law(body[assignment.start() :], "reply")
    if isinstance(body, dict) and isinstance(body.get("lhs"), str) and "rhs" in body:
        return Law({body["lhs"]: _expr(body["rhs"])})
    if isinstance(body, dict) and body and set(body) <= set(controls):
        return Law({name: _expr(value) for name, value in body.items()})
    if len(controls) > 1:
        raise InputError(f"it must say which control it sets: {', '.join(controls)}")
    return Law(dict.fromkeys(controls, _expr(body)))


def _expr(body: Any) -> Expr:
    return parse_expr(body) if isinstance(body, str) else node_from_json(body, "reply")
