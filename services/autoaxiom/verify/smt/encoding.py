"""Expressions as polynomial constraints over the reals, in SMT-LIB.

Each node has a value and a condition for being defined. Whatever is asserted of a node is asserted
under that condition, and is true of the function that it stands for. So the real behaviour at any
input is a model of the assertions, and `unsat` is a proof.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.language.operators import OPERATORS, Operator
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.logic import BRANCHING, OPPOSITE, STEPS, is_whole, whole_exponent
from autoaxiom.verify.scope import Enclosure, Scope
from autoaxiom.verify.smt.curves import SLOPES, Curve, X, related
from autoaxiom.verify.smt.terms import every, implies, loosened, number, within


def _where_defined(operator: Operator) -> str:
    if operator.support is None:
        return operator.defined
    low, high, includes_low = operator.support
    above = f"({'>=' if includes_low else '>'} {{0}} {number(Fraction(low))})"
    return every(above, within("{0}", None, Fraction(high) if math.isfinite(high) else None))


def _facts(operator: Operator) -> str:
    ends = zip("><", operator.rising.image, strict=True) if operator.rising else ()
    strictly = (f"({sign} {{v}} {number(REALS.exactly(end))})" for sign, end in ends if math.isfinite(end))
    return every(operator.facts or "true", *strictly)


# Where an operator is surely defined, given that its arguments are, and what then holds of its value {v}.
DOMAINS = {name: _where_defined(operator) for name, operator in OPERATORS.items()}
_FACTS = {name: _facts(operator) for name, operator in OPERATORS.items()}
# Two whole numbers. Like `_in_order`, this often spares the solver a search among the integers.
_APART = "(or (= {0} {1}) (>= {0} (+ {1} 1.0)) (<= {0} (- {1} 1.0)))"
# A whole input with no more values than this is a choice among them, which needs no integer sort.
_FEW_VALUES = 4
_HIGHEST_DEGREE = 8
_MOST_RELATED = 12


class Encoding:
    """Unless `standalone`, it leans on the scope's intervals to skip what they have settled."""

    def __init__(self, scope: Scope, inputs: Mapping[str, Input], *, standalone: bool = False) -> None:
        self.scope, self._inputs, self._standalone = scope, inputs, standalone
        self.lines: list[str] = []
        self.value: dict[Expr, str] = {}
        self.defined: dict[Expr, str] = {}
        self.variables: dict[str, str] = {}
        self.curves: list[Curve] = []
        # Whether a model of the assertions is a behaviour of the expressions.
        self.exact = True
        self.nonlinear = False
        # That some variables are whole numbers. A solver is much faster without, and it is often enough.
        self.wholeness: list[str] = []
        self._whole: set[Expr] = set()
        # The nodes whose terms hold no variable.
        self._numbers: set[Expr] = set()
        self._shares: dict[Expr, tuple[str, str]] = {}

    def add(self, root: Expr) -> None:
        for node in distinct(root):
            if node in self.value:
                continue
            if self._inputs[node.name].integer if node.name else is_whole(node, self._whole):
                self._whole.add(node)
            if node.args:
                self._operation(node, [self.value[arg] for arg in node.args])
            elif node.name:
                self.value[node], self.defined[node] = self._input(node.name), "true"
            else:
                self.value[node], self.defined[node] = number(self.scope.numbers.exactly(node.value)), "true"
                self._numbers.add(node)

    def _in_order(self, node: Expr, value: str) -> str:
        """Rounding passes no whole number. This follows from wholeness, but also holds without it."""
        inside, x = distinct(node.args[0]), self.value[node.args[0]]
        marks = [self.value[other] for other in inside if other in self._whole][-_MOST_RELATED:]
        guards = {self.value[other]: self.defined[other] for other in inside}
        return every(
            *(
                implies(every(guards[mark], f"({op} {x} {mark})"), f"({op} {value} {mark})")
                for mark in marks
                for op in ("<=", ">=")
            )
        )

    def assume(self, fact: str) -> None:
        if fact != "true":
            self.lines.append(f"(assert {fact})")

    def declare(self, sort: str = "Real", comment: str = "") -> str:
        name = f"v{len(self.lines)}"
        self.lines.append(f"(declare-const {name} {sort}){comment and ' ; '}{comment}")
        return name

    def _make_whole(self, variable: str) -> str:
        self.wholeness += [
            f"(declare-const k{variable} Int)",
            f"(assert (= {variable} (to_real k{variable})))",
        ]
        return variable

    def name(self, term: str, sort: str) -> str:
        if not term.startswith("("):
            return term
        name = f"d{len(self.lines)}"
        self.lines.append(f"(define-fun {name} () {sort} {term})")
        return name

    def point(self, model: Mapping[str, float]) -> dict[str, float]:
        return {name: model.get(variable, 0.0) for name, variable in self.variables.items()}

    def refine(self, model: Mapping[str, float]) -> bool:
        """Add knots where the model is off a curve. False if there was nothing to add."""
        before = len(self.lines)
        for curve in self.curves:
            x = model.get(curve.argument, 0.0)
            if not curve.is_met(x, model.get(curve.value, 0.0)):
                index = sum(knot < x for knot in curve.knots)
                # Models hug the knots, so the piece is also halved.
                middle = curve.knots[index - 1] / 2 + curve.knots[index] / 2
                for knot in (x, middle if math.isfinite(middle) else 2 * x):
                    for fact in curve.split(knot):
                        self.assume(fact)
        return len(self.lines) > before

    def _input(self, name: str) -> str:
        variable = self.variables[name] = self.declare(comment=name)
        ends = (self.scope.numbers.exactly(x) if math.isfinite(x) else None for x in self.scope.box[name])
        self.assume(within(variable, *ends))
        low, high = self.scope.box[name]
        if self._inputs[name].integer and high - low < _FEW_VALUES:
            values = range(math.ceil(low), math.floor(high) + 1)
            self.assume(f"(or false {' '.join(f'(= {variable} {number(x)})' for x in values)})")
        elif self._inputs[name].integer:
            self._make_whole(variable)
        return variable

    def _operation(self, node: Expr, args: list[str]) -> None:
        is_condition, is_bounded = (
            OPERATORS[node.op].gives == "bool",
            OPERATORS[node.op].accuracy == "library" or not self._standalone,
        )
        bounds = self.scope.enclose(node) if is_bounded else Enclosure(-math.inf, math.inf)
        settled = bounds.suspect is None and not self._standalone
        if settled and node not in self.scope.total:
            reached = "true"
        else:
            reached = self.name(every(self._arguments_defined(node, args), self._domain(node, args)), "Bool")
        if node in self.scope.total:
            self.assume(reached)
        if is_condition:
            decided = settled and bounds.low == bounds.high
            term = ("true" if bounds.low else "false") if decided else self._comparison(node, args)
            self.value[node], self.defined[node] = self.name(term, "Bool"), reached
            if node.op in OPPOSITE and not decided and self._whole.issuperset(node.args):
                self.assume(implies(reached, _APART.format(*args)))
            return
        self.value[node], self.defined[node] = self._rounded(node, self._exact(node, args, reached), reached)
        if is_bounded:
            self.assume(implies(self.defined[node], self._bounded(self.value[node], bounds)))

    def _rounded(self, node: Expr, exact: str, defined: str) -> tuple[str, str]:
        """The node's value and its condition for being defined. The reals neither round nor overflow."""
        # Shares of one whole add up to a share of it, which a solver is slow to find out.
        if node.op == "/" and node.args[1].op != "const":
            self._shares[node] = self.value[node.args[0]], self.value[node.args[1]]
        elif node.op == "+" and all(arg in self._shares for arg in node.args):
            (first, whole), (second, other) = (self._shares[arg] for arg in node.args)
            if whole == other:
                self._shares[node] = part, _ = self.name(f"(+ {first} {second})", "Real"), whole
                self.assume(implies(defined, f"(= (* {exact} {whole}) {part})"))
                self.assume(implies(every(defined, f"(= {part} {whole})"), f"(= {exact} 1.0)"))
        return exact, defined

    def _bounded(self, value: str, bounds: Enclosure) -> str:
        return within(
            value, loosened(bounds.low, up=False, digits=6), loosened(bounds.high, up=True, digits=6)
        )

    def _arguments_defined(self, node: Expr, args: list[str]) -> str:
        first, *others = (self.defined[arg] for arg in node.args)
        if node.op not in BRANCHING:
            return every(first, *others)
        guards = {"if": (args[0], f"(not {args[0]})"), "and": (args[0],), "or": (f"(not {args[0]})",)}
        return every(first, *map(implies, guards[node.op], others))

    def _domain(self, node: Expr, args: list[str]) -> str:
        if (exponent := whole_exponent(node)) is not None:
            return "true" if exponent >= 0 else f"(distinct {args[0]} 0.0)"
        if node.op == "tan":
            if self.scope.enclose(node).suspect is None:
                return "true"
            # Between the two nearest poles it is defined. Elsewhere the solver may pick either answer.
            self.exact = False
            return f"(or {DOMAINS['tan'].format(*args)} {self.declare('Bool')})"
        if node.op == "clamp" and all(arg.op == "const" for arg in node.args[1:]):
            return "true" if node.args[1].value <= node.args[2].value else "false"
        return "true" if self._divides_by_number(node) else DOMAINS[node.op].format(*args)

    def _divides_by_number(self, node: Expr) -> bool:
        if node.op != "/" or node.args[1] not in self._numbers:
            return False
        low, high, _ = self.scope.enclose(node.args[1])
        return low > 0 or high < 0

    def _comparison(self, node: Expr, args: list[str]) -> str:
        """A bound on a magnitude is two plain bounds, which spares the solver a case split."""
        if node.op in ("<", "<=") and node.args[0].op == "abs":
            inner = self.value[node.args[0].args[0]]
            return f"(and ({node.op} {inner} {args[1]}) ({node.op} (- {inner}) {args[1]}))"
        return OPERATORS[node.op].term.format(*args)

    def _switched_product(self, node: Expr) -> str | None:
        """A product with a factor that takes two values is linear in each case."""
        for switch, other in (node.args, node.args[::-1]) if node.op == "*" else ():
            rest = self.value[other]
            if switch.op == "if" and self._numbers.issuperset(switch.args[1:]):
                test, yes, no = (self.value[arg] for arg in switch.args)
                return f"(ite {test} (* {yes} {rest}) (* {no} {rest}))"
            if switch.name and self._inputs[switch.name].integer and self.scope.box[switch.name] == (0, 1):
                return f"(ite (= {self.value[switch]} 0.0) 0.0 {rest})"
        return None

    def _exact(self, node: Expr, args: list[str], defined: str) -> str:
        op, exponent = node.op, whole_exponent(node)
        constant = [arg in self._numbers for arg in node.args]
        is_polynomial = op in ("+", "-", "*", "neg") or 0 <= (exponent or -1) <= _HIGHEST_DEGREE
        # A rounded result is a variable, so there only a literal is a number.
        if all(constant) and (is_polynomial or self._divides_by_number(node)) and self.scope.numbers is REALS:
            self._numbers.add(node)
        elif not any(constant) and (product := self._switched_product(node)):
            return self.name(product, "Real")
        else:
            self.nonlinear |= (
                op in ("sqrt", "^")
                or (op == "*" and not any(constant))
                or (op in ("/", "mod") and not constant[1])
            )
        if term := OPERATORS[op].term:
            return self.name(term.format(*args), "Real")
        if self._divides_by_number(node):
            return self.name("(/ {} {})".format(*args), "Real")
        if exponent is not None and abs(exponent) <= _HIGHEST_DEGREE:
            power = self.name(
                f"(* 1.0 {' '.join([args[0]] * int(abs(exponent)))})" if exponent else "1.0", "Real"
            )
            if exponent >= 0:
                return power
            op, args = "/", ["1.0", power]
        value = self.declare(comment=op)
        if equation := OPERATORS[op].equation:
            whole = self._make_whole(self.declare()) if "{k}" in equation else ""
            self.assume(implies(defined, self._in_order(node, value)) if op in STEPS else "true")
            self.assume(implies(defined, equation.format(*args, v=value, k=whole)))
            return value
        self.exact = False
        self.assume(implies(defined, _FACTS[op].format(*args, v=value)))
        if op in SLOPES:
            self._curve(node, args, value, defined)
        return value

    def _curve(self, node: Expr, args: list[str], value: str, defined: str) -> None:
        varying = [index for index, arg in enumerate(node.args) if len(args) == 1 or symbols(arg)]
        if len(varying) != 1:
            return
        (index,) = varying
        function = Expr(node.op, (*node.args[:index], X, *node.args[index + 1 :]))
        if node.op == "^" and not self._takes_as_written(node.args[1 - index]):
            return
        curve = Curve(function, self.declare(comment=f"the argument of {node.op}"), value, defined)
        self.assume(f"(= {curve.argument} {args[index]})")
        low, high, _ = self.scope.enclose(node.args[index])
        for knot in (float(node.op == "log"), low, high):
            for fact in curve.split(knot):
                self.assume(fact)
        for other in self.curves[-_MOST_RELATED:]:
            self.assume(related(other, curve))
        self.curves.append(curve)

    def _takes_as_written(self, constant: Expr) -> bool:
        """Whether a curve, which is over the reals, can follow a power with this constant in it."""
        return abs(constant.value) < 1e7
