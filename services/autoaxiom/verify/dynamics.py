"""A closed loop with its obligations, as something that runs: which states there are, and what reads them."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, sym, symbols
from autoaxiom.verify.closed_loop import ClosedLoop, Input, is_supplied
from autoaxiom.verify.obligations import Line, Obligation, roles_read, step_obligations


class Dynamics:
    """A control that `law` does not set is an input: what is proved then holds for any law that passes.

    `states` are those that the file gives a start, and `changing` those of them that have a rule.
    """

    def __init__(self, flat: Domain, lines: list[Line], law: Law) -> None:
        self.flat, self.lines, self.law, self.loop = flat, lines, law, ClosedLoop(flat)
        self.obligations = list(step_obligations(self.loop, lines, law))
        states = (symbol.name for symbol in flat.with_role("state", "hidden"))
        self.states = dict.fromkeys(name for name in states if not is_supplied(flat, name))
        self.changing = dict.fromkeys(name for name, rule in flat.nexts.items() if rule != sym(name))

    def free_ranges(self) -> dict[str, Input]:
        """What stands in for each declared range that is a claim, and for an open control's missing one."""
        symbols = self.flat.symbols
        unranged = (name for name in self.flat.controls if not symbols[name].bounds)
        return {name: Input(-inf, inf, symbols[name].integer) for name in (*self.changing, *unranged)}

    def update(self, state: str) -> Expr:
        return self.loop.now.later.inline(sym(state))

    def states_in(self, *exprs: Expr) -> list[str]:
        return [name for name in symbols(*exprs) if name in self.states]

    def cone(self, states: Iterable[str]) -> list[str]:
        """These states and all that ever affect them, in the file's order."""
        reached, frontier = set[str](), set(states)
        while frontier:
            reached |= frontier
            frontier = set(self.states_in(*map(self.update, sorted(frontier)))) - reached
        return [name for name in self.states if name in reached]

    def is_sensors_range(self, obligation: Obligation) -> bool:
        return obligation.kind == "range" and self.flat.symbols[obligation.symbol].role == "aux"

    def is_about_runs(self, obligation: Obligation) -> bool:
        """Whether only a run from the start can refute it.

        A deployed law may be handed any point of the declared ranges. So it must be defined at each, and
        keep the lines on its controls there, whether or not the model can reach it.
        """
        if obligation.kind == "defined" or "control" in roles_read(self.flat, obligation.written):
            return False
        if any(name in self.flat.symbols and self._is_supplied(name) for name in symbols(obligation.written)):
            return False
        # With `until`, a run may also never come to a time or a draw.
        return bool(self.states_in(obligation.claim) or self.flat.until) or obligation.kind == "invariant"

    def _is_supplied(self, name: str) -> bool:
        return self.flat.symbols[name].role in ("state", "hidden") and name not in self.states
