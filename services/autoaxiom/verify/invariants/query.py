"""A whole proof over the reals, as assertions that do not lean on the prover's verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.printer import show
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import Step
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.logic import joined
from autoaxiom.verify.obligations import Obligation, in_range, initial_obligations
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt.encoding import Encoding
from autoaxiom.verify.smt.questions import ask, violation

_REFINEMENTS = 30
_EFFORT = 300_000


def whole_query(proof: Induction) -> list[str]:
    """SMT-LIB commands that can be satisfied wherever the start, a step or an obligation fails."""
    dynamics = proof.dynamics
    cases = list(_cases(proof))
    # The bounds among the facts hold before every step, and the start reads none of these inputs.
    inputs = {**dynamics.loop.inputs, **proof.ranges()}
    encoding = Encoding(
        Scope({name: values[:2] for name, values in inputs.items()}, REALS), inputs, standalone=True
    )
    failures = []
    for title, obligation in cases:
        fails = violation(encoding, obligation)
        encoding.lines.append(f"; The next definition is true where this fails: {title}")
        failures.append(encoding.name(fails, "Bool"))
    condition = f"(or false {' '.join(failures)})"
    # Z3 only chooses where the curves get their knots.
    for _ in range(_REFINEMENTS if encoding.curves else 0):
        status, model = ask(encoding, condition, _EFFORT)
        if status != "sat" or not encoding.refine(model):
            break
    # A solver picks its methods by the logic, and some have none for polynomials under ALL.
    logic = "QF_NRA" if encoding.nonlinear and not encoding.wholeness else "ALL"
    return [f"(set-logic {logic})", *encoding.lines, *encoding.wholeness, f"(assert {condition})"]


def _cases(proof: Induction) -> Iterator[tuple[str, Obligation]]:
    dynamics, depth = proof.dynamics, proof.depth
    flat, loop = dynamics.flat, dynamics.loop
    assumed = [bound for name in proof.assumed for bound in in_range(flat, name)]
    kept = list(dict.fromkeys([*(line.part for line in dynamics.lines if line.invariant), *proof.facts]))
    others = [o for o in dynamics.obligations if o.kind != "invariant" and o.written not in kept]
    lines = [o.written for o in others if o.kind != "defined" and not dynamics.is_sensors_range(o)]

    def held(conditions: list[Expr], *steps: Step) -> list[Expr]:
        return [step.inline(condition) for step in steps for condition in conditions]

    def case(claim: Expr, given: list[Expr]) -> Obligation:
        return Obligation("always", claim, claim, loop.now, given=joined("and", given) if given else None)

    for obligation in initial_obligations(loop, flat.symbols, []):
        yield obligation.title(flat), obligation
    before = [loop.now.after(step) for step in range(depth)]
    given = held([*assumed, *kept, *lines], *before)
    for condition in kept:
        for step in range(depth):
            yield f"{show(condition)} at step {step}", case(loop.start.after(step).inline(condition), [])
        yield f"{show(condition)} at each later step", case(loop.now.after(depth).inline(condition), given)
    given = held([*assumed, *kept], loop.now)
    for obligation in others:
        hypothesis = joined("and", given) if given and symbols(obligation.claim) else None
        yield obligation.title(flat), replace(obligation, given=hypothesis, total=frozenset())
