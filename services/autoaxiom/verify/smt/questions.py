"""Putting obligations to Z3."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autoaxiom.language.ir import symbols
from autoaxiom.verify.bisection import needs_truth
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.logic import conjuncts, joined
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt import solver
from autoaxiom.verify.smt.encoding import Encoding
from autoaxiom.verify.smt.terms import every

# Z3's resource units for one question: a linear one among several, and a nonlinear one alone.
_LINEAR_UNITS, _NONLINEAR_UNITS = 1_500_000, 400_000
# Among several, a nonlinear question gets only a glance.
_GLANCE = 30_000
# Z3 settles next to no nonlinear claim with more inputs than this, and is slow to give up.
_MOST_INPUTS = 10
_REFINEMENTS, _NONLINEAR_REFINEMENTS = 12, 4
# After this many nonlinear questions stay open, the rest are not asked.
_MOST_DOUBTS = 2


def violation(encoding: Encoding, obligation: Obligation) -> str:
    """A condition that holds wherever the obligation fails."""
    for root in obligation.roots:
        encoding.add(root)
    claim, given = obligation.claim, obligation.given
    truth = encoding.value[claim] if needs_truth(obligation, encoding.scope.numbers) else "true"
    hypothesis = () if given is None else (encoding.defined[given], encoding.value[given])
    return every(*hypothesis, f"(not {every(encoding.defined[claim], truth)})")


def ask(encoding: Encoding, condition: str, effort: int) -> solver.Answer:
    script = "\n".join([*encoding.lines, f"(assert {condition})"])
    answer = solver.solve(script, effort)
    if answer.status == "unknown" and encoding.nonlinear:
        answer = solver.solve(script, effort, "qfnra-nlsat")
    if answer.status in ("sat", "unknown") and encoding.wholeness:
        return solver.solve("\n".join([script, *encoding.wholeness]), effort)
    return answer


def ask_plainly(
    obligations: Sequence[Obligation], scope: Scope, inputs: Mapping[str, Input], effort: int
) -> list[solver.Answer]:
    """An answer for each obligation, whose model is a point of the inputs. They share one hypothesis.

    The encoding is the export's, with no bounds on the nodes in between: in numbers, these slow Z3 down.
    """
    encoding = Encoding(scope, inputs, standalone=True)
    answers = _together(encoding, obligations, effort)
    doubts = 0
    for index, obligation in enumerate(obligations):
        is_open = answers[index].status == "unknown" and encoding.nonlinear
        if is_open and doubts < _MOST_DOUBTS and _is_narrow(obligation):
            answers[index] = _alone(obligation, scope, inputs, effort)
            doubts += answers[index].status not in ("sat", "unsat")
    return answers


def _is_narrow(obligation: Obligation) -> bool:
    return len(symbols(obligation.claim)) <= _MOST_INPUTS


def _together(encoding: Encoding, obligations: Sequence[Obligation], effort: int) -> list[solver.Answer]:
    if (given := obligations[0].given) is not None:
        encoding.add(given)
        encoding.assume(every(encoding.defined[given], encoding.value[given]))
    cases = [violation(encoding, replace(obligation, given=None)) for obligation in obligations]
    units = effort * (_GLANCE if encoding.nonlinear else _LINEAR_UNITS)
    answers = [solver.Answer("unknown", {})] * len(cases)
    pending = [index for index, o in enumerate(obligations) if not encoding.nonlinear or _is_narrow(o)]
    whole = False
    for _ in range(_NONLINEAR_REFINEMENTS if encoding.nonlinear else _REFINEMENTS):
        if not pending:
            break
        script = "\n".join([*encoding.lines, *(encoding.wholeness if whole else ())])
        replies = solver.solve_each(script, tuple(cases[index] for index in pending), units)
        for index, (status, model) in zip(pending, replies, strict=True):
            answers[index] = solver.Answer(status, encoding.point(model))
        models = {
            index: model for index, (status, model) in zip(pending, replies, strict=True) if status == "sat"
        }
        if encoding.wholeness and not whole:
            pending, whole = list(models), True
        else:
            pending = [index for index, model in models.items() if encoding.refine(model)]
    return answers


def _alone(obligation: Obligation, scope: Scope, inputs: Mapping[str, Input], effort: int) -> solver.Answer:
    """First with only the hypotheses about the claim's own inputs, since each variable is dear."""
    read = set(symbols(obligation.claim))
    parts = list(conjuncts(obligation.given)) if obligation.given else []
    near = [part for part in parts if read.issuperset(symbols(part))]
    for hypotheses in [near, parts] if near != parts else [parts]:
        encoding = Encoding(scope, inputs, standalone=True)
        case = violation(
            encoding, replace(obligation, given=joined("and", hypotheses) if hypotheses else None)
        )
        # With curves, each answer is only a step, so each must be cheap.
        for _ in range(_NONLINEAR_REFINEMENTS):
            status, model = ask(encoding, case, effort * (_NONLINEAR_UNITS if encoding.exact else _GLANCE))
            if status != "sat" or not encoding.refine(model):
                break
        if status != "sat":
            break
    return solver.Answer(status, encoding.point(model))
