"""Which expression made a run undefined.

A run keeps only the name of the symbol that a fault reached. So the seed is run again with some of the
partial operations made total. That changes nothing before the fault, and moves it only if it was theirs.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, NamedTuple

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, call, distinct, rewrite, symbols
from autoaxiom.language.operators import OPERATORS, constant_value
from autoaxiom.language.printer import show
from autoaxiom.simulate.outcome import Failure, Outcome

if TYPE_CHECKING:
    from autoaxiom.simulate.simulator import Simulator

_LONGEST = 120  # characters that are quoted
# The exponential of anything much larger is past the largest double.
_LARGEST_EXPONENT = 709.78


class _Total(NamedTuple):
    """An operation that is the same wherever the partial one is defined, and how that one goes wrong."""

    node: Expr
    problem: str


def with_cause(
    simulator_of: Callable[[Domain], Simulator], domain: Domain, law: Law, outcome: Outcome
) -> Outcome:
    """The outcome, with the expression at fault in the message of any fault."""
    failure = outcome.failure
    if failure is None or failure.kind != "fault" or failure.seed is None:
        return outcome
    cause = _culprit(simulator_of, domain, law, failure, failure.seed) or _formula(
        domain, law, failure.symbol
    )
    return (
        replace(outcome, failure=replace(failure, message=f"{failure.message}: {cause}"))
        if cause
        else outcome
    )


def _culprit(
    simulator_of: Callable[[Domain], Simulator], domain: Domain, law: Law, failure: Failure, seed: int
) -> str | None:
    formulas = *law.formulas, *_formulas(domain).values(), *domain.always, *domain.monitors
    formulas += *domain.eventually, *domain.until
    suspects = [(node, total.problem) for node in distinct(*formulas) if (total := _total(node))]

    def moves_the_fault(last: int) -> bool:
        mend = _mender(node for node, _ in suspects[: last + 1])
        return simulator_of(_mapped(domain, mend)).run(law.map(mend), [seed]).failure != failure

    try:
        # A plant that does not repeat itself would put the blame on the first suspect.
        if not suspects or simulator_of(domain).run(law, [seed]).failure != failure:
            return None
        first = bisect_left(range(len(suspects)), True, key=moves_the_fault)
    except InputError:  # the longer formulas may pass a limit
        return None
    return f"{_quoted(suspects[first][0])} {suspects[first][1]}" if first < len(suspects) else None


def _formula(domain: Domain, law: Law, symbol: str) -> str | None:
    """For a fault that no single operation explains, such as a product that overflows."""
    formula = {**_formulas(domain), **law.nexts, **law.rules}.get(symbol.partition("[")[0])
    return f"it is computed from {_quoted(formula)}" if formula else None


def _formulas(domain: Domain) -> dict[str, Expr]:
    """By the name that a failure has for each."""
    metrics = {name: metric.expr for name, metric in domain.metrics.items() if metric}
    objective = {"the objective": domain.objective.expr} if domain.objective else {}
    return {**domain.rules, **domain.updates, **metrics, **objective}


def _mender(nodes: Iterable[Expr]) -> Callable[[Expr], Expr]:
    """`nodes` come after their own parts, so each is recognised once those have been replaced."""
    totals: dict[Expr, Expr] = {}

    def mend(expr: Expr) -> Expr:
        return rewrite(expr, lambda node: totals.get(node, node))

    for node in nodes:
        if total := _total(mended := mend(node)):
            totals[mended] = total.node
    return mend


def _total(node: Expr) -> _Total | None:
    operator, op, args = OPERATORS.get(node.op), node.op, node.args
    if operator is None or len(args) != len(operator.takes) or isfinite(constant_value(node)):
        return None
    if op in ("/", "mod") and not abs(constant_value(args[1])) > 0:
        return _Total(call(op, args[0], call("if", call("==", args[1], 0), 1, args[1])), "divides by zero")
    if op == "^":
        return _total_power(*args)
    if op == "clamp" and symbols(*args[1:]):
        return _Total(call(op, *args[:2], call("max", *args[1:])), "has crossed bounds")
    if op == "exp":
        return _Total(call(op, call("min", args[0], _LARGEST_EXPONENT)), "overflows")
    if support := operator.support:
        inside = call(">=" if support.includes_low else ">", args[0], support.low)
        inside = call("and", inside, call("<=", args[0], support.high)) if isfinite(support.high) else inside
        return _Total(
            call(op, call("if", inside, args[0], 1)), f"has an argument for which {op} is not defined"
        )
    return None


def _total_power(base: Expr, exponent: Expr) -> _Total | None:
    pole = call("and", call("==", base, 0), call("<", exponent, 0))
    if not constant_value(exponent).is_integer():
        wrong, problem = call("or", pole, call("<", base, 0)), "has a base that is not positive"
    elif constant_value(exponent) < 0:
        wrong, problem = pole, "divides by zero"
    else:
        return None
    return _Total(call("^", call("if", wrong, 1, base), exponent), problem)


def _mapped(domain: Domain, change: Callable[[Expr], Expr]) -> Domain:
    """With `change` applied to each formula that a run computes, other than the law's."""
    objective = domain.objective
    return replace(
        domain,
        rules={name: change(expr) for name, expr in domain.rules.items()},
        nexts={name: change(expr) for name, expr in domain.nexts.items()},
        rates={name: change(expr) for name, expr in domain.rates.items()},
        always=tuple(map(change, domain.always)),
        monitors=tuple(map(change, domain.monitors)),
        eventually=tuple(map(change, domain.eventually)),
        until=tuple(map(change, domain.until)),
        metrics={
            name: each and replace(each, expr=change(each.expr)) for name, each in domain.metrics.items()
        },
        objective=objective and replace(objective, expr=change(objective.expr)),
    )


def _quoted(expr: Expr) -> str:
    text = show(expr)
    return f"'{text}'" if len(text) <= _LONGEST else f"'{text[: _LONGEST - 3]}...'"
