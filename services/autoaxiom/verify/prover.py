"""From a law to its verdict."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from autoaxiom.language.check import Fault, check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.pointer import pointer
from autoaxiom.language.printer import show
from autoaxiom.verify.closed_loop import ClosedLoop, declared
from autoaxiom.verify.decision import Failure, first_failure
from autoaxiom.verify.explain import explain
from autoaxiom.verify.obligations import (
    Line,
    Obligation,
    assumptions,
    initial_obligations,
    red_lines,
    step_obligations,
)
from autoaxiom.verify.verdict import Verdict


@dataclass(frozen=True)
class Finding:
    """A verdict, with the working that repair needs."""

    verdict: Verdict
    faults: tuple[Fault, ...] = ()
    failure: Failure | None = None


@dataclass(frozen=True)
class _Setting:
    """All that laws with the same states share. `verdict` is what holds before any law acts."""

    lines: list[Line]
    verdict: Verdict


def verify(domain: Domain, law: Law, *, baseline: bool = False) -> Verdict:
    """Prove that the law is defined and keeps every red line, or say where it does not.

    The same arguments give the same verdict, unless it is marked `overran`.
    """
    began = time.perf_counter()
    verdict = examine(domain, law, baseline=baseline).verdict
    return replace(verdict, seconds=time.perf_counter() - began)


def examine(domain: Domain, law: Law, *, baseline: bool = False) -> Finding:
    if faults := check_law(domain, law, baseline=baseline):
        return Finding(_rejection(faults[0]), tuple(faults))
    flat = flatten(domain, law)
    setting = _setting(domain, law, flat)
    if not setting.verdict.proved:
        return Finding(setting.verdict)
    loop = ClosedLoop(flat)
    return _judge(loop, step_obligations(loop, setting.lines), law, setting.verdict)


def _rejection(fault: Fault) -> Verdict:
    where = pointer(fault.control, fault.path) if fault.control else None
    obligation = "the law is well formed"
    return Verdict(
        "rejected", 1, str(fault), obligation, pointer=where, control=fault.control, path=fault.path
    )


def _judge(loop: ClosedLoop, obligations: Iterable[Obligation], law: Law, proved: Verdict) -> Finding:
    failure = first_failure(loop, list(obligations))
    return Finding(proved) if failure is None else Finding(explain(failure, law, proved), failure=failure)


@lru_cache(maxsize=32)
def _settings(domain: Domain) -> dict[tuple[str, ...], _Setting]:
    return {}


def _setting(domain: Domain, law: Law, flat: Domain) -> _Setting:
    # The names of `previous` and `ewma` states say all about them. A baseline's own do not.
    known = _settings(domain) if law.rules.keys() <= domain.symbols.keys() and not law.states else {}
    key = tuple(flat.symbols)
    if (setting := known.get(key)) is None:
        lines = red_lines(domain, flat)
        setting = _Setting(lines, _before_the_law(domain, flat, lines))
        if len(known) < 64 and not setting.verdict.overran:
            known[key] = setting
    return setting


def _before_the_law(domain: Domain, flat: Domain, lines: list[Line]) -> Verdict:
    monitored = (
        *(f"monitor({show(condition)})" for condition in domain.monitors),
        *(f"eventually({show(condition)})" for condition in domain.eventually),
        *(f"limit {show(condition)}" for condition in domain.limits),
    )
    message = "The law is defined and keeps every red line, under the assumptions listed."
    proved = Verdict("proved", 2, message, assumptions=assumptions(flat), monitored=monitored)
    for symbol in flat.symbols.values():
        low, high, _ = declared(symbol)
        if low > high:
            message = f"No value of {symbol.name} lies in its range, so any proof would be empty."
            return replace(
                proved, status="rejected", tier=1, message=message, obligation="the ranges can be met"
            )
    loop = ClosedLoop(flat)
    return _judge(loop, initial_obligations(loop, lines), Law({}), proved).verdict
