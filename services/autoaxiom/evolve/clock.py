"""Telling a use of time that goes round from one that can know when the run will end."""

from __future__ import annotations

from autoaxiom.language.ir import Expr, const, distinct, rewrite, sym

TIME = sym("t")


def reads_clock(*exprs: Expr) -> bool:
    """Whether `t` appears anywhere but under a sine or a cosine."""
    return TIME in distinct(*(rewrite(e, lambda n: const(0) if n.op in ("sin", "cos") else n) for e in exprs))


def has_wave(*exprs: Expr) -> bool:
    return any(node.op in ("sin", "cos") and TIME in distinct(node) for node in distinct(*exprs))
