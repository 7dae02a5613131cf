"""A law's obligations as one SMT-LIB query, for any solver to check."""

from __future__ import annotations

from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.printer import show_law
from autoaxiom.verify.smt.query import whole_query

_HEADER = """\
unsat means that every obligation below holds over the reals.
Functions such as exp are variables held between sound linear bounds, so if the law has any,
sat may only mean that those bounds are too loose. Rounding and overflow are not part of this query."""


def export_obligations(domain: Domain, law: Law) -> str:
    if faults := check_law(domain, law):
        raise InputError(f"this law has no obligations, because it is not well formed: {faults[0]}")
    comments = f"The obligations of this law in the domain {domain.name}:\n{show_law(law)}\n{_HEADER}"
    lines = [f"; {line}" for line in comments.splitlines()]
    return "\n".join([*lines, "(set-logic ALL)", *whole_query(domain, law), "(check-sat)", ""])
