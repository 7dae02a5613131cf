"""A Python function that needs only the standard library."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator

from autoaxiom.export.code import Body, printable
from autoaxiom.export.program import Program, describe
from autoaxiom.export.syntax import AND, ARITHMETIC, CHOICE, NOT, OR, Form, functions, helpers_for, infix
from autoaxiom.language.domain import Symbol
from autoaxiom.language.ir import Expr, distinct
from autoaxiom.language.lower import element_names

FORMS = {
    **ARITHMETIC,
    **functions("python", "math.NAME(ARGS)"),
    "^": Form("math.pow({0}, {1})"),  # ** would give a complex number for a negative base
    "and": infix("and", AND),
    "or": infix("or", OR),
    "not": Form("not {0}", NOT, (NOT,)),
    "if": Form("{1} if {0} else {2}", CHOICE, (OR, OR, CHOICE)),
}
_HELPERS = {
    "_checked": """
def _checked(name, value, low=-math.inf, high=math.inf):
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}, not a finite number")
    return min(max(float(value), low), high)
""",
    "_vector": """
def _vector(name, values, length, *limits):
    if len(values) != length:
        raise ValueError(f"{name} must have {length} elements, not {len(values)}")
    return [_checked(name, value, *limits) for value in values]
""",
}
_USED = {"math", "min", "max", "abs", "round", "float", "int", "memory", "ValueError", "ArithmeticError"}


def write_python(program: Program) -> str:
    body = Body(program, FORMS, lambda name: keyword.iskeyword(name) or name in _USED)
    arguments = [body.names[symbol.name] for symbol in program.inputs] + ["memory"] * bool(program.memory)
    documentation = (
        "\n".join(map(printable, _documentation(program, body))).replace("\\", "\\\\").replace('"', '\\"')
    )
    lines = [*f'"""{documentation}\n"""'.split("\n"), *_statements(program, body)]
    code = "\n".join(f"    {line}".rstrip() for line in lines)
    helpers = [
        text for name, text in _HELPERS.items() if name == "_checked" or re.search(rf"\b{name}\(", code)
    ]
    helpers += [f"\n{text}\n" for text in helpers_for("python", code)]
    return "\n".join(["import math\n", f"\ndef {body.function}({', '.join(arguments)}):\n{code}\n", *helpers])


def _documentation(program: Program, body: Body) -> Iterator[str]:
    yield from (*program.description, "")
    if program.inputs or program.memory:
        yield "Arguments:"
    yield from (describe(symbol, body.names[symbol.name]) for symbol in program.inputs)
    if program.memory:
        yield "    memory: a dict, empty at first, that each call updates. Call once a step."
    yield "Returns a dict of:" if program.outputs[1:] else "Returns:"
    yield from (describe(symbol, symbol.name) for symbol in program.outputs)
    yield ""
    if any(symbol.bounds for symbol in program.inputs):
        yield "An input outside its range is clamped to it; the proof says nothing of such a state."
    yield "A NaN or infinite input, or an undefined result, raises ValueError and changes nothing."


def _limits(bounds: tuple[float, float] | None) -> str:
    return "".join(f", {float(end)!r}" for end in bounds or ())


def _statements(program: Program, body: Body) -> Iterator[str]:
    for symbol in program.inputs:
        name = body.names[symbol.name]
        check = (
            f'_vector("{name}", {name}, {symbol.length}' if symbol.length else f'_checked("{name}", {name}'
        )
        yield f"{name} = {check}{_limits(symbol.bounds)})"
    for flat, (start, _) in program.memory.items():
        body.places[flat] = body.identifiers.new(flat)
        yield f"{body.places[flat]} = memory.get({flat!r}, {start!r})"

    yield "try:"
    yield from (f"    {line}" for line in _computation(program, body))
    error = body.identifiers.new("fault")
    yield f"except ArithmeticError as {error}:"
    yield f'    raise ValueError("the result is undefined for these inputs") from {error}'

    results = {symbol.name: _result(symbol, body) for symbol in program.outputs}
    entries = ", ".join(f"{name!r}: {result}" for name, result in results.items())
    yield f"return {next(iter(results.values()))}" if len(results) == 1 else f"return {{{entries}}}"


def _computation(program: Program, body: Body) -> Iterator[str]:
    for flat, rule in program.rules.items():
        yield from _parts(rule, body)
        text, place = body.text(rule), body.names.get(flat) or body.identifiers.new(flat)
        body.places[flat] = place
        yield (
            f'{place} = _checked("{place}", {text}{_limits(body.limits[flat])})'
            if flat in body.limits
            else f"{place} = {text}"
        )
    updates = []
    for flat, (_, update) in program.memory.items():
        yield from _parts(update, body)
        updates.append(f"    {flat!r}: _checked({flat!r}, {body.text(update)}),")
    if updates:
        yield from ("memory.update({", *updates, "})")


def _parts(expr: Expr, body: Body) -> Iterator[str]:
    certain = _always_evaluated(expr)
    for node in body.unnamed_parts(expr):
        name, text = body.identifiers.new(f"part{len(body.parts) + 1}"), body.text(node)
        # Under a branch, a part may be undefined, so it must wait until it is needed.
        body.parts[node] = name if node in certain else f"{name}()"
        yield f"{name} = {text}" if node in certain else f"def {name}(): return {text}"


def _always_evaluated(expr: Expr) -> set[Expr]:
    certain = {expr}
    for node in reversed(distinct(expr)):
        if node in certain:
            certain.update(node.args[:1] if node.op in ("if", "and", "or") else node.args)
    return certain


def _result(symbol: Symbol, body: Body) -> str:
    template = "int({})" if symbol.integer else "{}"
    values = ", ".join(
        template.format(body.places[flat]) for flat in element_names(symbol.name, symbol.length)
    )
    return f"[{values}]" if symbol.length else values
