"""A log and the options, read and checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.domains import parse_source
from autoaxiom.errors import InputError
from autoaxiom.identification import calibration
from autoaxiom.identification.fitting.replay import Replay, flat_plant
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.logs.recording import Recording, read_recording
from autoaxiom.identification.logs.resampling import on_a_grid
from autoaxiom.identification.names import column_of, symbol_for
from autoaxiom.identification.options import IdentifyOptions
from autoaxiom.identification.prediction import log_for
from autoaxiom.identification.search.stages import SEARCH_ROWS
from autoaxiom.language.domain import Domain

LEAST_ROWS, _LEAST_FITTED = 30, 10
# A log whose memory is more than twice this many rows is thinned, so that its memory is about this.
_FINEST_MEMORY = 200


class Problem(NamedTuple):
    """With a `model`, the log has its symbols' names, and `variables` gives their columns.

    Models are fitted to the `excerpt`.
    """

    log: Log
    options: IdentifyOptions
    name: str
    controls: Sequence[str]
    excerpt: Log
    model: Domain | None = None
    variables: Mapping[str, str] = {}


def prepare(data: bytes, file: str, options: IdentifyOptions) -> Problem:
    """Read the log, and refuse what could only fail."""
    recording = read_recording(data, file, options, (*options.sensors, *options.controls, *options.inputs))
    sensors, controls, inputs = (
        [*map(recording.find, n)] for n in (options.sensors, options.controls, options.inputs)
    )
    if len({*sensors, *controls, *inputs}) < len(sensors) + len(controls) + len(inputs):
        raise InputError("a column is given twice, and can have one role only")
    if options.model is None:
        log = on_a_grid(recording, [*controls, *inputs], sensors, options.step)
        if options.step is None and log.memory > 2 * _FINEST_MEMORY:
            log = on_a_grid(recording, [*controls, *inputs], sensors, log.dt * (log.memory // _FINEST_MEMORY))
        problem = Problem(log, options, symbol_for(PurePath(file).stem), controls, log.excerpt(SEARCH_ROWS))
    else:
        problem = _with_a_model(recording, options, sensors, controls, inputs)
    for name, values in problem.log.sensors.items():
        if (count := int(np.isfinite(values).sum())) < LEAST_ROWS:
            raise InputError(
                f"{file} has {count} readings of '{name}', and a model needs at least {LEAST_ROWS}"
            )
        if np.isfinite(problem.excerpt.sensors[name]).sum() < _LEAST_FITTED:
            raise InputError(f"'{name}' is read too seldom for so fine a step; give a longer `step`")
        if np.nanmin(values) == np.nanmax(values):
            raise InputError(f"the sensor '{name}' never changes in {file}, so there is nothing to explain")
    return problem


def _with_a_model(
    recording: Recording, options: IdentifyOptions, sensors: list[str], controls: list[str], inputs: list[str]
) -> Problem:
    domain = parse_source(str(options.model), "model")
    flat = flat_plant(domain)

    def matched(columns: list[str], *roles: Any) -> dict[str, str]:
        declared = flat.with_role(*roles)
        found = {each.name: column for each in declared if (column := column_of(each, columns))}
        if missing := [column for column in columns if column not in found.values()]:
            names = ", ".join(each.name for each in declared) or "none"
            raise InputError(
                f"the model has no {roles[0]} named as the column '{missing[0]}'; it has: {names}"
            )
        return found

    set_by_law, read = matched(controls, "control"), matched(sensors, "state", "aux", "hidden")
    drivers = set_by_law | matched(inputs, "state", "aux", "hidden")
    log = log_for(domain, recording, drivers, read)
    calibration.check_params(Replay(domain, log))
    return Problem(
        log,
        options,
        domain.name,
        list(set_by_law),
        log.excerpt(calibration.CALIBRATION_ROWS),
        domain,
        drivers | read,
    )
