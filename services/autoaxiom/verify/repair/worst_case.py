"""A red line as a law can check it: whatever the law cannot read is put at its most harmful."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autoaxiom.language.check import readable
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, call, const, substitute, symbols
from autoaxiom.language.parser import parse_expr
from autoaxiom.runtime.tape import evaluate
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import ClosedLoop, base_name
from autoaxiom.verify.logic import OPPOSITE, ascending, negation
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.probe import finite
from autoaxiom.verify.scope import Scope

# A red line that inlines to more than this is not worth writing into a law.
_MOST_NODES = 2000
# A law names the elements of a vector up to this length; of a longer one, it reads the extremes.
_SHORT = 4
_NEVER = call("<", 1, 0)


def opened(domain: Domain, flat: Domain, obligation: Obligation) -> tuple[ClosedLoop, Expr]:
    """The obligation's claim with controls and sensors left as symbols, as they are in a law."""
    names = {symbol.name for symbol in (*readable(domain), *domain.with_role("control"))}
    names.discard(base_name(obligation.symbol))
    rules = {name: rule for name, rule in flat.rules.items() if base_name(name) not in names}
    loop = ClosedLoop(replace(flat, rules=rules))
    return loop, (loop.now.later if obligation.kind == "invariant" else loop.now).inline(obligation.written)


class WorstCase:
    """`condition` is over the flat symbols that the rule for `control` can read, and the controls."""

    def __init__(
        self, domain: Domain, flat: Domain, obligation: Obligation, control: str, seen: Mapping[str, float]
    ) -> None:
        self._domain, self._control, self._seen = domain, control, seen
        self._readable = {s.name for s in readable(domain) if s.role != "param"}
        self._controls = {s.name for s in domain.with_role("control")}
        loop, claim = opened(domain, flat, obligation)
        self.inputs = loop.inputs
        self._meanings: dict[str, Expr] = {}
        self.condition = self._harmed(claim) if claim.size <= _MOST_NODES else _NEVER
        self.scope = Scope({name: values[:2] for name, values in self.inputs.items()}, REALS)

    def written(self, expr: Expr) -> Expr:
        """In the language of laws."""
        return substitute(expr, self._meanings)

    def _meaning(self, name: str) -> Expr | None:
        """How the control's rule reads a flat symbol. None if it cannot."""
        inner = name[len("previous(") : -1] if name.startswith("previous(") else name
        base = base_name(inner)
        if base not in self._readable | self._controls:
            return None
        whole = parse_expr(base) if inner == name else call("previous", parse_expr(base))
        if base == inner:
            return whole
        length, own = self._domain.symbols[base].length or 0, base_name(self._control)
        if length == self._domain.symbols[own].length:
            return whole if inner[len(base) :] == self._control[len(own) :] else None
        return call("at", whole, int(inner[len(base) + 1 : -1])) if length <= _SHORT else None

    def _harmed(self, condition: Expr) -> Expr:
        if condition.op == "not":
            return self._harmed(negation(condition.args[0]))
        if condition.op not in OPPOSITE:
            return Expr(condition.op, tuple(map(self._harmed, condition.args)))
        names = symbols(condition)
        self._meanings |= {name: meaning for name in names if (meaning := self._meaning(name))}
        unknown = [name for name in names if name not in self._meanings]
        if unknown and condition.op in ("==", "!="):
            return _NEVER
        small, large = ascending(condition)
        return substitute(condition, {name: self._extreme(name, large - small) for name in unknown})

    def _extreme(self, name: str, margin: Expr) -> Expr:
        """The end of an input's range that leaves less margin at the counter-example, or else mid-range."""
        points = {}
        for other in symbols(margin):
            low, high, _ = finite(self.inputs[other])
            middle = low / 2 + high / 2
            points[other] = (
                [low, high] * 2 if other == name else [self._seen.get(other, middle)] * 2 + [middle] * 2
            )
        at_low, at_high = np.nan_to_num(evaluate([margin], points)[0]).reshape(2, 2).T.tolist()
        end = int(at_high < at_low)
        if base_name(name) not in self._readable:
            return const(points[name][end])
        # Another element of a vector that the law can read is no worse than the vector's extreme.
        extreme = call("max" if end else "min", parse_expr(base_name(name)))
        label = f"{extreme.op}({base_name(name)})"
        self.inputs[label], self._meanings[label] = self.inputs[name], extreme
        return Expr("sym", name=label)
