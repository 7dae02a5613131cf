"""A result's traces beside its rivals'. They are not stored: a seed gives the same run again."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from markupsafe import Markup

from autoaxiom.errors import AutoAxiomError
from autoaxiom.simulate.seeds import FIRST_SEED
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.pages.charts import Series, chart
from autoaxiom_api.pages.layout import render
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers.jobs import STARTING_LAW, Comparison

if TYPE_CHECKING:
    from autoaxiom.system.traces import Signal, Traces

Tracer: TypeAlias = "Callable[[Comparison], tuple[Traces, str | None]]"


def has_traces(experiment: Experiment) -> bool:
    return experiment.result is not None and experiment.kind in ("evolution", "simulation")


def traces_section(
    store: Reader, experiment: Experiment, trace: Tracer, settings: Settings | None = None
) -> Markup:
    """`trace` is the task of that name, run here or on a worker.

    `settings` say which outside plants may run.
    """
    if not has_traces(experiment):
        return Markup()
    seed_set = experiment.spec.get("seed_set", "test")
    try:
        traces, unit = trace(_comparison(store, experiment, FIRST_SEED[seed_set], settings))
    except UnavailableError:
        raise
    except AutoAxiomError as error:  # such as a plant that is not installed here
        return render("traces.html", error=str(error))
    charts = [_chart(traces, signal, f"t [{unit}]" if unit else "t") for signal in traces.signals]
    return render("traces.html", error=None, charts=charts, seed=traces.seed, seed_set=seed_set)


def _comparison(store: Reader, experiment: Experiment, seed: int, settings: Settings | None) -> Comparison:
    result = experiment.result or {}
    sign = -1 if result["sense"] == "maximize" else 1
    means = {name: score["mean"] for name, score in result.get("baselines", {}).items()}
    losses = {name: sign * mean for name, mean in means.items() if mean is not None}
    label = "evolved law" if experiment.kind == "evolution" else "this law"
    return Comparison(domain_input(store, experiment.spec, settings), label, result["law"], losses, seed)


def _chart(traces: Traces, signal: Signal, x_label: str) -> Markup:
    symbol, rows = signal.symbol, list(signal.values.values())
    if len(rows) > 1 and all(row == rows[0] for row in rows):
        series = [Series("every law", next(iter(traces.times.values())), rows[0], colour="grey")]
        note = ", the same under every law"
    else:
        series = [
            Series(name, traces.times[name], values, colour="grey" if name == STARTING_LAW else None)
            for name, values in signal.values.items()
        ]
        note = ""
    title = f"mean of {symbol.name}" if symbol.length else symbol.name
    title += f" [{symbol.unit}]" if symbol.unit and symbol.unit != "1" else ""
    return chart(series, title=title + note, x_label=x_label)
