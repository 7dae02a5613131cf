"""A failed obligation in words that a user can act on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, node_at
from autoaxiom.language.pointer import pointer
from autoaxiom.language.printer import show
from autoaxiom.verify.blame import blame, faulty_node
from autoaxiom.verify.closed_loop import Step
from autoaxiom.verify.decision import Failure
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.probe import Point, Witness
from autoaxiom.verify.verdict import Verdict

_DOUBTS = {
    "effort": "within the prover's effort limit",
    "rounding": "for doubles: it holds over the reals, but rounding or overflow might make it undefined",
    "overran": "before the solver overran its limit and was ended",
}
_MOST_VALUES = 8


def explain(failure: Failure, law: Law, proved: Verdict) -> Verdict:
    """The verdict for a failure. It keeps the assumptions of `proved`."""
    title, outcome = failure.obligation.title(failure.loop.flat), failure.outcome
    witness = outcome if isinstance(outcome, Witness) else None
    across = _values(failure, witness.across) if witness and witness.across else None
    values = _values(failure, witness.point) if witness else None
    fault = faulty_node(failure)
    site = blame(failure, law, fault)
    culprit = site and _quoted(node_at(law.rules[site.control], site.path))
    if isinstance(outcome, str):
        message = f"'{title}' could not be proved {_DOUBTS[outcome]}. No counter-example was found."
        if fault:
            message += f" Check that {culprit or _quoted(fault)} is always defined."
    elif fault:
        problem = _pole(outcome) if outcome.across else _fault(failure, fault)
        subject = failure.obligation.symbol or title
        message = f"{subject} is undefined{_at(values)}: {culprit or _quoted(fault)} {problem}."
    else:
        when = " one step later" if failure.obligation.kind == "invariant" else ""
        message = f"The red line {title} is crossed{when}{_at(values)}."
        if failure.obligation.kind == "initial":
            message = f"The initial state does not meet {title.removesuffix(' at the start')}{_at(values)}."
        if site:
            message += f" There {site.control} comes from {culprit}."
    return replace(
        proved,
        status="refuted" if witness else "unknown",
        message=message,
        obligation=title,
        counterexample=values,
        across=across,
        pointer=site and pointer(site.control, site.path),
        control=site and site.control,
        path=site and site.path,
        overran=outcome == "overran",
    )


def _quoted(expr: Expr) -> str:
    # An inlined expression can be far too large to print.
    text = show(expr) if expr.size < 1000 else f"{expr.op}(...)"
    return f"'{text}'" if len(text) <= 120 else f"'{text[:117]}...'"


def _values(failure: Failure, point: Point) -> dict[str, float]:
    """The inputs, and each named value that the obligation computes from them. It runs the probe there."""
    probe, flat = failure.probe, failure.loop.flat
    probe.run(np.array(list(point.values())).reshape(-1, 1))
    values = {name: value for name, value in point.items() if not name.startswith("draw of ")}
    reached = set(probe.nodes)
    step: Step | None = failure.obligation.step
    while step:
        for name, node in step.values.items():
            is_param = name in flat.symbols and flat.symbols[name].role == "param"
            if node in reached and not is_param and not math.isnan(value := float(probe[node][0])):
                values[step.label.format(name)] = value + 0.0
        step = step.following
    return values


def _at(values: Mapping[str, float] | None) -> str:
    shown = [f"{name} = {value:.12g}" for name, value in (values or {}).items()]
    if len(shown) > _MOST_VALUES:
        shown[_MOST_VALUES // 2 : -_MOST_VALUES // 2] = ["..."]
    return f" where {', '.join(shown)}" if shown else ""


def _pole(witness: Witness) -> str:
    assert witness.across
    name = next(name for name, value in witness.point.items() if value != witness.across[name])
    low, high = sorted((witness.point[name], witness.across[name]))
    return f"has a pole between {name} = {low!r} and {high!r}"


def _fault(failure: Failure, node: Expr) -> str:
    args = [float(failure.probe[arg][0]) for arg in node.args]
    if (node.op == "/" and args[1] == 0) or (node.op == "^" and args[0] == 0):
        return "divides by zero"
    if node.op == "^" and args[0] < 0 and whole_exponent(node) is None:
        return f"raises {args[0]:.12g} to a power that is not a constant whole number"
    if node.op in ("log", "sqrt", "asin"):
        return f"takes the {node.op} of {args[0]:.17g}"
    if node.op == "clamp":
        return f"has crossed bounds, {args[1]:.12g} above {args[2]:.12g}"
    return "overflows"
