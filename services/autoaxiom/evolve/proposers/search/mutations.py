"""The paper's ten operators (its appendix A1), as rewrites of one formula.

Most of them leave the law's values about where they were, and give the tuner a new direction to
move in. A rewrite that finds nothing to act on gives None.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from autoaxiom.evolve.conventions import COMPARISONS, TIME
from autoaxiom.evolve.proposers.search import forms, memory
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.proposers.search.signals import SHORT_VECTOR
from autoaxiom.evolve.tuning.template import parts
from autoaxiom.language.ir import Expr, Path, call, const, distinct, node_at, replace_at, replaced, symbols

# The most nodes of a part that is replaced, and of one that is taken from another law.
_REPLACED_SIZE, _DONATED_SIZE = 7, 15
# Above this correlation, two parts do the same job.
_ALIKE = 0.5
# A new term moves its formula by about this share of its usual moves, and a new factor by this share of 1.
_TERM_SIZE, _FACTOR_SIZE = 0.3, 0.15
# A notch's half-width, as a share of its signal's spread.
_NARROWEST_NOTCH, _WIDEST_NOTCH = 0.1, 0.7
# An end game takes at most this share of a run, or else sets in as one of these powers of the time.
_LONGEST_END_GAME, _END_GAME_POWERS = 0.3, (1, 2, 4)


class Mutation(NamedTuple):
    operator: str
    rewrite: Callable[[Expr, Shapes], Expr | None]
    weight: float  # how often it is drawn


def _parts(expr: Expr, shapes: Shapes) -> list[tuple[Path, Expr]]:
    return list(parts(expr, shapes.signals.conventions))


def _pick(expr: Expr, shapes: Shapes, wanted: Callable[[Expr], bool]) -> tuple[Path, Expr] | None:
    found = [(path, node) for path, node in _parts(expr, shapes) if wanted(node)]
    return shapes.rng.choice(found) if found else None


def _site(expr: Expr, shapes: Shapes) -> tuple[Path, Expr]:
    """The root as often as not, or else any branch, side of a comparison or function's argument below it."""
    if shapes.rng.random() < 0.5 and expr.op != "if":
        return (), expr
    # Inside a sum or a product, a new term would do what one at the top does.
    closed = ("+", "-", "*", "neg", "vector", "sum")
    sites = [
        (path, node)
        for path, node in _parts(expr, shapes)
        if not path or node_at(expr, path[:-1]).op not in closed
    ]
    return shapes.rng.choice(sites)


def _size_at(path: Path, node: Expr, shapes: Shapes) -> float:
    return shapes.sample.spread(node) if path else shapes.scale


def _add(expr: Expr, shapes: Shapes, term: Expr) -> Expr:
    path, node = _site(expr, shapes)
    return replace_at(expr, path, node + shapes.weighted(term, _TERM_SIZE * _size_at(path, node, shapes)))


def _varies(node: Expr) -> bool:
    return bool(symbols(node))


def recast(expr: Expr, shapes: Shapes) -> Expr | None:
    """Read a signal on another scale: its root, its logarithm, its square."""
    site = _pick(expr, shapes, lambda node: node in shapes.signals.weights)
    return site and replace_at(expr, site[0], shapes.matched(shapes.curve(site[1]), site[1]))


def reweigh(expr: Expr, shapes: Shapes) -> Expr | None:
    """Weigh a vector by another wherever it is read, as a priority by size becomes one by size for its
    worth.
    """
    signals = shapes.signals
    vectors = [x for x in signals.readings if shapes.sample.length(x)]
    pairs = [
        (x, y) for x in vectors if x in distinct(expr) for y in vectors if y != x and signals.lowest(y) >= 0
    ]
    if not pairs:
        return None
    x, y = shapes.rng.choice(pairs)
    return replaced(expr, x, shapes.one_of((2, lambda: shapes.ratio(x, y)), (1, lambda: x * y)))


def bend(expr: Expr, shapes: Shapes) -> Expr | None:
    """Pass a whole sub-expression through a curve."""
    path, node = _site(expr, shapes)
    return replace_at(expr, path, shapes.matched(shapes.curve(node), node)) if _varies(node) else None


def add_term(expr: Expr, shapes: Shapes) -> Expr:
    return _add(expr, shapes, shapes.term())


def add_factor(expr: Expr, shapes: Shapes) -> Expr:
    path, node = _site(expr, shapes)
    return replace_at(expr, path, node * (shapes.weighted(shapes.term(), _FACTOR_SIZE) + 1))


