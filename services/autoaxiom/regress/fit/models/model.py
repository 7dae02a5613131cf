"""A user's own model: which of its names are constants, and which of its parts are left to the search."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.ir import Expr, const, distinct, rewrite, substitute, sym, symbols
from autoaxiom.language.printer import show
from autoaxiom.language.template import slot
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.fit.options import MAX_CONSTANTS, FitOptions
from autoaxiom.regress.fit.text import PI, check_operators, sides, with_number_pi
from autoaxiom.regress.problem import Bounds

_FREE_PART = re.compile(r"[f-h]\d?")  # any other unknown function is likelier a slip of the pen


@dataclass(frozen=True)
class Model:
    """`formula` has a slot for each constant to fit, and NaN where there is no guess.

    Its template still holds the calls that are its `free_parts`.
    """

    written: Expr
    formula: Formula
    free_parts: tuple[Expr, ...]


def read_model(options: FitOptions, inputs: Collection[str]) -> Model | None:
    if options.model is None:
        return None
    _, written = sides(options.model)
    parts = [node for node in distinct(written) if node.op != "sym" and _FREE_PART.fullmatch(node.op)]
    _check_free_parts(parts, inputs)
    check_operators(with_parts(written, {part: const(0) for part in parts}))
    names = [name for name in symbols(written) if name not in (*inputs, PI)]
    for name in (*options.guess, *options.bounds, *options.fix):
        if name not in names:
            hint = did_you_mean(name, names) or f"its constants are {', '.join(names) or 'none'}"
            raise InputError(f"the model has no constant '{name}'; {hint}")
    free = tuple(name for name in names if name not in options.fix)
    if len(free) > MAX_CONSTANTS:
        raise InputError(f"the model has {len(free)} constants, past the limit of {MAX_CONSTANTS}")
    slots = {name: sym(slot(index)) for index, name in enumerate(free)}
    slots |= {name: const(value) for name, value in options.fix.items()}
    limits = np.array([options.bounds_of(name) for name in free]).reshape(-1, 2)
    formula = Formula(
        substitute(with_number_pi(written, inputs), slots),
        np.array([[options.guess.get(name, np.nan) for name in free]]),
        price=0.0,
        names=free,
        bounds=Bounds(*limits.T) if np.isfinite(limits).any() else None,
    )
    return Model(written, formula, tuple(parts))


def with_parts(expr: Expr, fills: Mapping[Expr, Expr]) -> Expr:
    return rewrite(expr, lambda node: fills.get(node, node))


def _check_free_parts(parts: list[Expr], inputs: Collection[str]) -> None:
    for part in parts:
        if not part.args or any(arg.op != "sym" or arg.name not in inputs for arg in part.args):
            raise InputError(f"the free part {show(part)} must be given columns, as in {part.op}(x, z)")
        if len(set(part.args)) < len(part.args) or sum(other.op == part.op for other in parts) > 1:
            raise InputError(f"{part.op} must be given the same, different columns each time that it is used")
