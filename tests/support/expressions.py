"""Seeded random expressions that are well typed, for property tests and benchmarks."""

from autoaxiom.language.ir import Expr, const, sym
from autoaxiom.language.operators import OPERATORS

CONSTANTS = (0, 1, -1, 2, 0.5, 3, -2, 0.1, 10, 1e-3, 1.5, 100)
# Arithmetic is drawn more often than the rest, as in laws that people write.
COMMON = ("+", "-", "*") * 4 + ("/", "min", "max", "<", ">")
# Pass this as `operators` to reach conditions often.
BRANCHING = (*OPERATORS, *("if",) * 6, *("and", "or") * 3, "+", "-", "*")


def random_expr(rng, names=("x", "y"), size=12, *, gives="real", operators=None):
    """An expression of at most `size` nodes (3 for the smallest condition). `rng` is a `random.Random`."""
    pool = operators or (*OPERATORS, *COMMON)
    fitting = [op for op in pool if OPERATORS[op].gives == gives and _least(op) <= size]
    if gives == "bool" and not fitting:
        fitting = ["<"]
    if not fitting or (gives == "real" and rng.random() < 0.05):
        if rng.random() < 0.6:
            return sym(rng.choice(names))
        return const(rng.choice(CONSTANTS) if rng.random() < 0.7 else rng.uniform(-5, 5))
    op = rng.choice(fitting)
    takes = OPERATORS[op].takes
    sizes = [_LEAST[kind] for kind in takes]
    weights = [rng.random() + 0.01 for _ in takes]
    for index in rng.choices(range(len(takes)), weights, k=max(size - _least(op), 0)):
        sizes[index] += 1
    args = [
        random_expr(rng, names, part, gives=kind, operators=operators)
        for kind, part in zip(takes, sizes, strict=True)
    ]
    if op == "^" and rng.random() < 0.7:
        args[1] = const(rng.choice((2, 3, -1, 0.5, 0, 1, 4)))
    return -args[0] if op == "neg" else Expr(op, tuple(args))


_LEAST = {"real": 1, "bool": 3}


def _least(op):
    return 1 + sum(_LEAST[kind] for kind in OPERATORS[op].takes)
