"""What a domain's file shows of memory and time. A law gets neither unless its author uses them."""

from __future__ import annotations

from autoaxiom.evolve.clock import TIME, reads_clock
from autoaxiom.evolve.lab import stated_values
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, call, distinct, symbols

_EPISODE = 60  # steps, up to which a run is an episode with an end that matters


def _written(domain: Domain) -> list[Expr]:
    """The file's rules, laws, red lines and metrics."""
    laws = (domain.law, *domain.baselines.values())
    roots = [*domain.rules.values(), *domain.nexts.values(), *domain.always, *domain.monitors]
    roots += [expr for law in laws for expr in law.rules.values()]
    return [*roots, *(metric.expr for metric in domain.metrics.values() if metric)]


def memories(domain: Domain) -> list[Expr]:
    return [node for node in distinct(*_written(domain)) if node.op in ("previous", "ewma")]


def clock_matters(domain: Domain) -> bool:
    """In a long run that is steady or periodic, a law could use the clock only to exploit the run's end."""
    aggregates = {metric.aggregate for metric in domain.metrics.values() if metric}
    short = domain.horizon is not None and domain.horizon.steps <= _EPISODE
    return short or bool(aggregates & {"total", "final"}) or reads_clock(*_written(domain))


def is_periodic(domain: Domain) -> bool:
    return TIME.name in symbols(*_written(domain))


def cycles(domain: Domain) -> list[Expr]:
    """The sine and cosine of each phase that the file writes, with which a law can lead or lag it."""
    known = {TIME.name, *stated_values(domain)}
    phases = {node.args[0]: None for node in distinct(*_written(domain)) if node.op in ("sin", "cos")}
    usable = [phase for phase in phases if TIME.name in symbols(phase) and set(symbols(phase)) <= known]
    return [call(op, phase) for phase in usable for op in ("sin", "cos")]
