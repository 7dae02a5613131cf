"""A crossing run as a trace, and as the failure of one obligation at one point."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from autoaxiom.language.flatten import ahead
from autoaxiom.language.ir import symbols
from autoaxiom.language.lower import STARTED
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.runtime.tolerance import lenient
from autoaxiom.runtime.trace import Trace
from autoaxiom.verify.decision import Failure, Scopes
from autoaxiom.verify.falsify.attack import Crossing
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.probe import Probe, Witness

# A plot shows what the line reads, and then the controls, up to this many.
_MOST_PLOTTED = 4


def record(crossing: Crossing, counted: Sequence[Obligation]) -> tuple[Trace, Failure]:
    runs, dynamics = crossing.runs, crossing.runs.dynamics
    flat = dynamics.flat
    names = list(dict.fromkeys(["t", *flat.symbols, *flat.rules]))
    values = dict(zip(names, runs.watch(crossing.choices, names).values[:, :, 0].T, strict=True))
    step = len(crossing.choices.steps) - 1
    broken = _broken(crossing, counted, {name: column[step] for name, column in values.items()})
    read = [
        name
        for name in symbols(broken.written)
        if name not in flat.symbols or (flat.symbols[name].role != "param" and name != STARTED)
    ]
    plotted = list(dict.fromkeys([*read, *flat.controls]))[:_MOST_PLOTTED]
    trace = Trace(
        # The memory of `previous` and `ewma` starts as the file says.
        start={
            name: float(values[name][0]) for name in dynamics.states if name.partition("[")[0].isidentifier()
        },
        params={name: float(values[name][0]) for name in runs.at_start if name not in dynamics.states},
        draws={
            name: np.nan_to_num(values[name]).tolist() for name in runs.each_step if name not in runs.inputs
        },
        step=step,
        inputs={name: values[name].tolist() for name in runs.inputs},
        values={name: [None if math.isnan(x) else x for x in values[name].tolist()] for name in plotted},
    )
    if broken.kind == "invariant" and not step:
        broken = replace(broken, kind="always", claim=dynamics.loop.now.inline(broken.written))
    # The step of an induction goes from the state before.
    at = step - (broken.kind == "invariant")
    scopes = Scopes(dynamics.loop)
    probe = Probe(replace(broken, given=None), scopes.inputs)
    point = {name: _value(values, name, at) for name in probe.inputs}
    return trace, Failure(dynamics.loop, broken, probe, scopes, Witness(point))


def _broken(crossing: Crossing, counted: Sequence[Obligation], last: Mapping[str, float]) -> Obligation:
    """An undefined law comes first, then a line that is crossed beyond the tolerance, and then any."""
    exact = [ahead(crossing.runs.dynamics.flat, obligation.written) for obligation in counted]
    results, tolerant = evaluate([*exact, *map(lenient, exact)], last)[:, 0].reshape(2, -1)
    is_line = np.array([obligation.kind != "defined" for obligation in counted])
    ranks = [~is_line & np.isnan(results), is_line & (tolerant == 0), is_line & (results != 1)]
    return counted[int(np.concatenate(ranks).argmax()) % len(counted)]


def _value(values: Mapping[str, Floats], name: str, step: int) -> float:
    column = values.get(name.removeprefix("draw of "))
    return 0.0 if column is None else float(np.nan_to_num(column[step]))
