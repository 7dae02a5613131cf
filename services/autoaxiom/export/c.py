"""A C99 function that needs only <math.h>."""

from __future__ import annotations

import re
from collections.abc import Iterator

from autoaxiom.export.code import Body, Identifiers, printable
from autoaxiom.export.program import Program, describe
from autoaxiom.export.syntax import (
    AND,
    ARITHMETIC,
    ATOM,
    CHOICE,
    NOT,
    OR,
    SIGN,
    Form,
    functions,
    helpers_for,
    infix,
)
from autoaxiom.language.domain import Symbol
from autoaxiom.language.ir import Expr
from autoaxiom.language.lower import element_names
from autoaxiom.language.operators import FUNCTIONS, OPERATORS

FORMS = {
    **ARITHMETIC,
    **functions("c", "NAME(ARGS)"),
    "^": Form("pow({0}, {1})"),
    "and": infix("&&", AND),
    "or": Form("{0} || {1}", OR, (NOT, NOT)),  # compilers warn of && inside || without brackets
    "not": Form("!{0}", SIGN, (ATOM,)),
    "if": Form("{0} ? {1} : {2}", CHOICE, (OR, OR, CHOICE)),
}
# The functions of <math.h> that the code may call. Each has a twin for floats, whose name ends in f.
_LIBRARY = "|".join(
    (*(name for name, op in FUNCTIONS.items() if "c" not in op.spelt), "pow|fabs|rint|fmod|atan2")
)
# Keywords of C and C++, what the code itself uses, and the macros of <math.h> and of compilers.
_RESERVED = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long|"
    "register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while|"
    "alignas|alignof|asm|bool|constexpr|false|true|nullptr|typeof|typeof_unqual|static_assert|thread_local|"
    "class|delete|new|operator|private|protected|public|template|this|throw|try|catch|namespace|using|virtual|"
    f"({_LIBRARY})f?|isnan|isfinite|aa_[a-z0-9]+(?<!_)|memory|status|element|"
    "linux|unix|i386|errno|math_errhandling|NAN|NULL|INFINITY|HUGE|MAXFLOAT|DOMAIN|OVERFLOW|UNDERFLOW|"
    r"(M|FP|MATH|HUGE)_[A-Z0-9]\w*(?<!_)|SNAN\w*(?<!_)"
).fullmatch

# Pairs that would open or close a comment, or start a trigraph.
_ENDS_COMMENT = re.compile(r"\*(?=/)|/(?=\*)|\?(?=\?)")


def _reserved(name: str) -> bool:
    return _RESERVED(name) is not None


def write_c(program: Program, *, single: bool = False) -> str:
    """With `single`, in floats."""
    body = Body(program, FORMS, _reserved)
    memory_type = body.identifiers.new(f"{body.function}_memory")
    start_name = body.identifiers.new(f"{body.function}_start")
    members = Identifiers(_reserved)
    fields = {flat: members.new(flat) for flat in program.memory}
    body.places |= {flat: f"memory->{field}" for flat, field in fields.items()}

    parameters = [
        *(_parameter(symbol, body, "const double", "double ") for symbol in program.inputs),
        *([f"{memory_type} *memory"] if fields else []),
        *(_parameter(symbol, body, "double", "double *") for symbol in program.outputs),
    ]
    code = "\n".join(f"    {line}" for line in _statements(program, body))
    comment = "\n".join(
        f" * {printable(line)}".rstrip() for line in _documentation(program, body, start_name)
    )
    blocks = [f"static {text}" for text in helpers_for("c", code)]
    if fields:
        starts = ", ".join(repr(start) for start, _ in program.memory.values())
        blocks += [
            "typedef struct {\n"
            + "".join(f"    double {field};\n" for field in fields.values())
            + f"}} {memory_type};",
            f"const {memory_type} {start_name} = {{{starts}}};",
        ]
    blocks.append(f"int {body.function}({', '.join(parameters)})\n{{\n{code}\n}}")
    source = "\n\n".join(blocks) + "\n"
    header = "/*\n" + _ENDS_COMMENT.sub(r"\g<0> ", comment) + "\n */\n#include <math.h>\n\n"
    return header + (_in_floats(source) if single else source)


