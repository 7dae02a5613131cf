"""A red line often holds because of the limits around a law, whatever the law inside them does."""

from __future__ import annotations

from dataclasses import replace
from math import inf

from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, rewrite, sym
from autoaxiom.verify.closed_loop import Input, declared
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.scope import Scope

_LIMITERS = ("min", "max", "clamp", "round")


def _core(control: Expr) -> Expr | None:
    """What the control's limits enclose, if one of them varies. It is defined if the control is."""
    varies = False
    while control.op in _LIMITERS:
        varies |= any(limit.op != "const" for limit in control.args[1:])
        control = control.args[0]
    return control if varies and control.args else None


def outline(obligation: Obligation, flat: Domain, scope: Scope) -> tuple[Obligation, dict[str, Input]] | None:
    """A stronger obligation, in which each core is a free input, and those inputs.

    It is simpler, and the same for most laws inside the same limits, so the solver's answer is reused.
    """
    names: dict[Expr, Expr] = {}
    inputs = {}
    for name in flat.law.rules:
        control = obligation.step.values.get(name)
        if control in obligation.total and control and (core := _core(control)):
            (low, high, _), bounds = declared(flat.symbols[name]), scope.enclose(core)
            names[core] = sym(label := f"the core of {name}")
            inputs[label] = Input(low if bounds.low >= low else -inf, high if bounds.high <= high else inf)
    claim = rewrite(obligation.claim, lambda node: names.get(node, node)) if names else obligation.claim
    return None if claim is obligation.claim else (replace(obligation, claim=claim), inputs)
