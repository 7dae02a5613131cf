"""Where in a run a law's cost arises, in a few lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from autoaxiom.evolve.assignment import Task
from autoaxiom.language.check import readable
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import ahead, flatten
from autoaxiom.language.ir import symbols
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate

_SEEDS, _PARTS, _MOST_SIGNALS = 8, 4, 5

Trace = Mapping[str, Floats]


def account(task: Task, law: Law) -> list[str]:
    """Each metric's term and each signal, through the quarters of a run, and the controls' saturation."""
    domain = task.examiner.domain
    trace = task.examiner.trace(law, task.assignment.seeds[:_SEEDS])
    # Steps after a fault, or after a run's end, hold nothing.
    steps = int(np.isfinite(trace["t"]).any(axis=1).sum())
    if steps < _PARTS:
        return []
    trace = {name: values[:steps] for name, values in trace.items()}
    lines = [
        f"- what {name} is made of: {_by_part(term, _mean)}" for name, term in _terms(domain, law, trace)
    ]
    signals = [s.name for s in (*domain.with_role("control"), *readable(domain)) if s.role != "param"]
    moving = [name for name in signals if name != "t" and name in trace and _moves(trace[name])]
    lines += [f"- {name}: {_by_part(trace[name], _mean_and_deviation)}" for name in moving[:_MOST_SIGNALS]]
    return [*lines, *_saturation(domain, trace)]


def _terms(domain: Domain, law: Law, trace: Trace) -> Iterator[tuple[str, Floats]]:
    """A plant's own metrics have no term."""
    flat = flatten(domain, law)
    inputs = {name: values.ravel() for name, values in trace.items()}
    known: dict[str, float | Floats] = {
        **flat.stated_values,
        "dt": domain.horizon.dt if domain.horizon else 1.0,
        **inputs,
    }
    for name, metric in flat.metrics.items():
        if metric and set(read := symbols(term := ahead(flat, metric.expr))) <= set(known):
            values = evaluate([term], {symbol: known[symbol] for symbol in (*read, "t")})
            yield name, values.reshape(trace["t"].shape)


def _saturation(domain: Domain, trace: Trace) -> Iterator[str]:
    for control in domain.with_role("control"):
        values = _defined(
            np.array([v for name, v in trace.items() if name.partition("[")[0] == control.name])
        )
        for bound in (control.bounds or ()) if len(values) else ():
            if share := float((values == bound).mean()):
                yield f"- {control.name} is at its limit of {bound:g} in {share:.0%} of the steps"


def _by_part(values: Floats, describe: Callable[[Floats], str]) -> str:
    parts = map(_defined, np.array_split(values, _PARTS))
    return ", ".join(describe(part) if len(part) else "ended" for part in parts)


def _defined(values: Floats) -> Floats:
    # A runaway's values are cut before they are squared.
    return values[np.isfinite(values)].clip(-1e100, 1e100)


def _moves(values: Floats) -> bool:
    return len(np.unique(_defined(values))) > 1


def _mean(values: Floats) -> str:
    return f"{values.mean():.3g}"


def _mean_and_deviation(values: Floats) -> str:
    return f"{values.mean():.3g} (sd {values.std():.2g})"
