"""Statements in any order become one Domain or Law. `when` and element rules are lowered here."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from autoaxiom.language import build
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law, Outside, Symbol
from autoaxiom.language.forms import is_matrix
from autoaxiom.language.ir import Expr, Position, const, substitute, sym
from autoaxiom.language.limits import MAX_ELEMENTS, TOO_MANY_ELEMENTS
from autoaxiom.language.operators import CONSTANTS, constant_value
from autoaxiom.language.series import read_series
from autoaxiom.language.statements import Clause, Declaration, Rule, Statement, refuse

_LISTS = ("always", "monitors", "eventually", "limits", "until")
_TABLES = (
    "symbols",
    "rules",
    "nexts",
    "rates",
    "baselines",
    "metrics",
    "series",
    "boundaries",
    "notes",
    "matrices",
)
USES = ("use", "use_file")
# The inherited table in which each kind of rule ends its name's entry.
_ENDED_BY = {"rule": "series", "next": "rates", "der": "nexts"}
_STATEMENT = {
    "name": "domain",
    "horizon": "simulate",
    "baselines": "baseline",
    "metrics": "metric",
    "boundaries": "boundary",
}


def assemble_law(statements: Sequence[Statement]) -> Law:
    for statement in statements:
        if isinstance(statement, Clause) or (
            isinstance(statement, Declaration) and statement.symbol.role != "state"
        ):
            refuse("a law holds only rules, and states of its own with their 'next'", statement.position)
        if isinstance(statement, Rule) and statement.kind == "der":
            hint = f"write: next {statement.name} = {statement.name} + dt * (...)"
            refuse("a law acts once a step, so its states have no 'der'", statement.position, hint)
    return Law(_rules(statements, "rule", {}), _symbols(statements), _rules(statements, "next", {}))


def assemble_domain(
    statements: Sequence[Statement],
    name: str,
    resolve_use: Callable[[Clause], Domain],
    resolve_series: Callable[[str], bytes] | None,
) -> Domain:
    """`name` serves when the statements give none."""
    parts: dict[str, Any] = {"name": name, "law": Law({})}
    parts |= {**dict.fromkeys(_LISTS, ()), **{table: {} for table in _TABLES}}
    clauses = [statement for statement in statements if isinstance(statement, Clause)]
    for clause in clauses:
        if clause.field in USES:
            _take_over(parts, resolve_use(clause))
    _apply(parts, [clause for clause in clauses if clause.field not in (*USES, "law")])

    declared = _symbols(statements)
    parts["symbols"] |= declared
    for symbol in declared.values():
        parts["matrices"].pop(symbol.name, None)
        # A new role ends the inherited rules that only the old role could have.
        parts["series"].pop(symbol.name, None)
        if symbol.role not in ("aux", "control"):
            parts["rules"].pop(symbol.name, None)
        if symbol.role not in ("state", "hidden"):
            parts["nexts"].pop(symbol.name, None)
            parts["rates"].pop(symbol.name, None)
        if symbol.role == "param" and symbol.value and is_matrix(symbol.value):
            parts["matrices"][symbol.name] = parts["symbols"].pop(symbol.name)
    for statement in statements:
        if isinstance(statement, Rule):
            parts[_ENDED_BY[statement.kind]].pop(statement.name, None)
    for recorded, series in read_series(statements, resolve_series).items():
        parts["series"][recorded] = series
        parts["rules"].pop(recorded, None)

    parts["nexts"] = _rules(statements, "next", parts["nexts"])
    parts["rates"] = _rules(statements, "der", parts["rates"])
    rules = _rules(statements, "rule", parts["rules"])
    controls = [symbol.name for symbol in parts["symbols"].values() if symbol.role == "control"]
    plain = {control: rules.pop(control) for control in controls if control in rules}
    inherited = replace(parts["law"], rules={**parts["law"].rules, **plain})
    parts["law"] = inherited.updated(_law_block(statements), controls)
    parts["rules"] = rules
    return Domain(**parts)


def _law_block(statements: Sequence[Statement]) -> Law:
    """What the file's `law { }` holds. Without one, nothing."""
    block = Law({})
    seen: dict[Any, Position] = {}
    for statement in statements:
        if isinstance(statement, Clause) and statement.field == "law":
            _once(seen, None, "the law is given twice", statement.position)
            block = assemble_law(statement.value)
    for rule in statements:
        if isinstance(rule, Rule) and rule.kind == "rule" and rule.name in block.rules:
            refuse(f"'{rule.name}' has a rule both here and in the law's block", rule.position, "keep one")
    return block


def _take_over(parts: dict[str, Any], base: Domain) -> None:
    for field in fields(base):
        value = getattr(base, field.name)
        if field.name in _LISTS:
            parts[field.name] += tuple(item for item in value if item not in parts[field.name])
        elif field.name in _TABLES:
            parts[field.name] |= value
        elif field.name == "law":
            # A control's rule may yet be overridden by a `when`, as a fixed rule may.
            own = {name: rule for name, rule in value.rules.items() if name not in base.controls}
            parts["rules"] |= {name: rule for name, rule in value.rules.items() if name not in own}
            law = parts["law"]
            parts["law"] = Law(
                {**law.rules, **own}, {**law.states, **value.states}, {**law.nexts, **value.nexts}
            )
        elif value is not None or (field.name == "outside" and base.plant):
            parts[field.name] = value


