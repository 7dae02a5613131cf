"""The paper's ten operators (its appendix A1), as rewrites of the IR.

Most of them leave the law's values about where they were, and give the tuner a new direction to
move in. A rewrite that finds nothing to act on gives None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from autoaxiom.evolve.habits import TIME
from autoaxiom.evolve.pruning import parts, reductions
from autoaxiom.evolve.search.shapes import Shapes
from autoaxiom.language.ir import Expr, Path, call, const, replace_at, symbols

# A rewrite sees the law, the shapes to draw from, and the same control's rule in other good laws.
Rewrite = Callable[[Expr, Shapes, Sequence[Expr]], Expr | None]


def _pick(expr: Expr, shapes: Shapes, wanted: Callable[[Expr], bool]) -> tuple[Path, Expr] | None:
    found = [(path, node) for path, node in parts(expr) if wanted(node)]
    return shapes.rng.choice(found) if found else None


def _site(expr: Expr, shapes: Shapes) -> tuple[Path, Expr]:
    """The root as often as not, or else any sum, branch or function's argument below it."""
    if shapes.rng.random() < 0.5 and expr.op != "if":
        return (), expr
    sites = {
        (*path, index): arg
        for path, node in parts(expr)
        if node.op not in ("+", "-", "*", "neg")
        for (index, *deeper), arg in list(parts(node))[1:]
        if not deeper
    }
    compared = {path: node for path, node in parts(expr) if len(path) > 1 and _is_compared(expr, path)}
    return shapes.rng.choice([((), expr), *sites.items(), *compared.items()])


def _is_compared(expr: Expr, path: Path) -> bool:
    for index in path[:-1]:
        expr = expr.args[index]
    return expr.op in ("<", "<=", ">", ">=")


def _add(expr: Expr, shapes: Shapes, term: Expr) -> Expr:
    path, node = _site(expr, shapes)
    size = shapes.sample.spread(node) if path else shapes.scale
    return replace_at(expr, path, node + shapes.weighted(term, size / 50))


def _varies(node: Expr) -> bool:
    return bool(symbols(node))


def recast(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr | None:
    """Read a signal on another scale: its root, its logarithm, its square."""
    site = _pick(expr, shapes, lambda node: node in shapes.signals or node == TIME)
    return site and replace_at(expr, site[0], shapes.matched(shapes.curve(site[1]), site[1]))


def map_(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr | None:
    """Pass a whole sub-expression through a curve."""
    path, node = _site(expr, shapes)
    return replace_at(expr, path, shapes.matched(shapes.curve(node), node)) if _varies(node) else None


def transform(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr:
    """Expand by one more term, or by one more factor."""
    if shapes.rng.random() < 0.8:
        return _add(expr, shapes, shapes.term())
    path, node = _site(expr, shapes)
    return replace_at(expr, path, node * (shapes.weighted(shapes.term(), 0.02) + 1))


def reduce_(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr | None:
    """Drop a term, a factor or a branch."""
    shorter = reductions(expr, shapes.sample)
    return shapes.rng.choice(shorter) if shorter else None


def substitute(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr:
    """Put another term in a part's place, or another shape in the whole law's."""
    site = _pick(expr, shapes, lambda node: _varies(node) and node.size <= 7)
    if site is None:
        return shapes.law()
    return replace_at(expr, site[0], shapes.matched(shapes.term(), site[1]))


def equiv(expr: Expr, shapes: Shapes, others: Sequence[Expr]) -> Expr | None:
    """Take a part of another good law, beside this one or in place of a part that acts like it."""
    donor = (
        _pick(shapes.rng.choice(others), shapes, lambda node: _varies(node) and node.size <= 15)
        if others
        else None
    )
    site = _pick(expr, shapes, _varies)
    if donor and site and abs(shapes.sample.correlation(donor[1], site[1])) > 0.5:
        return replace_at(expr, site[0], shapes.matched(donor[1], site[1]))
    return donor and _add(expr, shapes, donor[1])


def promote(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr | None:
    """Let a constant follow a signal: a scheduled gain, a moving threshold."""
    site = _pick(expr, shapes, lambda node: not _varies(node) or node.name in shapes.params)
    if site is None:
        return None
    path, node = site
    size = abs(shapes.sample.mean(node)) or shapes.scale
    signal = shapes.signal() if shapes.rng.random() < 0.7 else shapes.term()
    return replace_at(expr, path, shapes.weighted(signal, size / 50) + shapes.sample.mean(node))


def boundary(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr:
    """Saturate a part, or make the law switch at a threshold."""
    path, node = _site(expr, shapes)
    draw = shapes.rng.random()
    if draw < 0.3 and _varies(node):
        return replace_at(expr, path, call(shapes.rng.choice(("min", "max")), node, shapes.level(node)))
    if draw < 0.45:
        other = shapes.linear() if not path else shapes.matched(shapes.signal(), node)
        return replace_at(expr, path, call(shapes.rng.choice(("min", "max")), node, other))
    if draw < 0.65:
        return expr + call("if", shapes.condition(), shapes.rng.gauss(0, shapes.scale / 10), 0)
    if draw < 0.75 and _varies(expr):
        return call(
            "if", call(shapes.rng.choice(("<", ">")), expr, shapes.level(expr)), shapes.extreme(), expr
        )
    return call("if", shapes.condition(), shapes.extreme(), expr)


def dynamics(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr:
    """Feed back one more state or all of them, the gap between two, a remembered value, or time."""
    if shapes.rng.random() < 0.25:
        return expr + shapes.full_feedback(0.01) - shapes.centre
    x = shapes.signal()
    other = shapes.partner(x)
    choices = [x, x, x, *shapes.memories, *shapes.cycles]
    if shapes.timed:
        choices.append(shapes.wave())
    if shapes.clocked:
        choices.append(shapes.ratio(x, TIME))
    if other:
        choices.append(x - other)
    return _add(expr, shapes, shapes.rng.choice(choices))


def statistical(expr: Expr, shapes: Shapes, _: Sequence[Expr]) -> Expr | None:
    """Replace a switch by its expectation, or add a statistic or a square-root margin for noise."""
    switch = _pick(expr, shapes, lambda node: node.op == "if" and node.args[0].op in ("<", "<=", ">", ">="))
    if switch and shapes.rng.random() < 0.6:
        path, node = switch
        condition, yes, no = node.args
        margin = condition.args[0] - condition.args[1]
        sharpness = (4 if condition.op[0] == ">" else -4) / shapes.sample.spread(margin)
        return replace_at(expr, path, no + (yes - no) * call("sigmoid", const(sharpness) * margin))
    if shapes.statistics and shapes.rng.random() < 0.7:
        return _add(expr, shapes, shapes.rng.choice(shapes.statistics))
    return _add(expr, shapes, shapes.root(shapes.signal()))


# Each operator, and how often it is drawn.
MUTATIONS: dict[str, tuple[Rewrite, float]] = {
    "OP_RECAST": (recast, 1.5),
    "OP_MAP": (map_, 1.0),
    "OP_TRANSFORM": (transform, 3.5),
    "OP_REDUCE": (reduce_, 1.2),
    "OP_SUBSTITUTE": (substitute, 1.2),
    "OP_EQUIV": (equiv, 0.8),
    "OP_PROMOTE": (promote, 1.2),
    "OP_BOUNDARY": (boundary, 2.2),
    "OP_DYNAMICS": (dynamics, 1.5),
    "OP_STATISTICAL": (statistical, 0.6),
}
