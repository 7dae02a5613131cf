"""Reading a law and its reason out of what a model wrote. It is parsed, never run."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from autoaxiom.errors import InputError
from autoaxiom.evolve.proposers.llm.client import Reply
from autoaxiom.evolve.proposers.llm.manual import OPERATOR_MEANINGS
from autoaxiom.evolve.proposers.llm.messages import readable_text
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr
from autoaxiom.language.jsonform.nodes import node_from_json
from autoaxiom.language.parser import parse_expr, parse_law

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)
_OPENING = re.compile(r'\{\s*"')
_STATEMENT = re.compile(r"\s*(law\s*\{|((state|next)\s+)?\w+(\[\d+\])?\s*(\[[^\]=]*\]\s*)?=(?!=))")
# As in "**Final answer:** u = 1".
_LABEL = re.compile(r"\W{0,9}(final|draft)\b[\w ]{0,20}[:*]+\s*", re.IGNORECASE)
# Where a reply's object may hold the law, the last word first: our own key, the paper's, and their like.
_KEYS = ("final_leaf", "final_law", "final_answer", "final", "law", "formula", "draft_leaf")
_LONGEST_REASON = 600


class Answer(NamedTuple):
    law: Law
    operator: str | None
    reason: str | None


def read_reply(reply: Reply, base: Law, controls: list[str]) -> Answer:
    """The law is `base` with the reply's rules in place of its own. Of several, the last is the answer."""
    if reply.refusal:
        raise InputError(f"the model refused: {reply.refusal}")
    if reply.cut_off:
        # What is left may well parse, and would not be what the model meant.
        raise InputError("the reply was cut off at its token limit")
    text = _THOUGHTS.sub("", reply.text).strip()
    if not text.strip("`"):
        raise InputError("the reply was empty")
    document, rest = _last_object(text)
    statements, prose = _last_statements(rest, controls)
    if document is None or (statements and "final" in rest.lower()):
        formula = [text, *_FENCED.findall(text)][-1].strip().strip("`")
        document = {"law": statements or formula, "reason": statements and prose}
    body, remarks = document, dict[str, Any]()
    while isinstance(body, dict) and (key := next((key for key in _KEYS if body.get(key)), None)):
        body, remarks = body[key], remarks | body
    remarks = remarks or document
    operator, reason = str(remarks.get("operator")), remarks.get("reason")
    return Answer(
        base.updated(_law(body, controls), controls),
        operator if operator in OPERATOR_MEANINGS else None,
        (readable_text(reason, _LONGEST_REASON) or None) if isinstance(reason, str) else None,
    )


def _last_object(text: str) -> tuple[dict[str, Any] | None, str]:
    """The last JSON object, preferring one with a law's key, and the text after it."""
    found: list[tuple[dict[str, Any], str]] = []
    place, fault, decoder = 0, None, json.JSONDecoder(strict=False)
    while opening := _OPENING.search(text, place):
        try:
            document, place = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            place, fault = max(error.pos, opening.end()), str(error)
        except (ValueError, RecursionError) as error:
            place, fault = len(text), str(error)
        else:
            found.append((document, text[place:]))
            fault = None
    if fault:  # a draft before it must not pass for the answer
        raise InputError(f"the JSON is broken: {fault}")
    with_laws = [pair for pair in found if any(key in pair[0] for key in _KEYS)]
    return (with_laws or found)[-1] if found else (None, text)


def _last_statements(text: str, controls: list[str]) -> tuple[str, str]:
    """The last run of statements that sets a control, and the prose around all of them."""
    runs: list[str] = []
    prose, is_open = [], False
    for line in text.splitlines():
        if label := _LABEL.match(line):
            line, is_open = line[label.end() :], False
        line = line if "```" in line and "=" not in line else line.strip().strip("`")
        in_brackets = is_open and sum(map(runs[-1].count, "([{")) > sum(map(runs[-1].count, ")]}"))
        if (
            is_open
            and "```" not in line
            and (in_brackets or not line or line[0] == "#" or _STATEMENT.match(line))
        ):
            runs[-1] += f"\n{line}"
        elif is_open := bool(_STATEMENT.match(line)):
            runs.append(line)
        elif "```" not in line:
            prose.append(line)
    sets_a_control = re.compile(rf"\b({'|'.join(map(re.escape, controls))})(\[\d+\])?\s*=(?!=)")
    laws = [run for run in runs if sets_a_control.search(run)] or runs
    return laws[-1] if laws else "", " ".join(prose)


def _law(body: Any, controls: list[str]) -> Law:
    if isinstance(body, list) and body and all(isinstance(line, str) for line in body):
        body = "\n".join(body)
    if isinstance(body, str) and any(map(_STATEMENT.match, body.splitlines())):
        return parse_law(body, "reply")
    if isinstance(body, dict) and isinstance(body.get("lhs"), str) and "rhs" in body:
        return Law({body["lhs"]: _expr(body["rhs"])})
    named = [name for name in body if name not in ("reason", "operator")] if isinstance(body, dict) else []
    if named and set(named) <= set(controls):
        return Law({name: _expr(body[name]) for name in named})
    if len(controls) > 1:
        raise InputError(f"it must say which control it sets: {', '.join(controls)}")
    return Law(dict.fromkeys(controls, _expr(body)))


def _expr(body: Any) -> Expr:
    return parse_expr(body) if isinstance(body, str) else node_from_json(body, "reply")
