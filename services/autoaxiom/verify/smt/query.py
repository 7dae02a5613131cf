"""All of a law's obligations over the reals, as assertions that do not lean on the prover's verdict."""

from __future__ import annotations

from dataclasses import replace

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import ClosedLoop
from autoaxiom.verify.decision import ask, violation
from autoaxiom.verify.obligations import initial_obligations, red_lines, step_obligations
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt.encoding import Encoding

_REFINEMENTS = 30
_EFFORT = 300_000


def whole_query(domain: Domain, law: Law) -> list[str]:
    """SMT-LIB commands that can be satisfied wherever an obligation fails."""
    flat = flatten(domain, law)
    loop, lines = ClosedLoop(flat), red_lines(domain, flat)
    obligations = [*initial_obligations(loop, lines), *step_obligations(loop, lines)]
    scope = Scope({name: values[:2] for name, values in loop.inputs.items()}, REALS)
    encoding, failures = Encoding(scope, loop.inputs, standalone=True), []
    for obligation in obligations:
        fails = violation(encoding, replace(obligation, total=frozenset()))
        encoding.lines.append(f"; The next definition is true where this fails: {obligation.title(flat)}")
        failures.append(encoding.name(fails, "Bool"))
    condition = f"(or false {' '.join(failures)})"
    # Z3 only chooses where the curves get their knots.
    for _ in range(_REFINEMENTS if encoding.curves else 0):
        status, model = ask(encoding, condition, _EFFORT)
        if status != "sat" or not encoding.refine(model):
            break
    return [*encoding.lines, *encoding.wholeness, f"(assert {condition})"]
