"""Reading the JSON form into the statements that the DSL also gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.language import build
from autoaxiom.language.domain import DISTRIBUTIONS, Objective
from autoaxiom.language.ir import Expr
from autoaxiom.language.jsonform.document import Entry, plain, read_document
from autoaxiom.language.jsonform.nodes import noted, read_name, read_node
from autoaxiom.language.jsonform.symbols import read_symbols
from autoaxiom.language.statements import Clause, Rule, RuleKind, Statement
from autoaxiom.language.tree import CONDITIONS, boundaries_of, metric_of

_LAW = ("symbols", "rules", "stochastic", "fixpoints")
_MODULES = ("params", *_LAW, "temporal", "boundary")
_OURS = (
    "domain",
    "desc",
    "use",
    "plant",
    "vocabulary",
    "starting_law",
    "baselines",
    "simulate",
    "metrics",
    "limits",
    "objective",
)
_VOCABULARY = ("domain", "symbols", "operators", "units", "constraints")


def read_statements(text: str, file: str, resolve: Callable[[str], bytes] | None) -> list[Statement]:
    document = read_document(text, file)
    if "operators" in document or "constraints" in document:  # a vocabulary on its own
        document = Entry({"domain": document.get("domain"), "vocabulary": document}, document.position)
    # The first release kept any key that it did not know, so only this very shape is ours.
    integrator = document.get("integrator")
    is_ours = isinstance(integrator, Entry) and list(integrator) == ["substeps"] and _has_rates(document)
    notes = document.notes(*_MODULES, *_OURS, *["integrator"] * is_ours)
    vocabulary = _vocabulary(document, resolve)
    if vocabulary is not None:
        vocabulary.notes(*_VOCABULARY)
        notes["vocabulary"] = plain(vocabulary)
    temporal = [_temporal(entry) for entry in document.entries("temporal")]
    stated = {setting.value for setting in temporal if setting.field == "always"}
    return [
        *(Clause("notes", value, document.position, key) for key, value in notes.items()),
        *_heading(document),
        *read_symbols(document, vocabulary),
        *_rules(document),
        *temporal,
        *(setting for setting in _constraints(vocabulary) if setting.value not in stated),
        *(setting for entry in document.entries("boundary") for setting in _boundary(entry)),
        *_law(document),
        *map(_baseline, document.entries("baselines")),
        *_scoring(document),
        *([_substeps(document.take(Entry, "integrator"))] if is_ours else []),
    ]


def _has_rates(document: Entry) -> bool:
    return any(entry.get("type") == "der" for entry in document.entries("fixpoints", "lhs"))


def _substeps(entry: Entry) -> Clause:
    return Clause("substeps", build.substeps(entry.take(float, "substeps"), entry.position), entry.position)


def _vocabulary(document: Entry, resolve: Callable[[str], bytes] | None) -> Entry | None:
    file = document.get("vocabulary")
    if not isinstance(file, str):
        return document.optional(Entry, "vocabulary")
    if resolve is None:
        document.fail(f"the vocabulary '{file}' cannot be read here", "put its object in place of its name")
    try:
        text = resolve(file).decode("utf-8-sig")
    except (OSError, UnicodeDecodeError, InputError) as error:
        document.fail(f"cannot read the vocabulary '{file}': {error}")
    return read_document(text, file)


def _constraints(vocabulary: Entry | None) -> Iterator[Clause]:
    constraints = vocabulary.optional(Entry, "constraints") if vocabulary else None
    if constraints:
        yield from (
            Clause("always", read_node(text, constraints), constraints.position)
            for text in constraints.values()
        )


def _label(entry: Entry, value: Any, key: str) -> str:
    label = build.name(entry.checked(str, value, key), entry.position)
    if not re.fullmatch(r"\w[\w.-]*", label):
        entry.fail(f"{label!r} is not a name", "use letters, digits, '_' and '-'")
    return label


def _heading(document: Entry) -> Iterator[Clause]:
    where, used = document.position, document.get("use") or []
    for name in used if isinstance(used, list) else [used]:
        if isinstance(name, Entry):
            yield Clause("use_file", name.take(str, "file"), where)
        else:
            yield Clause("use", _label(document, name, "use"), where)
    for key, field in (("domain", "name"), ("plant", "plant")):
        if key == "plant" and isinstance(plant := document.get(key), Entry):
            yield Clause(
                field, build.outside(plant.take(str, "kind"), plant.take(str, "target"), where), where
            )
        elif document.get(key) is not None:
            yield Clause(field, _label(document, document[key], key), where)
    if about := document.optional(str, "desc"):
        yield Clause("about", about, where)


def _rules(document: Entry) -> Iterator[Rule]:
    yield from (_rule(entry, "rule") for entry in document.entries("rules", "lhs"))
    yield from (_rule(entry, "next") for entry in document.entries("fixpoints", "lhs"))
    for entry in document.entries("stochastic", "lhs"):
        distribution = entry.take(str, "dist").lower()
        if distribution not in DISTRIBUTIONS:
            entry.fail(f"unknown distribution {distribution[:40]!r}", f"they are {', '.join(DISTRIBUTIONS)}")
        draw = build.node(
            distribution, [read_node(arg, entry) for arg in entry.take(list, "args")], entry.position
        )
        notes = entry.notes("type", "lhs", "name", "dist", "args")
        yield Rule("rule", read_name(entry, "lhs", "name"), noted(draw, notes), entry.position)


def _rule(entry: Entry, kind: RuleKind) -> Rule:
    stated = entry.optional(str, "type")
    if (kind, stated) == ("next", "der"):
        kind, stated = "der", None
    form = stated or ("guarded" if "when" in entry or "guard" in entry else "assign")
    if form not in ("assign", "guarded", "fixpoint"):
        entry.fail(f"unknown type of rule {form[:40]!r}", "a rule is assign or guarded")
    guard_keys = ("when", "guard", "rule") if form == "guarded" else ()
    notes = entry.notes("type", "lhs", "rhs", *guard_keys)
    if "rule" in entry:
        rule = _rule(entry.take(Entry, "rule"), kind)
    else:
        rule = Rule(kind, read_name(entry, "lhs"), read_node(entry.required("rhs"), entry), entry.position)
    rule = replace(rule, expr=noted(rule.expr, notes))
    if not guard_keys:
        return rule
    guard = read_node(entry.required("when", "guard"), entry)
    return replace(
        rule, guard=build.node("and", (guard, rule.guard), entry.position) if rule.guard else guard
    )


def _temporal(entry: Entry) -> Clause:
    kind, args = entry.take(str, "type", "op"), entry.optional(list, "args")
    if kind not in ("always", "monitor", "eventually", "until"):
        entry.fail(
            f"unknown temporal operator {kind[:40]!r}", "they are always, monitor, eventually and until"
        )
    if args is not None and (len(args) != 1 or "expr" in entry):
        entry.fail(f"{kind} takes one condition")
    condition = read_node(args[0] if args else entry.required("expr"), entry)
    notes = entry.notes("type", "op", "args", "expr", kept=("name",))
    return Clause(CONDITIONS[kind], noted(condition, notes), entry.position)


def _boundary(entry: Entry) -> list[Clause]:
    value = noted(read_node(entry.required("rhs"), entry), entry.notes("type", "side", "lhs", "rhs"))
    return boundaries_of(
        entry.take(str, "type"), entry.optional(str, "side"), read_name(entry, "lhs"), value, entry.position
    )


def _law(document: Entry) -> Iterator[Clause]:
    """A starting law with states or locals of its own."""
    if (entry := document.optional(Entry, "starting_law")) is not None:
        _no_notes(entry, *_LAW)
        yield Clause("law", [*read_symbols(entry), *_rules(entry)], entry.position)


def _baseline(entry: Entry) -> Clause:
    _no_notes(entry, "name", *_LAW)
    body = [*read_symbols(entry), *_rules(entry)]
    return Clause("baselines", body, entry.position, _label(entry, entry.required("name"), "name"))


def _no_notes(entry: Entry, *known: str) -> None:
    if notes := entry.notes(*known):
        entry.fail(f"'{next(iter(notes))}' cannot be kept here", "put it on a node, a rule or a symbol")


def _expression(entry: Entry, *known: str) -> Expr:
    return noted(read_node(entry.required("expr"), entry), entry.notes("expr", *known))


def _scoring(document: Entry) -> Iterator[Clause]:
    if (run := document.optional(Entry, "simulate")) is not None:
        _no_notes(run, "steps", "dt", "unit")
        unit = " ".join((run.optional(str, "unit") or "").split()) or None
        yield Clause(
            "horizon",
            build.horizon(run.take(float, "steps"), run.take(float, "dt"), unit, run.position),
            run.position,
        )
    for entry in document.entries("metrics"):
        metric = None
        if "expr" in entry:
            metric = metric_of(read_node(entry["expr"], entry))
            metric = replace(metric, expr=noted(metric.expr, entry.notes("name", "expr")))
        else:
            _no_notes(entry, "name", "expr")
        yield Clause("metrics", metric, entry.position, read_name(entry, "name"))
    yield from (Clause("limits", _expression(entry), entry.position) for entry in document.entries("limits"))
    if (goal := document.optional(Entry, "objective")) is not None:
        sense: Any = goal.take(str, "sense")
        if sense not in ("minimize", "maximize"):
            goal.fail("an objective's sense is minimize or maximize")
        yield Clause("objective", Objective(sense, _expression(goal, "sense")), goal.position)
