"""What the Python and C writers share: safe identifiers, and naming repeated sub-expressions."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from autoaxiom.export.program import Program
from autoaxiom.export.syntax import Form, literal, render
from autoaxiom.language.ir import Expr, distinct
from autoaxiom.language.lower import element_names

_WORTH_A_NAME = 8
# Compilers limit how deep brackets may nest.
_MAX_NESTING = 30


class Identifiers:
    """Gives each name its own ASCII identifier, changed only if it has to be."""

    def __init__(self, reserved: Callable[[str], bool]) -> None:
        self._reserved = reserved
        self._used: set[str] = set()

    def new(self, name: str) -> str:
        spelt = "".join(letter if letter.isascii() else _spelt(letter) for letter in name)
        identifier = spelt if spelt.isidentifier() else re.sub(r"\W+", "_", spelt).strip("_")
        if not identifier[:1].isalpha():
            identifier = f"v{identifier}"
        while self._reserved(identifier) or identifier in self._used:
            identifier += "_"
        self._used.add(identifier)
        return identifier


def _spelt(letter: str) -> str:
    letter = unicodedata.normalize("NFKD", letter)[0]
    if letter.isascii():
        return letter
    script, *_, word = unicodedata.name(letter, "UNNAMED CHARACTER").split() * 2
    return word.lower().replace("lamda", "lambda") if script == "GREEK" else f"u{ord(letter):04x}"


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


class Body:
    """A program's expressions as text. `places` maps each flat name to the code that reads it."""

    def __init__(self, program: Program, forms: Mapping[str, Form], reserved: Callable[[str], bool]) -> None:
        self.identifiers = Identifiers(reserved)
        self.function = self.identifiers.new(program.name)
        self.names = {
            symbol.name: self.identifiers.new(symbol.name) for symbol in (*program.inputs, *program.outputs)
        }
        self.places = {
            flat: place
            for symbol in program.inputs
            for flat, place in zip(
                element_names(symbol.name, symbol.length),
                element_names(self.names[symbol.name], symbol.length),
                strict=True,
            )
        }
        self.limits = {
            flat: symbol.bounds
            for symbol in program.outputs
            for flat in element_names(symbol.name, symbol.length)
        }
        self.parts: dict[Expr, str] = {}
        self._forms = forms
        roots = [*program.rules.values(), *(update for _, update in program.memory.values())]
        self._uses = Counter(arg for node in distinct(*roots) for arg in node.args) + Counter(roots)

    def unnamed_parts(self, expr: Expr) -> Iterator[Expr]:
        """The nodes to name before writing `expr`. The caller adds each to `parts`."""
        for node in distinct(expr):
            repeated = self._uses[node] > 1 and node.size >= _WORTH_A_NAME
            if node not in self.parts and (repeated or node.depth % _MAX_NESTING == 0):
                yield node

    def text(self, expr: Expr) -> str:
        return render(expr, self._forms, self._special)

    def _special(self, node: Expr) -> Form | None:
        if node.op == "const":
            return literal(repr(node.value))
        place = self.places[node.name] if node.op == "sym" else self.parts.get(node)
        return literal(place) if place else None