def _apply(parts: dict[str, Any], clauses: Iterable[Clause]) -> None:
    seen: dict[Any, Position] = {}
    for clause in clauses:
        field, key, value = clause.field, clause.key, clause.value
        if field in _LISTS:
            parts[field] += (value,)
            continue
        what = _STATEMENT.get(field, field) + (f" '{key}'" if isinstance(key, str) else "")
        _once(seen, (field, key), f"the {what} is given twice", clause.position)
        if field in _TABLES:
            parts[field][key] = assemble_law(value) if field == "baselines" else value
        elif field == "plant":
            parts["outside"] = outside = value if isinstance(value, Outside) else None
            parts["plant"] = outside.target if outside else value
        else:
            parts[field] = value


def _once(seen: dict[Any, Position], key: Any, message: str, position: Position) -> None:
    if key in seen:
        refuse(message, position, f"the first is on line {seen[key].line}")
    seen[key] = position


def _symbols(statements: Iterable[Statement]) -> dict[str, Symbol]:
    symbols: dict[str, Symbol] = {}
    seen: dict[Any, Position] = {}
    elements = 0
    for statement in statements:
        if isinstance(statement, Declaration):
            symbol = statement.symbol
            if (elements := elements + (symbol.length or 1)) > MAX_ELEMENTS:
                refuse(TOO_MANY_ELEMENTS, statement.position)
            _once(seen, symbol.name, f"'{symbol.name}' is declared twice", statement.position)
            if symbol.value and symbol.role == "param":  # which can read no name of the file's
                symbol = replace(symbol, value=substitute(symbol.value, CONSTANTS))
            if symbol.value and symbol.value.args and not math.isnan(value := constant_value(symbol.value)):
                symbol = replace(symbol, value=replace(const(value), position=symbol.value.position))
            symbols[symbol.name] = symbol
    return symbols


def _rules(statements: Iterable[Statement], kind: str, inherited: Mapping[str, Expr]) -> dict[str, Expr]:
    by_name: dict[str, list[Rule]] = defaultdict(list)
    for statement in statements:
        if isinstance(statement, Rule) and statement.kind == kind:
            by_name[statement.name].append(statement)
    return {**inherited, **{name: _merge(rules, inherited.get(name)) for name, rules in by_name.items()}}


def _merge(rules: Sequence[Rule], inherited: Expr | None) -> Expr:
    """All the rules for one name, as one expression."""
    first = rules[0]
    by_element: dict[int | None, list[Rule]] = defaultdict(list)
    for rule in rules:
        by_element[rule.element].append(rule)
    whole = by_element.pop(None, [])
    if by_element:
        if any(rule.guard is None for rule in whole):
            refuse(
                f"'{first.name}' is set both whole and by element",
                first.position,
                f"use if(index({first.name}) == 0, a, b)",
            )
        if missing := [index for index in range(len(by_element)) if index not in by_element]:
            refuse(f"{first.name}[{missing[0]}] has no rule", first.position, "set every element, from 0")
        elements = [_override(by_element[index], None) for index in range(len(by_element))]
        inherited = build.node("vector", elements, first.position)
    elif inherited is None and first.kind != "rule":
        inherited = replace(sym(first.name) if first.kind == "next" else const(0), position=first.position)
    return _override(whole, inherited)


def _override(rules: Sequence[Rule], plain: Expr | None) -> Expr:
    """The plain rule under its `when`s, of which the first that holds wins."""
    seen: dict[Any, Position] = {}
    for rule in rules:
        if rule.guard is None:
            _once(
                seen,
                None,
                f"'{f'{rule.kind} {rule.name}'.removeprefix('rule ')}' has two rules",
                rule.position,
            )
            plain = rule.expr
    if plain is None:
        name = rules[0].name
        refuse(
            f"'{name}' has no value when no 'when' holds",
            rules[0].position,
            f"add a plain rule: {name} = ...",
        )
    for rule in reversed(rules):
        if rule.guard is not None:
            plain = _choose(rule.guard, rule.expr, plain, rule.position)
    return plain


def _choose(guard: Expr, new: Expr, old: Expr, position: Position) -> Expr:
    if new.op not in DISTRIBUTIONS and old.op not in DISTRIBUTIONS:
        # The note lets the JSON form write the rule back as it was given.
        return replace(build.node("if", (guard, new, old), position), notes={"guarded": True})
    if (new.op, len(new.args)) != (old.op, len(old.args)):
        refuse(
            "'when' can change a draw's arguments, but not its distribution",
            position,
            "name two draws and choose with if()",
        )
    return new.with_args(
        tuple(build.node("if", (guard, a, b), position) for a, b in zip(new.args, old.args, strict=True))
    )