def rescale(expr: Expr, shapes: Shapes) -> Expr:
    """Give a part a gain and an offset of its own."""
    path, node = _site(expr, shapes)
    offset = shapes.draft.around(0, _TERM_SIZE * _size_at(path, node, shapes))
    gain = shapes.draft.positive(0.5, 2) if shapes.rng.random() < 0.5 else const(1)
    return replace_at(expr, path, gain * node + offset)


def substitute(expr: Expr, shapes: Shapes) -> Expr | None:
    """Put another term in a part's place."""
    site = _pick(expr, shapes, lambda node: _varies(node) and node.size <= _REPLACED_SIZE)
    return site and replace_at(expr, site[0], shapes.matched(shapes.term(), site[1]))


def borrow(expr: Expr, shapes: Shapes) -> Expr | None:
    """Take a part of another good law, beside this one or in place of a part that acts like it."""

    def usable(node: Expr) -> bool:
        return _varies(node) and node.size <= _DONATED_SIZE and set(symbols(node)) <= known

    known = {*shapes.sample.domain.symbols, TIME.name}
    donor = _pick(shapes.rng.choice(shapes.donors), shapes, usable) if shapes.donors else None
    site = _pick(expr, shapes, _varies)
    if donor and site and abs(shapes.sample.correlation(donor[1], site[1])) > _ALIKE:
        return replace_at(expr, site[0], shapes.matched(donor[1], site[1]))
    return donor and _add(expr, shapes, donor[1])


def promote(expr: Expr, shapes: Shapes) -> Expr | None:
    """Let a constant follow a signal: a scheduled gain, a moving threshold."""
    site = _pick(expr, shapes, lambda node: node.op == "const")
    if site is None:
        return None
    path, node = site
    signal = shapes.signal() if shapes.rng.random() < 0.7 else shapes.term()
    return replace_at(
        expr, path, shapes.weighted(signal, _FACTOR_SIZE * (abs(node.value) or shapes.scale)) + node
    )


def saturate(expr: Expr, shapes: Shapes) -> Expr | None:
    """Limit a part, by a level or by another formula."""
    path, node = _site(expr, shapes)
    if not _varies(node):
        return None
    limit = shapes.one_of(
        (2, lambda: shapes.threshold(node)),
        (1, lambda: shapes.matched(shapes.signal(), node) if path else forms.few_terms(shapes)),
    )
    return replace_at(expr, path, call(shapes.rng.choice(("min", "max")), node, limit))


def switch(expr: Expr, shapes: Shapes) -> Expr | None:
    """Do something else under a condition."""

    def on_own_value() -> Expr:
        passes = call(shapes.rng.choice(("<", ">")), expr, shapes.threshold(expr))
        return call("if", passes, shapes.extreme(), expr)

    def to_linear() -> Expr:
        linear = forms.pd(shapes) or forms.state_feedback(shapes)
        return call("if", shapes.condition(), linear, expr)

    return shapes.one_of(
        (3, lambda: call("if", shapes.condition(), shapes.extreme(), expr)),
        (1.5, lambda: expr + call("if", shapes.condition(), shapes.gain(1, shapes.scale), 0)),
        (0.7 * _varies(expr), on_own_value),
        (1, to_linear),
    )


def notch(expr: Expr, shapes: Shapes) -> Expr | None:
    """Where a long control ranks options, pass over those in a band, as good ones can lie on both sides of
    it.
    """
    if shapes.element is not None or (shapes.control.length or 0) <= SHORT_VECTOR:
        return None
    sample = shapes.sample
    site = _pick(expr, shapes, lambda node: bool(sample.length(node)) and node.size <= _REPLACED_SIZE)
    x = expr if site is None or (expr.size <= _REPLACED_SIZE and _varies(expr)) else site[1]
    spread = sample.spread(x)
    width = shapes.draft.positive(_NARROWEST_NOTCH * spread, _WIDEST_NOTCH * spread)
    inside = call("<", call("abs", x - shapes.threshold(x)), width)
    return call("if", inside, shapes.draft.among(shapes.control.bounds or sample.values(expr)), expr)


def narrow_condition(expr: Expr, shapes: Shapes) -> Expr | None:
    """Join another condition to that of a switch."""
    site = _pick(expr, shapes, lambda node: node.op == "if")
    if site is None:
        return None
    joined = call(shapes.rng.choice(("and", "or")), site[1].args[0], shapes.condition())
    return replace_at(expr, (*site[0], 0), joined)


