"""The encoding for doubles: each result is any value that rounding could make of the exact one."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from autoaxiom.language.ir import Expr
from autoaxiom.language.operators import OPERATORS
from autoaxiom.verify.arithmetic import LARGEST, is_plain
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.scope import Enclosure, Scope
from autoaxiom.verify.smt.encoding import Encoding
from autoaxiom.verify.smt.terms import HUGE, TINY, absolute, every, implies, loosened, number, within

_RELATIVE = number(Fraction(1, 2**49))
_UNDERFLOW = number(Fraction(1, 10**60))
# A sum of two doubles is zero, or at least this share of each.
_GRAIN = number(Fraction(1, 2**55))
_SAFE = Fraction(10**300)
_MOST_RELATED = 6


class RoundedEncoding(Encoding):
    def __init__(self, scope: Scope, inputs: Mapping[str, Input]) -> None:
        super().__init__(scope, inputs)
        self.exact = False
        self._results: list[tuple[str, str, str]] = []

    def _rounded(self, node: Expr, exact: str, defined: str) -> tuple[str, str]:
        if (accuracy := OPERATORS[node.op].accuracy) == "exact":
            return exact, defined
        correct = accuracy == "nearest" or whole_exponent(node) == 2
        args = [self.value[arg] for arg in node.args]
        low, high, _ = self.scope.enclose(node)
        if max(-low, high) >= LARGEST:
            # Past a safe size the solver may pick either answer.
            safe = within(args[0], Fraction(-709), Fraction(709)) if node.op in ("sinh", "cosh") else "false"
            safe = f"(<= {args[0]} 709.0)" if node.op == "exp" else safe
            fits = f"(or {safe} {within(exact, -_SAFE, _SAFE)} {self.declare('Bool')})"
            defined = self.name(every(defined, fits), "Bool")
        value = self.declare()
        error = f"(* {_RELATIVE} {absolute(exact)})"
        facts = [f"(=> (>= {exact} 0.0) (>= {value} 0.0))", f"(=> (<= {exact} 0.0) (<= {value} 0.0))"]
        if node.op in ("+", "-"):
            sizes = (f"(>= {absolute(value)} (* {_GRAIN} {absolute(arg)}))" for arg in args)
            facts.append(f"(or (= {value} 0.0) {every(*sizes)})")
        elif node.op not in ("sqrt", "log"):
            error = f"(+ {error} {_UNDERFLOW})"
        facts.append(f"(<= (- {exact} {error}) {value} (+ {exact} {error}))")
        if correct:
            facts += self._monotone(exact, value, args)
            self._results.append((exact, value, defined))
        self.assume(implies(defined, every(*facts)))
        return value, defined

    def _monotone(self, exact: str, value: str, args: list[str]) -> list[str]:
        """Rounding keeps order: against any double, and against another rounded result."""
        doubles = dict.fromkeys(("1.0", "(- 1.0)", *args, *list(self.variables.values())[-_MOST_RELATED:]))
        others = [(double, double, "true") for double in doubles] + self._results[-_MOST_RELATED:]
        return [
            implies(every(defined, f"({op} {exact} {other})"), f"({op} {value} {rounded})")
            for other, rounded, defined in others
            for op in ("<=", ">=")
        ]

    def _bounded(self, value: str, bounds: Enclosure) -> str:
        low, high = (
            Fraction(x) if TINY < abs(x) < HUGE else loosened(x, up=up, digits=1)
            for x, up in ((bounds.low, False), (bounds.high, True))
        )
        sign = f"(> {value} 0.0)" if bounds.low > 0 else f"(< {value} 0.0)" if bounds.high < 0 else "true"
        return every(within(value, low, high), sign)

    def _takes_as_written(self, constant: Expr) -> bool:
        return constant.op == "const" and is_plain(constant.value)
