"""What a domain's file shows of its set points, its cycles and time. The search keeps to these."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autoaxiom.language.check import readable
from autoaxiom.language.domain import DISTRIBUTIONS, Domain
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite, sym, symbols
from autoaxiom.language.size import domain_cache

TIME = sym("t")
WAVES = ("sin", "cos")
COMPARISONS = ("<", "<=", ">", ">=")
_CURVES = ("sqrt", "exp", "log", "tanh")
_EPISODE = 60  # steps, up to which a run is an episode with an end that matters
_LARGEST_FEATURE = 12  # nodes


@dataclass(frozen=True)
class Conventions:
    # The values that the file wants something to meet: params, and numbers in the metrics.
    set_points: frozenset[Expr]
    # What the metrics charge the size of, and the differences that the file takes from a set point.
    # They may read hidden states.
    deviations: tuple[Expr, ...]
    # The arguments of the plant's own sines of time, as they are written.
    phases: tuple[Expr, ...]
    # Functions of what a law can read that the plant or the file's laws use.
    features: tuple[Expr, ...]
    # The params that only laws read, with their values. They are gains, and may be tuned.
    gains: dict[str, float]
    # Whether a law may read `t` as it likes. In a long run, one that can tell when the run ends scores
    # better for it, say by draining a tank, and is then wrong for ever after.
    clock_matters: bool
    # Whether the file itself reads it.
    clock_is_read: bool
    # Whether the present readings leave something out, which is when memory usually pays.
    partly_observed: bool

    def is_atom(self, node: Expr) -> bool:
        """Whether a part is never opened, tuned or rounded: an error from a set point, or a plant's cycle."""
        if node.op in WAVES:
            return node.args[0] in self.phases
        return node.op == "-" and any(a in self.set_points and is_reading(b) for a, b in _both_ways(node))


@domain_cache
def conventions_of(domain: Domain) -> Conventions:
    metrics = [metric for metric in domain.metrics.values() if metric]
    laws = [expr for law in (domain.law, *domain.baselines.values()) for expr in law.formulas]
    plant = [*domain.rules.values(), *domain.nexts.values(), *domain.always, *domain.monitors]
    plant += [metric.expr for metric in metrics]
    params = {symbol.name for symbol in domain.with_role("param")}
    scored = _with_their_rules(domain, [metric.expr for metric in metrics])

    charged = [node.args[0] for node in distinct(*scored) if node.op == "abs" or node.args[1:] == (const(2),)]
    charged = [_local_rule(domain, node) for node in charged if not set(symbols(node)) & set(domain.controls)]
    aims = [(a, b) for node in distinct(*scored) if node.op == "-" for a, b in _both_ways(node)]
    aims += [
        (a, b) for node in distinct(*laws) if node.op in ("-", *COMPARISONS) for a, b in _both_ways(node)
    ]
    aims = [(a, b) for a, b in aims if is_reading(a) and is_reading(b)]
    aims = [(a, b) for a, b in aims if _name(a) in params and _name(b) not in (*params, *domain.controls)]
    numbers = [a for node in charged if node.op == "-" for a, _ in _both_ways(node) if a.op == "const"]
    set_points = frozenset([*(a for a, _ in aims), *numbers])

    read_by_plant = {*symbols(*plant, *([domain.objective.expr] if domain.objective else []))}
    gains = {
        name: value
        for name, value in domain.stated_values.items()
        if name not in read_by_plant and sym(name) not in set_points
    }
    waves = (node.args[0] for node in distinct(*plant) if node.op in WAVES)
    phases = tuple(dict.fromkeys(p for p in waves if set(symbols(p)) - params - {"dt"} == {TIME.name}))
    short = domain.horizon is not None and domain.horizon.steps <= _EPISODE
    summed = any(metric.aggregate in ("total", "final") for metric in metrics)
    clock_is_read = reads_clock(*plant, *laws)
    return Conventions(
        set_points=set_points,
        deviations=tuple(dict.fromkeys([*(a - b for a, b in aims), *charged])),
        phases=phases,
        features=tuple(dict.fromkeys(_features(domain, plant, laws))),
        gains=gains,
        clock_matters=short or summed or clock_is_read,
        clock_is_read=clock_is_read,
        partly_observed=_is_partly_observed(domain, plant),
    )


def is_reading(node: Expr) -> bool:
    """Whether a node is a symbol, or one element of one."""
    return node.op == "sym" or (node.op == "at" and node.args[0].op == "sym")


def reads_clock(*exprs: Expr, phases: Collection[Expr] | None = None) -> bool:
    """Whether `t` appears outside a sine or cosine: of one of `phases`, if they are given."""

    def blank(node: Expr) -> Expr:
        return const(0) if node.op in WAVES and (phases is None or node.args[0] in phases) else node

    return TIME in distinct(*(rewrite(expr, blank) for expr in exprs))


def _name(reading: Expr) -> str:
    return reading.name or reading.args[0].name


def _both_ways(node: Expr) -> tuple[tuple[Expr, Expr], ...]:
    a, b = node.args
    return (a, b), (b, a)


def _local_rule(domain: Domain, node: Expr) -> Expr:
    rule = domain.rules.get(node.name) if node.name not in domain.symbols else None
    return node if rule is None or rule.op in DISTRIBUTIONS else rule


def _with_their_rules(domain: Domain, exprs: list[Expr]) -> list[Expr]:
    """The expressions, and each rule that they read in the same step."""
    rules = dict(domain.rules)
    for expr in exprs:
        exprs += [rules.pop(name) for name in symbols(expr) if name in rules]
    return exprs


def _features(domain: Domain, plant: list[Expr], laws: list[Expr]) -> Iterator[Expr]:
    sensed = {symbol.name for symbol in readable(domain)}
    params = {symbol.name for symbol in domain.with_role("param")}
    in_laws = set(distinct(*laws))
    for node in distinct(*plant, *laws):
        read = set(symbols(node)) if node.size <= _LARGEST_FEATURE else set()
        if node.op in ("previous", "ewma") and read <= {*sensed, *domain.controls}:
            yield node
        elif read <= sensed and read - params:
            # A sine of time alone is among the phases, or else it is a law's own.
            if node.op in WAVES:
                yield from (call(wave, *node.args) for wave in WAVES)
            elif TIME.name not in read and (
                node.op in _CURVES or (node.op in ("-", "/") and node in in_laws)
            ):
                yield node


def _is_partly_observed(domain: Domain, plant: list[Expr]) -> bool:
    remembers = any(node.op in ("previous", "ewma") for node in distinct(*plant))
    sensed = [domain.rules[symbol.name] for symbol in domain.with_role("aux") if symbol.name in domain.rules]
    noisy = any(rule.op in DISTRIBUTIONS for rule in _with_their_rules(domain, sensed))
    return bool(domain.with_role("hidden") or domain.plant or domain.series or remembers or noisy)