def add_signal(expr: Expr, shapes: Shapes) -> Expr:
    """Feed back one more signal, the gap between two, or a cycle of the plant."""
    x, signals = shapes.signal(), shapes.signals
    term = shapes.one_of(
        (3, lambda: x),
        (bool(signals.alike(x)), lambda: x - shapes.rng.choice(signals.alike(x))),
        (len(signals.cycles), lambda: shapes.rng.choice(signals.cycles)),
        (0.5 * signals.clocked, lambda: shapes.ratio(x, TIME)),
    )
    return _add(expr, shapes, term)


def end_game(expr: Expr, shapes: Shapes) -> Expr | None:
    """Where a run's end matters, act otherwise as it nears, since a move has ever less time to pay."""
    horizon = shapes.sample.domain.horizon
    if horizon is None or not shapes.signals.conventions.clock_matters:
        return None
    end = horizon.steps * horizon.dt

    def last_steps() -> Expr:
        left = shapes.draft.positive(horizon.dt, max(_LONGEST_END_GAME * end, horizon.dt))
        return call("if", call(">", TIME, const(end) - left), shapes.extreme(), expr)

    return shapes.one_of(
        (1, last_steps),
        (1, lambda: _add(expr, shapes, shapes.ratio(const(1), TIME))),
        (1, lambda: _add(expr, shapes, TIME ** shapes.rng.choice(_END_GAME_POWERS))),
    )


def add_every_signal(expr: Expr, shapes: Shapes) -> Expr:
    return expr + shapes.full_feedback(_TERM_SIZE * shapes.scale)


def soften(expr: Expr, shapes: Shapes) -> Expr | None:
    """Replace a switch by its expectation under noise."""
    site = _pick(expr, shapes, lambda node: node.op == "if" and node.args[0].op in COMPARISONS)
    if site is None:
        return None
    condition, yes, no = site[1].args
    margin = condition.args[0] - condition.args[1]
    usual = 1 / shapes.sample.spread(margin)
    sharpness = shapes.draft.positive(2 * usual, 30 * usual) * (1 if condition.op[0] == ">" else -1)
    return replace_at(expr, site[0], no + (yes - no) * call("sigmoid", sharpness * margin))


def add_statistic(expr: Expr, shapes: Shapes) -> Expr:
    """A statistic of a vector, or a square-root margin for noise."""
    statistics = shapes.signals.statistics
    term = shapes.one_of(
        (2 * bool(statistics), lambda: shapes.rng.choice(statistics)),
        (1, lambda: shapes.root(shapes.signal())),
    )
    return _add(expr, shapes, term)


PLAIN_MUTATIONS = (
    Mutation("OP_RECAST", recast, 1.5),
    Mutation("OP_RECAST", reweigh, 1.0),
    Mutation("OP_MAP", bend, 1.0),
    Mutation("OP_TRANSFORM", add_term, 2.8),
    Mutation("OP_TRANSFORM", add_factor, 0.7),
    Mutation("OP_TRANSFORM", rescale, 0.4),
    Mutation("OP_SUBSTITUTE", substitute, 1.2),
    Mutation("OP_EQUIV", borrow, 0.8),
    Mutation("OP_PROMOTE", promote, 1.2),
    Mutation("OP_BOUNDARY", saturate, 1.2),
    Mutation("OP_BOUNDARY", switch, 1.8),
    Mutation("OP_BOUNDARY", notch, 2.0),
    Mutation("OP_BOUNDARY", narrow_condition, 0.4),
    Mutation("OP_DYNAMICS", add_signal, 1.2),
    Mutation("OP_DYNAMICS", end_game, 2.0),
    Mutation("OP_DYNAMICS", add_every_signal, 0.4),
    Mutation("OP_DYNAMICS", memory.feed_state, 1.2),
    Mutation("OP_STATISTICAL", soften, 0.4),
    Mutation("OP_STATISTICAL", add_statistic, 0.3),
)
REMEMBERING_MUTATIONS = (
    Mutation("OP_DYNAMICS", memory.add_integrator, 1.0),
    Mutation("OP_DYNAMICS", memory.add_reset, 0.5),
    Mutation("OP_DYNAMICS", memory.add_difference, 0.6),
    Mutation("OP_DYNAMICS", memory.add_filter, 1.2),
    Mutation("OP_DYNAMICS", memory.add_recent_control, 1.2),
    Mutation("OP_DYNAMICS", memory.add_observer, 0.4),
    Mutation("OP_DYNAMICS", memory.add_latch, 0.5),
    Mutation("OP_DYNAMICS", memory.add_timer, 0.4),
)
# The tenth acts on the whole law, and drops a part or a state.
REDUCE = "OP_REDUCE"
PAPER_OPERATORS = (*dict.fromkeys(mutation.operator for mutation in PLAIN_MUTATIONS), REDUCE)
