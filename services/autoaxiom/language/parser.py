"""Reading AxiomDSL text. Only the syntax is judged here; names, types and units are the checker's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, cast

from lark import Lark, Token
from lark.exceptions import UnexpectedInput, UnexpectedToken, VisitError
from lark.lark import PostLex

from autoaxiom.errors import did_you_mean
from autoaxiom.language.assemble import assemble_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, Position
from autoaxiom.language.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_ELEMENTS, MAX_TOKENS, TOO_MANY_ELEMENTS
from autoaxiom.language.statements import Clause, Statement, refuse
from autoaxiom.language.tree import Reader

_FORMS = {
    "domain": 'domain NAME "about"',
    "use": 'use NAME, or use "FILE"',
    "plant": 'plant NAME, or plant python "sim.py"',
    "param": 'param a [unit] = 1.5 in 1..2 "about"',
    "state": "state x [unit] = 0 in 0..100",
    "hidden": "hidden x = 0 in 0..1",
    "aux": "aux y [unit] in 0..9",
    "control": "control u [unit] in 1..5",
    "series": 'series demand = "traffic.csv" column "requests" in 0..2000',
    "next": "next x = EXPR",
    "der": "der x = EXPR",
    "until": "until COND",
    "substeps": "substeps 8",
    "when": "when COND: u = EXPR",
    "always": "always(COND)",
    "monitor": "monitor(COND)",
    "eventually": "eventually(COND)",
    "limit": "limit COND",
    "baseline": "baseline NAME { u = EXPR }",
    "law": "law { state i = 0; next i = EXPR; u = EXPR }",
    "boundary": "boundary dirichlet(left): x = 0",
    "simulate": "simulate 600 steps of 0.5 [s]",
    "metric": "metric m = average(EXPR)",
    "minimize": "minimize EXPR",
    "maximize": "maximize EXPR",
}
# What people bring from other languages and from word processors.
_FOREIGN = {
    "&": "write 'and'",
    "|": "write 'or', or abs(x)",
    "!": "write 'not'",
    "?": "write if(condition, a, b)",
    "if": "write if(condition, a, b)",
    "%": "for a remainder, write mod(a, b)",
    "'": "text goes in double quotes",
    "“": "use straight double quotes",
    '"': "close the text on the same line",
    "−": "write '-'",
    "–": "write '-'",
    "×": "write '*'",
    "·": "write '*'",
    "≤": "write '<='",
    "≥": "write '>='",
    "=": "compare with '=='",
}

_LENGTH = re.compile(r"\[\s*([0-9]{1,4})\s*\]")


class _Unbalanced(Exception):
    """Raised while lexing, where the file's name is not known: a message and a token."""


class Brackets(PostLex):
    """Lets a statement continue inside brackets, and stops early at the limits."""

    always_accept = ("_END",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[tuple[Token, bool]] = []  # each bracket, and whether it holds statements
        previous, elements = "", 0
        for count, token in enumerate(stream):
            if count > MAX_TOKENS:
                raise _Unbalanced(f"the text has more than {MAX_TOKENS:,} words and signs", token)
            if token.type == "TAG" and (length := _LENGTH.fullmatch(token)):
                if (elements := elements + int(length[1])) > MAX_ELEMENTS:
                    raise _Unbalanced(TOO_MANY_ELEMENTS, token)
            elif token in ("(", "[", "{"):
                opened.append((token, token == "{" and previous != "PIECEWISE"))
                if len(opened) > MAX_DEPTH:
                    raise _Unbalanced(f"brackets are nested more than {MAX_DEPTH} deep", token)
            elif token in (")", "]", "}") and opened:
                opened.pop()
            elif token == "\n" and opened and not opened[-1][1]:
                continue
            previous = token.type
            yield token
        if opened:
            raise _Unbalanced(f"this '{opened[-1][0]}' is never closed", opened[-1][0])


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    # Building the tables takes a tenth of a second, so they are kept beside the bytecode.
    tables = str(Path(__file__).with_name("__pycache__") / "grammar.tables")
    return Lark(grammar, parser="lalr", start=["file", "expression"], postlex=Brackets(), cache=tables)


def clean(text: str, file: str) -> str:
    """Without a byte-order mark, and with one kind of line break."""
    if len(text) > MAX_CHARACTERS:
        refuse(f"the text is longer than {MAX_CHARACTERS:,} characters", Position(file, 1, 1))
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if stray := re.search("[\0\ud800-\udfff]", text):
        line = text.count("\n", 0, stray.start()) + 1
        refuse("this is not text", Position(file, line, 1), "save the file as UTF-8")
    return text


def _parse(text: str, file: str, start: str) -> Any:
    text = clean(text, file)
    try:
        parsed = (reader := Reader(file)).transform(_lark().parse(text, start=start))
        reader.check_pi()
        return parsed
    except VisitError as error:
        raise error.orig_exc from None
    except _Unbalanced as error:
        message, token = error.args
        refuse(message, Position(file, token.line, token.column))
    except UnexpectedInput as error:
        _explain(error, text, file, start)


def _explain(error: UnexpectedInput, text: str, file: str, start: str) -> NoReturn:
    line, column = max(error.line, 1), max(error.column, 1)
    lines = text.split("\n")
    written = lines[line - 1]
    word = re.match(r"\w+|\S", written[column - 1 :])
    at_end = word is None or (isinstance(error, UnexpectedToken) and error.token.type == "$END")
    found = "" if word is None or at_end else word[0][:40]
    message = f"unexpected {found!r}" if found else "this line ends too soon"
    first = "".join(re.findall(r"^\s*(\w*)", written))
    before = "\n".join([*lines[: line - 1], ""])
    before = re.sub(r'"(?:[^"\\\n]|\\.)*"|#.*', "", before)
    expected: set[str] = getattr(error, "expected", set())

    if before.count("(") > before.count(")"):
        hint = "a '(' on an earlier line is still open"
    elif found in _FOREIGN and not (
        found == "=" and first in _FORMS and first not in ("always", "when", "monitor", "until")
    ):
        hint = _FOREIGN[found]
    elif first in _FORMS and start == "file":
        hint = f"write: {_FORMS[first]}"
    elif "EQUAL" in expected and "TILDE" in expected:
        hint = did_you_mean(first, _FORMS) or "a rule is written NAME = EXPR"
    elif start == "file" and (line, column) == (1, 1) and "=" not in text:
        hint = "a rule is written NAME = EXPR"
    elif found[:1].isalnum() and "TIMES" in expected:
        hint = "an operator is missing before it, such as '*'"
    else:
        hint = (
            "a statement continues on the next line only inside brackets"
            if at_end and line < len(lines)
            else ""
        )
    refuse(message, Position(file, line, column), hint)


def parse_expr(text: str, file: str = "<expression>") -> Expr:
    return cast(Expr, _parse(text, file, "expression"))


def parse_statements(text: str, file: str) -> list[Statement]:
    return cast(list[Statement], _parse(text, file, "file"))


def parse_law(text: str, file: str = "law") -> Law:
    """Statements such as `u = 1 + x`, separated by line breaks or ';', and perhaps inside `law { }`."""
    statements = parse_statements(text, file)
    match statements:
        case [Clause(field="law", value=body)]:
            statements = body
    if not statements:
        refuse("the law is empty", Position(file, 1, 1), "write a rule for each control, such as 'u = 1 + x'")
    return assemble_law(statements)
