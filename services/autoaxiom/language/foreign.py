"""Well-known functions that AxiomDSL lacks or calls something else."""

from __future__ import annotations

import math

from autoaxiom.language.ir import Expr

# By name and number of arguments, what each means in terms of `a`, `b` and `c`.
_MEANINGS = {
    ("pi", 0): repr(math.pi),
    ("sgn", 1): "sign(a)",
    ("relu", 1): "max(a, 0)",
    ("softplus", 1): "log(1 + exp(a))",
    ("square", 1): "a^2",
    ("fabs", 1): "abs(a)",
    ("arctan", 1): "atan(a)",
    ("arcsin", 1): "asin(a)",
    ("acos", 1): f"{math.pi / 2!r} - asin(a)",
    ("arccos", 1): f"{math.pi / 2!r} - asin(a)",
    ("atanh", 1): "log((1 + a) / (1 - a)) / 2",
    ("asinh", 1): "log(a + sqrt(a^2 + 1))",
    ("acosh", 1): "log(a + sqrt(a^2 - 1))",
    ("log10", 1): "log(a) / log(10)",
    ("log2", 1): "log(a) / log(2)",
    ("log1p", 1): "log(1 + a)",
    ("expm1", 1): "exp(a) - 1",
    ("log", 2): "log(a) / log(b)",
    ("arctan2", 2): "atan2(a, b)",
    ("hypot", 2): "sqrt(a^2 + b^2)",
    ("minimum", 2): "min(a, b)",
    ("maximum", 2): "max(a, b)",
    ("clip", 3): "clamp(a, b, c)",
    ("where", 3): "if(a, b, c)",
}


def meaning(node: Expr) -> str | None:
    return _MEANINGS.get(((node.name or node.op).lower(), len(node.args)))


def how_to_write(call: Expr) -> str:
    """A hint, or "" for a function that is not known."""
    text = meaning(call)
    return f"for {call.op}({', '.join('abc'[: len(call.args)])}), write {text}" if text else ""
