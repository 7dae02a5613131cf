"""An identification from start to end, in stages between which it can be stored."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from autoaxiom.domains import parse_source
from autoaxiom.errors import InputError
from autoaxiom.identification import calibration, uncertainty, writing
from autoaxiom.identification.diagnosis import doubts_about
from autoaxiom.identification.fitting.replay import LEAD, Replay, flat_plant, sources_of
from autoaxiom.identification.fitting.shooting import Point, Shooting
from autoaxiom.identification.fitting.validation import HeldOut
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.options import IdentifyOptions
from autoaxiom.identification.problem import Problem, prepare
from autoaxiom.identification.result import Comparison, Entry, Identification, Parameter, listed
from autoaxiom.identification.search import stages
from autoaxiom.language.domain import Domain
from autoaxiom.language.printer import show_domain
from autoaxiom.plans import Plan, Sealed, carry_out, seal
from autoaxiom.processes import Processes

# A model must be below this share of the mean's error to count as better.
_BETTER = 0.95
_SHOWN_POINTS = 1500
# A model whose error is above this share of the spread is called rough.
_ROUGH = 0.5
_HEADER = (
    "# Identified from a log. A proof on this file is about this model, which is known only where the log "
    "was.\n"
    "# Check it against newer logs with `autoaxiom predict`. Put your goals in a file that `use`s it.\n"
)


class _Fitted(NamedTuple):
    domain: Domain
    params: Sequence[str]
    states: Sequence[str]
    variables: Mapping[str, str]
    shooting: Shooting
    point: Point
    held_out: HeldOut


def solve(
    problem: Problem, runner: Processes, on_stage: Callable[[int], None] = lambda _: None
) -> Identification:
    started, saved = time.perf_counter(), None
    # A candidate may well blow up. BLAS gets one thread, as in a worker, so that it rounds alike.
    with np.errstate(all="ignore"), threadpool_limits(1):
        for stage in range(problem.options.stages):
            saved = carry_out(_stage(problem, stage, saved), runner)
            on_stage(stage + 1)
        return _concluded(problem, saved).model_copy(update={"seconds": time.perf_counter() - started})


def begin_stage(data: bytes, file: str, options: IdentifyOptions, stage: int, saved: Any) -> Sealed:
    """For a controller. Each stage but the last results in JSON, from which the next begins."""
    with np.errstate(all="ignore"):
        return seal(_stage(prepare(data, file, options), stage, saved))


def conclude(data: bytes, file: str, options: IdentifyOptions, result: bytes) -> dict[str, Any]:
    """The `Identification`, from the result of the last stage."""
    with np.errstate(all="ignore"):
        return _concluded(prepare(data, file, options), pickle.loads(result)).model_dump()


def _stage(problem: Problem, stage: int, saved: Any) -> Plan[Any]:
    log, effort = problem.excerpt, problem.options.effort
    if problem.model is not None:
        return calibration.Calibration(problem.model, log, effort).run()
    if stage == 0:
        return stages.explore(log, effort)
    return stages.refine(log, effort, saved) if stage == 1 else stages.finalists(log, saved)


def _concluded(problem: Problem, outcome: Any) -> Identification:
    if problem.model is None:
        return _result(problem, [_found(problem, each) for each in outcome])
    replay = Replay(problem.model, problem.excerpt)
    domain, params = (
        calibration.with_fitted(problem.model, replay, outcome.point),
        [p.name for p in replay.ranged],
    )
    return _result(problem, [_Fitted(domain, params, replay.playback.states, problem.variables, *outcome)])


def _found(problem: Problem, finalist: stages.Finalist) -> _Fitted:
    model, shooting, point, tested, *_ = finalist
    path = shooting.segments.by_row(shooting.trace(point)[1])
    return _Fitted(
        *writing.written(model, path, problem.log, problem.controls, problem.name), shooting, point, tested
    )


def _renamed(log: Log, symbol: Mapping[str, str]) -> Log:
    return replace(
        log,
        drivers={symbol[column]: values for column, values in log.drivers.items()},
        sensors={symbol[column]: values for column, values in log.sensors.items()},
    )


def _result(problem: Problem, ranked: Sequence[_Fitted]) -> Identification:
    most = problem.options.size
    allowed = [each for each in ranked if most is None or writing.size(each.domain) <= most]
    best = allowed[0] if allowed else min(ranked, key=lambda each: writing.size(each.domain))
    log, segments, is_found = problem.log, best.shooting.segments, problem.model is None
    symbol = {column: name for name, column in best.variables.items()}
    log, excerpt = (_renamed(each, symbol) if is_found else each for each in (log, problem.excerpt))
    columns = [best.variables[name] for name in log.sensors]
    doubt = uncertainty.doubts(best.shooting, best.point)
    reaches = {
        n: r
        for n, r in zip(best.params, doubt.reach.tolist(), strict=False)
        if not (is_found and n.endswith(LEAD))
    }
    ranged = domain = uncertainty.with_ranges(best.domain, reaches)
    notes, truths = list(log.notes), {name: name for name in log.sensors}
    if uncertainty.has_chance(domain):
        notes.append("the model has draws of its own, so no noise or disturbance was added")
    else:
        path = dict(zip(best.states, segments.by_row(best.shooting.trace(best.point)[1]).T, strict=True))
        domain, truths = uncertainty.with_residuals(domain, excerpt, segments.spans, path)
    domain = uncertainty.with_the_logs_range(uncertainty.with_wandering_inputs(domain, log), log)
    source = _HEADER + show_domain(writing.with_a_goal(domain, log, truths) if is_found else domain)
    try:
        parse_source(source, problem.name)
    except InputError as error:
        if is_found:
            raise
        source = _HEADER + show_domain(ranged)
        notes.append(
            f"only the params were changed, since the model does not take noise and a disturbance: {error}"
        )
    if (used := int(segments.inside.sum())) < log.rows:
        notes.append(f"fitted on {used:,} of the {log.rows:,} steps, in {len(segments.spans)} stretches")
    if not allowed:
        notes.append(f"no model is as small as {most}, so this is the smallest")

    tested = np.isfinite(best.held_out.predicted)
    spreads = np.nanstd(np.where(tested, excerpt.observed, np.nan), axis=0)
    spreads = np.where(spreads > 0, spreads, log.spreads)
    values = ranged.stated_values
    parameters = {
        name: Parameter(value=values[name], stderr=listed([error])[0], low=bounds[0], high=bounds[1])
        for name, error in zip(best.params, doubt.stderr, strict=False)
        if (bounds := ranged.symbols[name].bounds)
    }
    shown = np.flatnonzero(segments.by_row(segments.inside[:, :, None])[:, 0] == 1)
    shown = shown[:: max(min(-(-len(shown) // _SHOWN_POINTS), log.memory // 10), 1)][:_SHOWN_POINTS]
    return Identification(
        source=source,
        size=writing.size(best.domain),
        rmse=dict(zip(columns, best.held_out.rmse.tolist(), strict=True)),
        spread=dict(zip(columns, spreads.tolist(), strict=True)),
        beats_mean=bool((best.held_out.rmse < _BETTER * spreads).any()),
        free_run=best.held_out.steps,
        equations=writing.equations(best.domain, best.params),
        parameters=parameters,
        variables=dict(best.variables),
        front=_front(ranked, best, columns),
        rows=log.rows,
        step=log.dt,
        held_out=Comparison(
            time=listed(excerpt.rows_in_whole[shown] * log.dt),
            unit=log.unit,
            observed=dict(zip(columns, map(listed, excerpt.observed[shown].T), strict=True)),
            predicted=dict(zip(columns, map(listed, best.held_out.predicted[shown].T), strict=True)),
        ),
        warnings=_warnings(
            problem, best, log, dict(zip(columns, best.held_out.rmse / spreads, strict=True)), parameters
        ),
        notes=notes,
        seconds=0,
    )


def _front(ranked: Sequence[_Fitted], best: _Fitted, columns: Sequence[str]) -> list[Entry]:
    front, least = [], np.inf
    for each in sorted(ranked, key=lambda each: writing.size(each.domain)):
        error = float(np.square(each.held_out.rmse * each.shooting.segments.weights).sum())
        if error < least or each is best:
            least = min(error, least)
            rmse = dict(zip(columns, each.held_out.rmse.tolist(), strict=True))
            equations = writing.equations(each.domain, each.params)
            front.append(
                Entry(size=writing.size(each.domain), rmse=rmse, equations=equations, chosen=each is best)
            )
    return front


def _warnings(
    problem: Problem,
    best: _Fitted,
    log: Log,
    shares: Mapping[str, float],
    parameters: Mapping[str, Parameter],
) -> list[str]:
    """`shares` are the errors, as shares of the mean's."""
    warnings = []
    for column, share in shares.items():
        if share >= _BETTER:
            warnings.append(f"No model beats the mean of '{column}': do not rely on this one.")
        elif share >= _ROUGH:
            warnings.append(
                f"The model leaves {share**2:.0%} of the variance of '{column}': a cause may be missing "
                "from the log."
            )
    flat = flat_plant(best.domain)
    read = set().union(*(sources_of(flat, name, flat.controls) for name in log.sensors))
    controls = [name for name in log.drivers if name in flat.controls]
    warnings += doubts_about(log, controls, [name for name in controls if name not in read])
    if vague := [
        name for name, each in parameters.items() if each.stderr is None or each.stderr > abs(each.value)
    ]:
        warnings.append(
            f"The log does not pin down {', '.join(vague)}: other values fit as well, if the rest change too."
        )
    for name, each in parameters.items() if problem.model else ():
        if problem.model and each.value in (problem.model.symbols[name].bounds or ()):
            warnings.append(f"{name} ended at an end of its range, which may be too narrow.")
    return warnings
