"""JSON objects that know where they were written, and complain in the user's terms."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NoReturn, TypeVar

from autoaxiom.errors import did_you_mean
from autoaxiom.language.ir import Position
from autoaxiom.language.limits import MAX_DEPTH, MAX_TOKENS
from autoaxiom.language.parser import clean
from autoaxiom.language.statements import refuse

T = TypeVar("T")

# Keys that any object may carry. They are kept, and mean nothing to the model.
NOTE_KEYS = ("meta", "metadata", "provenance", "node_type", "id", "comment", "desc", "description", "version")
_KINDS = {str: "text", float: "a number", list: "a list", bool: "true or false"}
# An operator takes two levels: its object and its list of arguments.
_MAX_NESTING = 2 * MAX_DEPTH + 10


class Entry(dict[str, Any]):
    """A JSON object."""

    def __init__(self, items: Any, position: Position) -> None:
        super().__init__(items)
        self.position = position

    def fail(self, message: str, hint: str = "") -> NoReturn:
        refuse(message, self.position, hint)

    def notes(self, *known: str, kept: tuple[str, ...] = ()) -> dict[str, Any]:
        """What is beyond the `known` keys. A stray key is refused: it may be a misspelt red line."""
        for key in self:
            if key not in (*known, *kept, *NOTE_KEYS):
                self.fail(f"unknown key {key[:40]!r}", did_you_mean(key, known) or "put notes under 'meta'")
        return {key: plain(value) for key, value in self.items() if key not in known}

    def first(self, *keys: str) -> Any:
        """The value of the one of these spellings that is used, or None."""
        used = [key for key in keys if self.get(key) is not None]
        if len(used) > 1:
            self.fail(f"'{used[0]}' and '{used[1]}' mean the same", "keep one")
        return self[used[0]] if used else None

    def required(self, *keys: str) -> Any:
        if (value := self.first(*keys)) is None:
            self.fail(f"this object has no '{keys[0]}'")
        return value

    def optional(self, kind: type[T], *keys: str) -> T | None:
        value = self.first(*keys)
        return None if value is None else self.checked(kind, value, keys[0])

    def take(self, kind: type[T], *keys: str) -> T:
        return self.checked(kind, self.required(*keys), keys[0])

    def checked(self, kind: type[T], value: Any, key: str) -> T:
        if kind is float and type(value) is int:
            value = float(value)
        if not isinstance(value, kind):
            self.fail(f"'{key}' must be {_KINDS.get(kind, 'an object')}")
        return value

    def entries(self, key: str, name_key: str = "name") -> Iterator[Entry]:
        """A module's objects. It is a list of them, or an object that maps names to them."""
        module = self.get(key)
        if isinstance(module, Entry):
            for name, value in module.items():
                entry = module.checked(Entry, value, name)
                yield Entry({name_key: name, **entry}, entry.position)
        elif module is not None:
            yield from (self.checked(Entry, item, f"{key}[...]") for item in self.checked(list, module, key))


def plain(value: Any) -> Any:
    """Without positions, so that it pickles and compares as ordinary JSON."""
    return json.loads(json.dumps(value))


def read_document(text: str, file: str) -> Entry:
    text = clean(text, file)
    start, places = Position(file, 1, 1), _places(text, file)

    def entry(pairs: list[tuple[str, Any]]) -> Entry:
        found = Entry(pairs, next(places))
        if len(found) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            found.fail(f"the key {next(a for a, b in pairwise(keys) if a == b)[:40]!r} is given twice")
        for value in found.values():
            if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
                found.fail("this object holds an escape that is not a character")
        return found

    def number(digits: str) -> float:
        if not math.isfinite(value := float(digits)):
            refuse(f"{digits[:40]} is not a finite number", start)
        return int(value) if digits.lstrip("-").isdigit() and abs(value) < 2**53 else value

    try:
        document = json.loads(
            text, object_pairs_hook=entry, parse_float=number, parse_int=number, parse_constant=number
        )
    except json.JSONDecodeError as error:
        refuse(f"this is not valid JSON: {error.msg.lower()}", Position(file, error.lineno, error.colno))
    if not isinstance(document, Entry):
        refuse("this must be a JSON object", start)
    return document


def _places(text: str, file: str) -> Iterator[Position]:
    """Where each object opens, in the order in which they close: the decoder builds them in that order."""
    opened: list[Position] = []
    places: list[Position] = []
    line, line_start = 1, 0
    for match in re.finditer(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}\n]', text):
        if match[0] == "\n":
            line, line_start = line + 1, match.end()
        elif match[0] in "[{":
            opened.append(Position(file, line, match.start() - line_start + 1))
            if len(opened) > _MAX_NESTING or len(places) > MAX_TOKENS:
                refuse(
                    f"this is nested more than {MAX_DEPTH} deep, or has over {MAX_TOKENS:,} objects",
                    opened[-1],
                )
        elif match[0] in "]}" and opened:
            place = opened.pop()
            places += [place] * (match[0] == "}")
    return iter(places)
