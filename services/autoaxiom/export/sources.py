"""A law or a formula as source text in a chosen format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autoaxiom.errors import InputError
from autoaxiom.export.c import write_c
from autoaxiom.export.program import Program, program_of
from autoaxiom.export.python import write_python
from autoaxiom.export.symbolic import sympy_source, sympy_text
from autoaxiom.export.tex import latex, latex_law
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.jsonform.write import domain_json, vocabulary_json
from autoaxiom.language.printer import show, show_domain, show_resting

FORMATS = ("python", "c", "latex", "sympy")
_WRITERS = {"python": write_python, "c": write_c}


# These write the whole domain, with the law as its starting law.
DOMAIN_FORMATS = {"axiom": show_domain, "json": domain_json, "vocabulary": vocabulary_json}


def _check_format(to: str, formats: Sequence[str] = FORMATS) -> None:
    if to not in formats:
        raise InputError(f"cannot export to '{to}'; the formats are {', '.join(formats)}")


def export_law(domain: Domain, law: Law, to: str, *, proved: bool, rests_on: Sequence[str] = ()) -> str:
    """A law or a baseline that passes Tier I. The text says if it is not `proved`, or `rests_on` any."""
    _check_format(to, (*FORMATS, *DOMAIN_FORMATS))
    warning = "NOT PROVED" if not proved else f"Proved {show_resting(rests_on)}." if rests_on else ""
    if to in DOMAIN_FORMATS:
        # JSON has no comments.
        header = f"# The starting law: {warning}\n" if warning and to == "axiom" else ""
        return header + DOMAIN_FORMATS[to](replace(domain, law=law))
    if faults := check_law(domain, law, baseline=True):
        raise InputError(f"the law cannot be exported: {faults[0]}")
    if not law.rules:
        raise InputError(f"{domain.name} has no control, so there is no law to export")
    if to in _WRITERS:
        return _WRITERS[to](program_of(domain, law, proved=proved, rests_on=rests_on))
    if to == "latex":
        return f"% {warning}\n" * bool(warning) + latex_law(domain, law)
    # sympify joins lines, so a comment can only come last.
    return sympy_source(domain, law) + f"  # {warning}" * bool(warning) + "\n"


def export_formula(expr: Expr, variables: Mapping[str, str] | Iterable[str], to: str) -> str:
    """`variables` are the function's arguments, in order; a mapping gives each one's column."""
    _check_format(to)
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
