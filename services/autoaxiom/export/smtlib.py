"""A law's obligations as one SMT-LIB query, for any solver to check."""

from __future__ import annotations

from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.printer import show_law
from autoaxiom.verify.invariants.query import whole_query
from autoaxiom.verify.prover import Finding, examine, unproved

_HEADER = """\
unsat means that, over the reals, the invariant and the red lines hold at the start and at every later step,
and that every other obligation follows from them.
Functions such as exp are variables held between sound linear bounds, so if the loop has any,
sat may only mean that those bounds are too loose. Rounding and overflow are not part of this query."""


def export_obligations(domain: Domain, law: Law) -> str:
    """With the invariant that the prover finds, and assuming only the ranges that its proof rests on."""
    if faults := check_law(domain, law):
        raise InputError(f"this law has no obligations, because it is not well formed: {faults[0]}")
    return export_finding(domain, law, examine(domain, law))


def export_finding(domain: Domain, law: Law, finding: Finding) -> str:
    verdict = finding.verdict
    comments = [f"The obligations of this law in the domain {domain.name}:", show_law(law)]
    comments.append(f"AutoAxiom's verdict is {verdict.status}. {verdict.message}")
    if verdict.invariant:
        comments += ["The invariant:", *(f"    {condition}" for condition in verdict.invariant)]
    if verdict.depth > 1:
        comments.append(f"The induction looks {verdict.depth} steps back.")
    lines = [f"; {line}" for line in "\n".join([*comments, _HEADER]).splitlines()]
    query = whole_query(finding.proof or unproved(domain, law))
    return "\n".join([*lines, *query, "(check-sat)", ""])
