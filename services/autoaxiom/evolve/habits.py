"""What a domain's file shows of memory and time. The search uses neither unless the file's author does.

In a long run, a law that can tell when the run ends scores better for it, say by draining a tank, and
is then wrong for ever after. Even a wave of its own tells it, by beating against the plant's.
"""

from __future__ import annotations

from collections.abc import Container

from autoaxiom.evolve.constants import stated_values, with_numbers
from autoaxiom.evolve.tidy import tidy
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, const, distinct, rewrite, sym, symbols

TIME = sym("t")
WAVES = ("sin", "cos")
_EPISODE = 60  # steps, up to which a run is an episode with an end that matters


def _laws(domain: Domain) -> list[Expr]:
    return [expr for law in (domain.law, *domain.baselines.values()) for expr in law.rules.values()]


def _plant(domain: Domain) -> list[Expr]:
    """The file's rules, draws, red lines and metrics."""
    roots = [*domain.rules.values(), *domain.nexts.values(), *domain.always, *domain.monitors]
    return [*roots, *(metric.expr for metric in domain.metrics.values() if metric)]


def memories(domain: Domain) -> list[Expr]:
    return [node for node in distinct(*_plant(domain), *_laws(domain)) if node.op in ("previous", "ewma")]


def clock_matters(domain: Domain) -> bool:
    """Whether a law may read `t` as it likes."""
    aggregates = {metric.aggregate for metric in domain.metrics.values() if metric}
    short = domain.horizon is not None and domain.horizon.steps <= _EPISODE
    return short or bool(aggregates & {"total", "final"}) or reads_clock(*_plant(domain), *_laws(domain))


def has_gait(domain: Domain) -> bool:
    """Whether the file's laws make waves of their own."""
    return has_wave(*_laws(domain))


def plant_phases(domain: Domain) -> list[Expr]:
    """The phases of the plant's own cycles. A law may follow them, and the tuner leaves them alone."""
    plant = distinct(*_plant(domain))
    written = Law({str(index): node.args[0] for index, node in enumerate(plant) if node.op in WAVES})
    phases = map(tidy, with_numbers(written, stated_values(domain)).rules.values())
    return [phase for phase in dict.fromkeys(phases) if symbols(phase) == [TIME.name]]


def has_wave(*exprs: Expr) -> bool:
    return any(node.op in WAVES and TIME in distinct(node) for node in distinct(*exprs))


def reads_clock(*exprs: Expr, phases: Container[Expr] | None = None) -> bool:
    """Whether `t` appears outside a sine or cosine: of one of `phases`, if they are given."""

    def blank(node: Expr) -> Expr:
        return const(0) if node.op in WAVES and (phases is None or node.args[0] in phases) else node

    return TIME in distinct(*(rewrite(expr, blank) for expr in exprs))
