"""Tier I: whether a law is well formed for its domain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import DISTRIBUTIONS, UNBOUNDED, Domain, Law, Symbol
from autoaxiom.language.faults import Fault
from autoaxiom.language.forms import in_order, needs
from autoaxiom.language.ir import symbols, walk
from autoaxiom.language.measure import declared_units, unit_faults
from autoaxiom.language.shapes import Inference, Scope, Shape
from autoaxiom.language.size import domain_cache
from autoaxiom.language.validate import analyse, describe_cycle, initial_scope, shapes_of

__all__ = ["Fault", "check_law", "law_scope", "readable"]


@domain_cache
def _scope(domain: Domain, baseline: bool) -> Scope:
    barred = {}
    for name, expr in domain.rules.items():
        if name not in domain.symbols:
            kind = "a random draw" if expr.op in DISTRIBUTIONS else "a local of the plant"
            barred[name] = (
                f"a law cannot read '{name}', which is {kind}; declare it as aux if a sensor measures it"
            )
    for symbol in domain.with_role("hidden"):
        # A plant may keep something for baselines alone, such as a trained policy's action.
        if not (baseline and domain.plant and symbol.name not in domain.updates):
            barred[symbol.name] = f"a law cannot read '{symbol.name}', which is hidden"
    return replace(analyse(domain).scope, barred=barred)


@domain_cache
def _after_controls(domain: Domain) -> frozenset[str]:
    """The controls, and each rule that needs one in the same step."""
    later = {symbol.name for symbol in domain.with_role("control")}
    for name, needed in analyse(domain).graph.items():
        if later.intersection(needed):
            later.add(name)
    return frozenset(later)


def readable(domain: Domain) -> list[Symbol]:
    """What any law may read without making a cycle."""
    time = Symbol(
        "t",
        "aux",
        bounds=(0.0, UNBOUNDED),
        unit=domain.horizon.unit if domain.horizon else None,
        about="time",
    )
    later = _after_controls(domain)
    return [
        *(symbol for symbol in domain.with_role("param", "state", "aux") if symbol.name not in later),
        time,
    ]


def law_scope(domain: Domain, law: Law, inference: Inference, *, baseline: bool) -> Scope:
    """The domain's names and the law's own. Faults in the law's rules go to `inference`."""
    scope = _scope(domain, baseline)
    own = [name for name in law.rules if name not in scope.shapes and name not in law.states]
    shapes = scope.shapes
    if own or law.states:
        shapes = {**shapes, **shapes_of(law.states.values()), **dict.fromkeys(own)}
        scope = replace(scope, shapes=shapes, symbols={**scope.symbols, **law.states})
    for name in _order(domain, law, inference.faults):
        if name in own:
            assert isinstance(shapes, dict)
            shapes[name] = inference.shape(law.rules[name], scope, name, draw=baseline)
        elif wanted := shapes[name]:
            inference.expect(law.rules[name], wanted, scope, name, f"'{name}'")
    return scope


def check_law(domain: Domain, law: Law, *, baseline: bool = False) -> list[Fault]:
    """Every fault found, or none. A baseline may also have draws, and locals that nothing reads."""
    inference = Inference()
    faults = inference.faults
    faults.extend(_target_faults(domain, law, baseline))
    scope = law_scope(domain, law, inference, baseline=baseline)
    assigned = list(law.rules.items())
    for name, state in law.states.items():
        wanted = Shape("real", state.length)
        if state.value:
            inference.expect(
                state.value, wanted, initial_scope(scope, state), name, f"'{name}'", draw=baseline
            )
            assigned.append((name, state.value))
        if name in law.nexts:
            inference.expect(law.nexts[name], wanted, scope, name, f"'next {name}'")
            assigned.append((name, law.nexts[name]))
    if not (faults or baseline):
        faults.extend(_control_reads(domain, law))
    if faults:
        return faults
    try:
        units = declared_units(domain, law.states.values()) if law.states else analyse(domain).units
    except InputError as error:
        return [Fault("unit", str(error), control=next(iter(law.states)))]
    return [fault for name, expr in assigned for fault in unit_faults(expr, units, name)]


def _control_reads(domain: Domain, law: Law) -> Iterator[Fault]:
    """Controls are set together, so none has a value yet for another to read."""
    controls = domain.controls
    # A local that only a `next` reads may use the controls, as an observer does.
    for name, expr in Law(law.rules).needed_by(controls).rules.items():
        for other in (needed for needed in needs(expr, {}) if needed in controls):
            path, node = next((path, node) for path, node in walk(expr) if node.name == other)
            message = f"a law cannot read '{other}', which is a control"
            yield Fault(
                "forbidden_read",
                message,
                f"repeat its rule, or use previous({other})",
                name,
                path,
                node.position,
            )


def _target_faults(domain: Domain, law: Law, baseline: bool) -> Iterator[Fault]:
    controls = domain.controls
    missing = [name for name in controls if name not in law.rules]
    taken = analyse(domain).scope.shapes.keys() | domain.matrices.keys()
    # A rule that nothing reads is a slip, such as a control's name misspelt.
    read = law.rules if baseline or domain.is_plain(law) else symbols(*law.formulas)
    for name, expr in law.rules.items():
        if name not in controls and (name not in read or name in taken or name in law.states):
            close = "" if name in taken else did_you_mean(name, missing)
            hint = close or f"the controls are {', '.join(controls) or 'none'}"
            message = f"a law cannot set '{name}', which is not a control"
            yield Fault(
                "forbidden_write", message, hint, name, (), expr.position, close and close.split("'")[1]
            )
    for name, state in law.states.items():
        if name in taken:
            yield Fault(
                "forbidden_write",
                f"the domain already has '{name}'",
                "rename the state",
                name,
                (),
                state.position,
            )
        elif state.value is None or state.integer:
            yield Fault(
                "type",
                f"the state '{name}' must be a real with an initial value",
                "",
                name,
                (),
                state.position,
            )
    for name, expr in law.nexts.items():
        if name not in law.states:
            message = f"a law cannot set 'next {name}', which is not a state of its own"
            yield Fault("forbidden_write", message, "", name, (), expr.position)
    for name in missing:
        yield Fault(
            "missing_control", f"the law does not set the control '{name}'", f"add '{name} = ...'", name
        )


def _order(domain: Domain, law: Law, faults: list[Fault]) -> list[str]:
    own = law.rules.keys() - domain.symbols.keys()
    graph: Mapping[str, list[str]] = {
        name: needs(expr, domain.boundaries, own) for name, expr in law.rules.items()
    }
    later = _after_controls(domain)
    if not any(need in later or need in graph for needed in graph.values() for need in needed):
        return list(graph)
    try:
        return [name for name in in_order({**analyse(domain).graph, **graph}) if name in graph]
    except CycleError as error:
        names, message = describe_cycle(error)
        at = next(index for index, name in enumerate(names) if name in graph)
        name, expr = names[at], law.rules[names[at]]
        path, node = next(((p, n) for p, n in walk(expr) if n.name == names[at + 1]), ((), expr))
        faults.append(
            Fault("cycle", message, "previous(...) gives the last step's value", name, path, node.position)
        )
        return list(graph)