def _in_floats(source: str) -> str:
    """No name in the code is a keyword or a library function, and no number is without a point or an
    exponent.
    """
    source = re.sub(rf"\b({_LIBRARY})\(", r"\1f(", re.sub(r"\bdouble\b", "float", source))
    return re.sub(
        r"(?<![\w.])\d+(\.\d+(e[+-]\d+)?|e[+-]\d+)", lambda number: _float(float(number[0])), source
    )


def _float(value: float) -> str:
    import numpy as np

    return f"{np.float32(value)!s}f"


def _parameter(symbol: Symbol, body: Body, array: str, single: str) -> str:
    name = body.names[symbol.name]
    return f"{array} {name}[{symbol.length}]" if symbol.length else single + name


def _documentation(program: Program, body: Body, start_name: str) -> Iterator[str]:
    yield from (*program.description, "")
    if program.inputs or program.memory:
        yield "Inputs:"
    yield from (describe(symbol, body.names[symbol.name]) for symbol in program.inputs)
    if program.memory:
        yield f"    memory: a copy of {start_name} at first, which each call updates. Call once a step."
    yield "Outputs:"
    yield from (describe(symbol, body.names[symbol.name]) for symbol in program.outputs)
    yield "Returns:"
    yield "     0  done"
    if any(symbol.bounds for symbol in program.inputs):
        yield "     1  done, but an input was clamped to its range; the proof says nothing of such a state"
    yield "    -1  an input is NaN or infinite, or the result is undefined; nothing was written"
    yield from ("", "Link with -lm. Do not compile with -ffast-math, which removes the checks for NaN.")


def _statements(program: Program, body: Body) -> Iterator[str]:
    yield "int status = 0;"
    for symbol in program.inputs:
        yield from _input(symbol, body)
    for flat, rule in program.rules.items():
        yield from _parts(rule, body)
        text = body.text(rule)
        place = body.places[flat] = body.identifiers.new(f"{flat}_value" if flat in body.names else flat)
        yield f"double {place} = {text};"
        yield f"if (!isfinite({place})) return -1;"
        if limits := body.limits.get(flat):
            yield f"{place} = aa_clamp({place}, {float(limits[0])!r}, {float(limits[1])!r});"
    writes = []
    for flat, (_, update) in program.memory.items():
        yield from _parts(update, body)
        place = body.identifiers.new(f"next_{flat}")
        yield f"const double {place} = {body.text(update)};"
        yield f"if (!isfinite({place})) return -1;"
        writes.append(f"{body.places[flat]} = {place};")
    yield from writes
    for symbol in program.outputs:
        name = body.names[symbol.name]
        targets = element_names(name, symbol.length) if symbol.length else [f"*{name}"]
        for target, flat in zip(targets, element_names(symbol.name, symbol.length), strict=True):
            yield f"{target} = {body.places[flat]};"
    yield "return status;"


def _input(symbol: Symbol, body: Body) -> Iterator[str]:
    name = body.names[symbol.name]
    given = f"{name}[element]" if symbol.length else name
    checks = [f"if (!isfinite({given})) return -1;"]
    declarations = []
    if symbol.bounds:
        low, high = (repr(float(end)) for end in symbol.bounds)
        checks.append(f"if ({given} < {low} || {given} > {high}) status = 1;")
        clamped = name
        if symbol.length:  # the caller's array is left alone
            clamped = body.identifiers.new(f"{name}_clamped")
            declarations.append(f"double {clamped}[{symbol.length}];")
            body.places |= zip(
                element_names(symbol.name, symbol.length), element_names(clamped, symbol.length), strict=True
            )
        checks.append(f"{clamped}{'[element]' if symbol.length else ''} = aa_clamp({given}, {low}, {high});")
    if symbol.length:
        loop = f"for (int element = 0; element < {symbol.length}; element++) {{"
        checks = [*declarations, loop, *(f"    {check}" for check in checks), "}"]
    yield from checks


def _parts(expr: Expr, body: Body) -> Iterator[str]:
    for node in body.unnamed_parts(expr):
        name = body.identifiers.new(f"part{len(body.parts) + 1}")
        kind = "int" if OPERATORS[node.op].gives == "bool" else "double"
        yield f"const {kind} {name} = {body.text(node)};"
        body.parts[node] = name
