"""Which numbers and parts of a law may change, and the law with slots for those numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.conventions import Conventions
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, Path, const
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.template import is_not_whole_exponent, parametrize_all, slot, with_values
from autoaxiom.runtime.machine import Floats

_OPEN_FORMS = ("mean", "sd", "sum", "vector", "sign", "argmin", "argmax")


@dataclass(frozen=True)
class Template:
    """A candidate whose core reads the slots `#0`, `#1` and so on, in place of `values`."""

    candidate: Candidate
    values: Floats

    def columns(self, settings: Floats) -> dict[str, Floats]:
        """The slots' values for settings given as rows."""
        return {slot(index): column for index, column in enumerate(settings.T)}

    def fill(self, values: Sequence[float] | Floats) -> Candidate:
        return self.candidate.around(filled(self.candidate.core, values))


def template_of(candidate: Candidate, conventions: Conventions) -> Template:
    """With a slot for each free number of the core: in its rules, its updates and its initial values."""
    core = candidate.core
    limits = {id(update) for update in core.nexts.values() if is_anti_windup(update)}

    def may_change(node: Expr, index: int) -> bool:
        return is_free(node, index, conventions) and not (index and id(node) in limits)

    starts = {name: state.value for name, state in core.states.items() if state.value}
    exprs, values = parametrize_all([*core.formulas, *starts.values()], may_change)
    slotted = iter(exprs)
    rules, nexts = ({name: next(slotted) for name in part} for part in (core.rules, core.nexts))
    states = {**core.states, **{name: replace(core.states[name], value=next(slotted)) for name in starts}}
    return Template(candidate.around(Law(rules, states, nexts)), values)


def filled(law: Law, values: Sequence[float] | Floats) -> Law:
    states = {
        name: replace(state, value=state.value and with_values(state.value, values))
        for name, state in law.states.items()
    }
    return replace(law.map(lambda expr: with_values(expr, values)), states=states)


def is_anti_windup(update: Expr) -> bool:
    """Whether a state's update is held between two numbers. They stay, though no run may reach them."""
    return update.op == "clamp" and all(bound.op == "const" for bound in update.args[1:])


def is_free(node: Expr, index: int, conventions: Conventions) -> bool:
    """Whether an argument may change without breaking what the node means."""
    arg = node.args[index]
    if node.op in ("==", "!=") or conventions.is_atom(node):
        return False
    if node.op == "^" and index == 1:
        return arg.op == "const" and is_not_whole_exponent(node, index)
    if node.op in ("max", "min") and arg == const(0):
        return False  # the floor under a root or a hinge
    return node.op in OPERATORS or node.op in _OPEN_FORMS


def parts(expr: Expr, conventions: Conventions, path: Path = ()) -> Iterator[tuple[Path, Expr]]:
    """The numbers in `expr` that may be replaced by any other expression, parents first."""
    is_number = expr.op not in OPERATORS or OPERATORS[expr.op].gives == "real"
    if is_number and not conventions.reads_only_set_points(expr):
        yield path, expr
    for index, arg in enumerate(expr.args):
        if is_free(expr, index, conventions) and (expr.op, index) != ("^", 1):
            yield from parts(arg, conventions, (*path, index))


def rounded(value: float, digits: int) -> float:
    """To that many significant digits."""
    return float(f"{value:.{digits}g}")
