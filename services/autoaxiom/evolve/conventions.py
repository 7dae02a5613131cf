"""What a domain's file shows of its set points, its cycles and time. The search keeps to these."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from autoaxiom.language.algebra import expand, shortened
from autoaxiom.language.check import readable
from autoaxiom.language.domain import DISTRIBUTIONS, Domain
from autoaxiom.language.forms import MEMORY
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite, sym, symbols
from autoaxiom.language.operators import CONSTANTS
from autoaxiom.language.size import domain_cache

TIME = sym("t")
# The built-in names that never change.
FIXED = {"dt", *CONSTANTS}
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
    # The errors that are read through a sensor's gain and offset, such as `target - (kelvin - 273)`.
    calibrated: frozenset[Expr]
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
        if node in self.calibrated:
            return True
        if node.op == "/":
            return is_reading(node.args[0]) and self.reads_only_set_points(node.args[1])
        return node.op == "-" and any(self.is_set_point(a) and is_reading(b) for a, b in _both_ways(node))

    def is_set_point(self, node: Expr) -> bool:
        return node in self.set_points or (node.op == "at" and node.args[0] in self.set_points)

    @cached_property
    def named_set_points(self) -> frozenset[str]:
        """The params among the set points, which a user may change after the search."""
        return frozenset(symbols(*self.set_points))

    def reads_only_set_points(self, node: Expr) -> bool:
        """Whether a part such as `target - 3` would pass for a number in every simulation."""
        if not self.named_set_points or node.size > _LARGEST_FEATURE:
            return False
        read = symbols(node)
        return bool(read) and self.named_set_points.issuperset(read)


@domain_cache
def conventions_of(domain: Domain) -> Conventions:
    metrics = [metric for metric in domain.metrics.values() if metric]
    laws = [expr for law in (domain.law, *domain.baselines.values()) for expr in law.formulas]
    plant = [
        *domain.rules.values(),
        *domain.updates.values(),
        *domain.always,
        *domain.monitors,
        *domain.until,
    ]
    plant += [metric.expr for metric in metrics]
    params = {symbol.name for symbol in domain.with_role("param")}
    scored = with_their_rules(domain, [metric.expr for metric in metrics])

    charged = [node.args[0] for node in distinct(*scored) if node.op == "abs" or node.args[1:] == (const(2),)]
    charged = [_local_rule(domain, node) for node in charged if not set(symbols(node)) & set(domain.controls)]
    aims = [(a, b) for node in distinct(*scored) if node.op == "-" for a, b in _both_ways(node)]
    aims += [
        (a, b) for node in distinct(*laws) if node.op in ("-", *COMPARISONS) for a, b in _both_ways(node)
    ]
    shares = [node.args[0] for node in charged if node.op == "-" and node.args[1] == const(1)]
    shares += [node.args[1] for node in charged if node.op == "-" and node.args[0] == const(1)]
    aims += [(share.args[1], share.args[0]) for share in shares if share.op == "/"]
    aims = [(a, _unsmoothed(b)) for a, b in aims if is_reading(a) and is_reading(_unsmoothed(b))]
    aims = [(a, b) for a, b in aims if _name(a) in params and _name(b) not in (*params, *domain.controls)]
    numbers = [a for node in charged if node.op == "-" for a, _ in _both_ways(node) if a.op == "const"]
    set_points = frozenset([*(a for a, _ in aims), *numbers])
    calibrated = {b: a - sensed for a, b in aims if (sensed := _calibrated(domain, b))}
    deviations = [d for d in (*(a - b for a, b in aims), *charged) if calibrated.keys().isdisjoint(d.args)]

    read_by_plant = {*symbols(*plant, *([domain.objective.expr] if domain.objective else []))}
    gains = {
        name: value
        for name, value in domain.stated_values.items()
        if name not in read_by_plant and sym(name) not in set_points
    }
    waves = (node.args[0] for node in distinct(*plant) if node.op in WAVES)
    phases = tuple(dict.fromkeys(p for p in waves if set(symbols(p)) - params - FIXED == {TIME.name}))
    short = domain.horizon is not None and domain.horizon.steps <= _EPISODE
    judged_at_the_end = any(metric.aggregate == "final" for metric in metrics)
    clock_is_read = reads_clock(*plant, *laws)
    return Conventions(
        set_points=set_points,
        deviations=tuple(dict.fromkeys([*calibrated.values(), *deviations])),
        calibrated=frozenset(calibrated.values()),
        phases=phases,
        features=tuple(dict.fromkeys(_features(domain, plant, laws))),
        gains=gains,
        clock_matters=short or judged_at_the_end or clock_is_read,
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


def _calibrated(domain: Domain, quantity: Expr) -> Expr | None:
    """A hidden quantity, from a sensor with a gain or an offset. None if some sensor reads it plainly."""
    sensed = readable(domain)
    if _name(quantity) in (symbol.name for symbol in sensed):
        return None
    found = []
    for sensor in (symbol for symbol in sensed if symbol.name in domain.rules and not symbol.length):
        rule = domain.rules[sensor.name]
        terms = expand(rule.args[0] if rule.op == "clamp" else rule)
        gain, offset = terms.pop((quantity,), 0), terms.pop((), 0)
        rest = symbols(*(factor for term in terms for factor in term))
        if gain and not any(name in domain.symbols for name in rest):  # all else is noise
            found.append(shortened((sym(sensor.name) - float(offset)) / float(gain)))
    return None if any(map(is_reading, found)) else next(iter(found), None)


def _unsmoothed(node: Expr) -> Expr:
    return node.args[0] if node.op in MEMORY else node


def _name(reading: Expr) -> str:
    return reading.name or reading.args[0].name


def _both_ways(node: Expr) -> tuple[tuple[Expr, Expr], ...]:
    a, b = node.args
    return (a, b), (b, a)


def _local_rule(domain: Domain, node: Expr) -> Expr:
    rule = domain.rules.get(node.name) if node.name not in domain.symbols else None
    return node if rule is None or rule.op in DISTRIBUTIONS else rule


def with_their_rules(domain: Domain, exprs: list[Expr]) -> list[Expr]:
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
        read = set(symbols(node)) - (CONSTANTS.keys() - sensed) if node.size <= _LARGEST_FEATURE else set()
        if node.op in MEMORY and read <= {*sensed, *domain.controls}:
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
    remembers = any(node.op in MEMORY for node in distinct(*plant))
    sensed = [domain.rules[symbol.name] for symbol in domain.with_role("aux") if symbol.name in domain.rules]
    noisy = any(rule.op in DISTRIBUTIONS for rule in with_their_rules(domain, sensed))
    return bool(domain.with_role("hidden") or domain.plant or domain.series or remembers or noisy)
