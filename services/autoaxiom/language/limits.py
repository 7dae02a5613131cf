"""How large a domain or a law may be. Each limit is far above real use."""

from __future__ import annotations

from autoaxiom.language.ir import Expr

MAX_CHARACTERS = 2_000_000
MAX_TOKENS = 100_000
# Passes recurse over expressions, so this also keeps them inside Python's stack.
MAX_DEPTH = 150
MAX_NODES = 10_000
MAX_LENGTH = 1_000
# Declared numbers, with each element of a vector counted. A simulator holds about 2 KB for each.
MAX_ELEMENTS = 200_000
TOO_MANY_ELEMENTS = f"with its vectors written out, this declares more than {MAX_ELEMENTS:,} numbers"
MAX_SERIES_VALUES = 10_000_000
# Operations in one step, once vectors are written out element by element.
MAX_FLAT_NODES = 500_000
MAX_STEPS = 10_000_000
MAX_NAME = 100
MAX_SUBSTEPS = 100
# The files that one domain takes over with `use`, directly or not.
MAX_USED_FILES = 20


def too_large(expr: Expr) -> str:
    """Why `expr` is refused, or "" when it is within the limits."""
    if expr.depth > MAX_DEPTH:
        return f"this expression is nested more than {MAX_DEPTH} deep"
    if expr.size > MAX_NODES:
        return f"this expression has more than {MAX_NODES:,} nodes"
    return ""
