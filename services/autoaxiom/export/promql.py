"""A law without memory as one PromQL query."""

from __future__ import annotations

import re
from collections.abc import Mapping

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.export.code import printable
from autoaxiom.export.program import Program
from autoaxiom.export.syntax import ARITHMETIC, ATOM, COMPARISON, POWER, Form, functions, literal, render
from autoaxiom.language.ir import Expr, call, const, distinct, substitute, symbols
from autoaxiom.language.lower import element_names
from autoaxiom.language.printer import show_number

# Every value is an instant vector of one sample without labels, and a condition is 1 or 0.
FORMS = {
    **{op: form for op, form in ARITHMETIC.items() if form.level != COMPARISON},
    **{op: Form(f"({{0}} {op} bool {{1}})") for op, form in ARITHMETIC.items() if form.level == COMPARISON},
    **functions("promql", "NAME(ARGS)"),
    "^": Form("{0} ^ {1}", POWER, (ATOM, ATOM)),
    "and": Form("({0} * {1})"),
    "or": Form("({0} + {1} > bool 0)"),
    "not": Form("(1 - {0})"),
    # The first side is dropped where the condition fails, and `or` then gives the second.
    "if": Form("(({1} and {0} == 1) or {2})"),
}
# PromQL has no names for parts, so each is written out wherever it is read.
_MOST_NODES = 5000
_METRIC = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
_KEYWORDS = re.compile(
    "and|or|unless|by|without|on|ignoring|group_left|group_right|offset|bool|atan2|inf|nan|start|end",
    re.IGNORECASE,
)
_STRING = re.compile(r""" "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | `[^`\n]*` """, re.VERBOSE)


def write_promql(program: Program, queries: Mapping[str, str]) -> str:
    """`queries` gives each sensor's query. One that has none is the metric of its own name."""
    if program.memory:
        kept = next(name for name in program.memory if not name.endswith(".started"))
        raise InputError(
            f"PromQL cannot remember, and this law keeps {kept}: export it to python or c, or make that a "
            "sensor with a query of its own"
        )
    bounds = {name: s.bounds for s in program.inputs for name in element_names(s.name, s.length)}
    for name in queries.keys() - bounds.keys():
        hint = did_you_mean(name, bounds) or f"it reads {', '.join(bounds) or 'none'}"
        raise InputError(f"the law has no input '{name}' to give a query for ({hint})")
    controls = _written_out(program)
    readings = {name: f"vector(scalar({_query(name, queries)}))" for name in symbols(*controls.values())}

    def special(node: Expr) -> Form | None:
        if node.op == "const":
            return literal(f"vector({show_number(node.value)})")
        if node.op == "sym":
            ends = ", ".join(map(show_number, bounds[node.name] or ()))
            return literal(f"clamp({readings[node.name]}, {ends})" if ends else readings[node.name])
        return _with_plain_numbers(node)

    def finite(text: str) -> str:
        return f"({text} > -Inf < +Inf)"

    results = {name: finite(render(rule, FORMS, special)) for name, rule in controls.items()}
    if len(results) > 1:
        results = {
            name: f'label_replace({text}, "control", "{name}", "", "")' for name, text in results.items()
        }
    lines = [
        "(" + "\nor ".join(results.values()) + ")",
        *(f"and on() {finite(text)}" for text in readings.values()),
    ]
    comments = [
        *program.description,
        "",
        "Each sensor's query must give exactly one finite sample. Otherwise, or if the law is undefined, the",
        "result is empty. A sensor outside its range is clamped to it; the proof says nothing of such a "
        "state.",
    ]
    return "\n".join([*(f"# {printable(line)}".rstrip() for line in comments), *lines]) + "\n"


def _written_out(program: Program) -> dict[str, Expr]:
    limits = {name: s.bounds for s in program.outputs for name in element_names(s.name, s.length)}
    whole: dict[str, Expr] = {}
    for name, rule in program.rules.items():
        whole[name] = substitute(rule, whole)
        if (bounds := limits.get(name)) and whole[name].args[1:] != tuple(map(const, bounds)):
            whole[name] = call("clamp", whole[name], *bounds)
    controls = {name: whole[name] for name in limits}
    copies: dict[Expr, int] = {}
    for node in distinct(*controls.values()):
        template = FORMS[node.op].template if node.args else ""
        copies[node] = 1 + sum(template.count(f"{{{at}}}") * copies[arg] for at, arg in enumerate(node.args))
    if sum(copies[rule] for rule in controls.values()) > _MOST_NODES:
        raise InputError(
            f"written out as one query, this law has over {_MOST_NODES:,} nodes; export it to python or c"
        )
    return controls


def _with_plain_numbers(node: Expr) -> Form | None:
    """Beside a vector, and where a function wants a scalar, a number needs no wrapping."""
    form, numbers = FORMS[node.op], [at for at, arg in enumerate(node.args) if arg.op == "const"]
    template = form.template
    for at in numbers:
        text = show_number(node.args[at].value)
        template = template.replace(f"scalar({{{at}}})", text)
        if node.op in (*ARITHMETIC, "^") and len(numbers) < len(node.args):
            template = template.replace(f"{{{at}}}", f"({text})" if text.startswith("-") else text)
    return form._replace(template=template)


def _query(name: str, queries: Mapping[str, str]) -> str:
    if name not in queries:
        if name == "t" or not _METRIC.fullmatch(name) or _KEYWORDS.fullmatch(name):
            example = "vector(time() - 1700000000)" if name == "t" else "..."
            raise InputError(
                f"no metric stands for '{name}', so give it a query, as in --query '{name}={example}'"
            )
        return name
    query = queries[name].strip()
    outside, depth = _STRING.sub("", query), 0
    for letter in outside:
        depth += (letter == "(") - (letter == ")")
        if depth < 0:
            break
    if depth or not query or not query.isprintable() or re.search("[#\"'`]", outside):
        raise InputError(
            f"the query for '{name}' must be one line with no comment, and close its brackets and quotes"
        )
    return query
