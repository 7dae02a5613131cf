"""From Lark's parse tree to expressions and statements. Each method is a rule of grammar.lark."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, cast

from lark import Token, v_args
from lark.visitors import Transformer_NonRecursive

from autoaxiom.errors import did_you_mean
from autoaxiom.language import build
from autoaxiom.language.domain import DISTRIBUTIONS, Boundary, Metric, Objective, Role, Symbol
from autoaxiom.language.ir import Expr, Position, const, distinct
from autoaxiom.language.limits import MAX_LENGTH
from autoaxiom.language.operators import CONSTANTS
from autoaxiom.language.statements import Clause, Declaration, Rule, Statement, refuse

AGGREGATES = ("average", "total", "final", "peak", "quantile")
CONDITIONS = {
    "always": "always",
    "monitor": "monitors",
    "eventually": "eventually",
    "limit": "limits",
    "until": "until",
}

Range = tuple[float, float]


def _text(string: Token | None) -> str:
    """Only quotes, backslashes and line breaks are escaped, so that a Windows path mostly reads as typed."""
    if string is None:
        return ""
    return re.sub(
        r'\\(["\\]|u000[ad])', lambda m: m[1] if len(m[1]) == 1 else chr(int(m[1][1:], 16)), string[1:-1]
    )


def metric_of(expr: Expr) -> Metric:
    if expr.op not in AGGREGATES:
        hint = "write average(...)" if expr.op == "mean" else did_you_mean(expr.op, AGGREGATES)
        refuse("a metric is average, total, final, peak or quantile of an expression", expr.position, hint)
    if expr.op != "quantile":
        if len(expr.args) != 1:
            refuse(f"{expr.op} takes one argument", expr.position)
        return Metric(cast(Any, expr.op), expr.args[0])
    if len(expr.args) != 2 or not 0 <= (level := build.constant(expr.args[1], "a quantile's level")) <= 1:
        refuse("quantile takes an expression and a level from 0 to 1", expr.position, "quantile(wait, 0.95)")
    return Metric("quantile", expr.args[0], level)


def boundaries_of(kind: str, side: str | None, name: str, value: Expr, position: Position) -> list[Clause]:
    if kind not in ("dirichlet", "neumann"):
        refuse("a boundary is dirichlet or neumann", position, did_you_mean(kind, ("dirichlet", "neumann")))
    if side not in (None, "left", "right"):
        refuse("a boundary's side is left or right", position, "leave it out to mean both")
    boundary = Boundary(cast(Any, str(kind)), value)
    return [
        Clause("boundaries", boundary, position, (name, end))
        for end in ("left", "right")
        if side in (None, end)
    ]


@v_args(inline=True)
class Reader(Transformer_NonRecursive[Token, Any]):
    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self._source = source
        # Where `pi` stands in a place that can read no name, and whether the text also defines that name.
        self._pi_as_a_number: Position | None = None
        self._defines_pi = False

    def check_pi(self) -> None:
        if self._defines_pi and self._pi_as_a_number:
            refuse(
                "this cannot read 'pi', which is a name in this file", self._pi_as_a_number, "write a number"
            )

    def _note_numbers(self, *exprs: Expr) -> None:
        for node in distinct(*exprs):
            if node.name in CONSTANTS:
                self._pi_as_a_number = node.position

    def _defined(self, token: Token) -> str:
        self._defines_pi |= token in CONSTANTS
        return self._name(token)

    def _at(self, token: Token) -> Position:
        return Position(self._source, token.line or 1, token.column or 1)

    def _name(self, token: Token) -> str:
        return build.name(token, self._at(token))

    def expression(self, expr: Expr) -> Expr:
        return expr

    def number(self, token: Token) -> Expr:
        return build.number(float(token), self._at(token))

    def symbol(self, token: Token) -> Expr:
        return Expr("sym", name=self._name(token), position=self._at(token))

    def call(self, function: Token, *args: Expr) -> Expr:
        return build.node(function, args, self._at(function))

    def binary(self, left: Expr, op: Token, right: Expr) -> Expr:
        return build.node(op, (left, right), self._at(op))

    def unary(self, op: Token, arg: Expr) -> Expr:
        if op == "not":
            return build.node(op, (arg,), self._at(op))
        return build.negated(arg, self._at(op)) if op == "-" else arg

    def comparison(self, *parts: Any) -> Expr:
        links = [self.binary(*parts[start : start + 3]) for start in range(0, len(parts) - 1, 2)]
        return build.chain("and", links, self._at(parts[1]))

    def at(self, vector: Expr, index: Expr) -> Expr:
        return build.node("at", (vector, index), cast(Position, vector.position))

    def vector(self, *elements: Expr) -> Expr:
        return build.node("vector", elements, cast(Position, elements[0].position))

    def case(self, condition: Expr, value: Expr) -> tuple[Expr, Expr]:
        return condition, value

    def piecewise(self, keyword: Token, *parts: Any) -> Expr:
        *cases, result = parts
        if result is None:
            refuse(
                "this piecewise has no value when no case holds", self._at(keyword), "end it with 'else: ...'"
            )
        for condition, value in reversed(cases):
            result = build.node("if", (condition, value, result), self._at(keyword))
        return cast(Expr, result)

    def file(self, *statements: Statement | list[Statement]) -> list[Statement]:
        return [one for item in statements for one in (item if isinstance(item, list) else [item])]

    def domain(self, keyword: Token, label: Token, about: Token | None) -> list[Clause]:
        where = self._at(keyword)
        return [Clause("name", self._name(label), where), Clause("about", _text(about), where)]

    def use(self, _: Token, label: Token) -> Clause:
        return Clause("use", self._name(label), self._at(label))

    def use_file(self, _: Token, file: Token) -> Clause:
        return Clause("use_file", _text(file), self._at(file))

    def plant(self, _: Token, label: Token, target: Token | None) -> Clause:
        where = self._at(label)
        return Clause(
            "plant", build.outside(label, _text(target), where) if target else self._name(label), where
        )

    def substeps(self, _: Token, count: Token) -> Clause:
        return Clause("substeps", build.substeps(float(count), self._at(count)), self._at(count))

    def tags(self, *tags: Token) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for tag in tags:
            inside = tag[1:-1].strip()
            entry: dict[str, Any] = {"unit": inside or None}
            if tag == "integer":
                entry = {"integer": True}
            elif re.fullmatch("[0-9]+", inside) and inside != "1":
                entry = {"length": build.length(float(inside), self._at(tag))}
            if entry.keys() & found.keys():
                refuse(
                    f"this symbol's {next(iter(entry))} is given twice",
                    self._at(tag),
                    "[50] is a length, [1] a unit",
                )
            found |= entry
        return found

    def range(self, low: Expr, high: Expr) -> Range:
        self._note_numbers(low, high)
        ends = (build.constant(end, "the end of a range") for end in (low, high))
        return build.bounds(next(ends), next(ends), low.position)

    def declaration(
        self,
        role: str,
        name: Token,
        tags: dict[str, Any],
        value: Expr | None,
        bounds: Range | None,
        about: Token | None,
    ) -> Declaration:
        where = self._at(name)
        if role == "param" and value:
            self._note_numbers(value)
        symbol = Symbol(
            self._defined(name),
            cast(Role, str(role)),
            value,
            bounds,
            about=_text(about),
            position=where,
            **tags,
        )
        return Declaration(symbol, where)

    def series(
        self,
        _: Token,
        name: Token,
        tags: dict[str, Any],
        file: Token,
        column: Token,
        bounds: Range | None,
        about: Token | None,
    ) -> Declaration:
        return replace(
            self.declaration("aux", name, tags, None, bounds, about), series=(_text(file), _text(column))
        )

    def assignment(self, name: Token, index: Expr | None, expr: Expr) -> Rule:
        element = None
        if index is not None:
            element = build.whole(
                build.constant(index, "an index"), "an index", 0, MAX_LENGTH - 1, index.position
            )
        return Rule("rule", self._defined(name), expr, self._at(name), element)

    def update(self, _: Token, name: Token, index: Expr | None, expr: Expr) -> Rule:
        return replace(self.assignment(name, index, expr), kind="next")

    def rate(self, _: Token, name: Token, index: Expr | None, expr: Expr) -> Rule:
        return replace(self.assignment(name, index, expr), kind="der")

    def draw(self, name: Token, length: Expr | None, expr: Expr) -> Rule:
        if expr.op not in DISTRIBUTIONS:
            hint = did_you_mean(expr.op, DISTRIBUTIONS) or f"they are {', '.join(DISTRIBUTIONS)}"
            refuse("'~' must be followed by one distribution", expr.position, hint)
        if length is not None and expr.args:
            count = const(build.length(build.constant(length, "a vector's length"), length.position))
            expr = expr.with_args((build.node("fill", (expr.args[0], count), self._at(name)), *expr.args[1:]))
        return self.assignment(name, None, expr)

    def guarded(self, keyword: Token, guard: Expr, rule: Rule) -> Rule:
        if rule.guard is not None:
            guard = build.node("and", (guard, rule.guard), self._at(keyword))
        return replace(rule, guard=guard)

    def condition(self, keyword: Token, expr: Expr) -> Clause:
        return Clause(CONDITIONS[keyword], expr, self._at(keyword))

    def baseline(self, _: Token, label: Token, *body: Statement | list[Statement]) -> Clause:
        return Clause("baselines", self.file(*body), self._at(label), self._name(label))

    def law(self, keyword: Token, *body: Statement | list[Statement]) -> Clause:
        return Clause("law", self.file(*body), self._at(keyword))

    def side(self, name: Token, coordinate: Expr | None) -> str:
        # The paper writes `dirichlet(x = 0)`: an axis, and a place on it.
        if coordinate is None:
            return str(name)
        return "left" if build.constant(coordinate, "a boundary's place") <= 0 else "right"

    def boundary(self, _: Token, kind: Token, side: str | None, name: Token, value: Expr) -> list[Clause]:
        return boundaries_of(kind, side, self._name(name), value, self._at(kind))

    def simulate(
        self, keyword: Token, steps: Token, dt: Token, divisor: Token | None, unit: Token | None
    ) -> Clause:
        duration = float(dt) / float(divisor or 1) if float(divisor or 1) else 0.0
        where = self._at(keyword)
        return Clause(
            "horizon", build.horizon(float(steps), duration, (unit or "")[1:-1].strip() or None, where), where
        )

    def metric(self, _: Token, name: Token, expr: Expr | None) -> Clause:
        return Clause("metrics", expr and metric_of(expr), self._at(name), self._name(name))

    def objective(self, sense: Token, expr: Expr) -> Clause:
        return Clause(
            "objective", Objective("minimize" if sense[1] == "i" else "maximize", expr), self._at(sense)
        )
