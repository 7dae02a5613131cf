"""A law or a formula as source text in a chosen format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autoaxiom.errors import InputError
from autoaxiom.export.c import write_c
from autoaxiom.export.program import Program, program_of
from autoaxiom.export.promql import write_promql
from autoaxiom.export.python import write_python
from autoaxiom.export.symbolic import sympy_source, sympy_text
from autoaxiom.export.targets import check_target
from autoaxiom.export.tex import latex, latex_law
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.jsonform.write import domain_json, vocabulary_json
from autoaxiom.language.printer import show, show_domain, show_resting

_WRITERS = {"python": write_python, "c": write_c}
# These write the whole domain, with the law as its starting law.
_DOMAIN_WRITERS = {"axiom": show_domain, "json": domain_json, "vocabulary": vocabulary_json}


def export_law(
    domain: Domain,
    law: Law,
    to: str,
    *,
    proved: bool,
    rests_on: Sequence[str] = (),
    queries: Mapping[str, str] | None = None,
) -> str:
    """A law or a baseline that passes Tier I. The text says if it is not `proved`, or `rests_on` any.

    `smtlib` takes the proof itself, and has a module of its own.
    """
    check_target(to)
    warning = "NOT PROVED" if not proved else f"Proved {show_resting(rests_on)}." if rests_on else ""
    if to in _DOMAIN_WRITERS:
        # JSON has no comments.
        header = f"# The starting law: {warning}\n" if warning and to == "axiom" else ""
        return header + _DOMAIN_WRITERS[to](replace(domain, law=law))
    _check_law(domain, law)
    if to == "latex":
        return f"% {warning}\n" * bool(warning) + latex_law(domain, law)
    if to == "sympy":
        # sympify joins lines, so a comment can only come last.
        return sympy_source(domain, law) + f"  # {warning}" * bool(warning) + "\n"
    program = program_of(domain, law, proved=proved, rests_on=rests_on)
    return write_promql(program, queries or {}) if to == "promql" else _WRITERS[to](program)


def export_in_floats(
    domain: Domain, law: Law, *, proved: bool, rests_on: Sequence[str] = ()
) -> tuple[str, str]:
    """C in single precision, and in words how far it is from doubles."""
    from autoaxiom.export.floats import in_floats

    _check_law(domain, law)
    duration = domain.horizon.steps * domain.horizon.dt if domain.horizon else None
    program, report = in_floats(program_of(domain, law, proved=proved, rests_on=rests_on), duration)
    return write_c(program, single=True), report


def _check_law(domain: Domain, law: Law) -> None:
    if faults := check_law(domain, law, baseline=True):
        raise InputError(f"the law cannot be exported: {faults[0]}")
    if not law.rules:
        raise InputError(f"{domain.name} has no control, so there is no law to export")


def export_formula(expr: Expr, variables: Mapping[str, str] | Iterable[str], to: str) -> str:
    """`variables` are the function's arguments, in order; a mapping gives each one's column."""
    check_target(to, formula=True)
    if to not in _WRITERS:
        return (latex(expr) if to == "latex" else sympy_text(expr)) + "\n"
    columns = variables if isinstance(variables, Mapping) else {name: name for name in variables}
    if unknown := [name for name in symbols(expr) if name not in columns]:
        raise InputError(f"the formula reads '{unknown[0]}', which is not one of its variables")
    inputs = [Symbol(name, "aux", about=column * (column != name)) for name, column in columns.items()]
    result = "result"
    while result in columns:
        result += "_"
    description = ["A formula fitted by AutoAxiom. It holds as far as its data do.", "", f"    {show(expr)}"]
    return _WRITERS[to](
        Program("formula", description, inputs, {result: expr}, [Symbol(result, "control")], {})
    )
