"""`autoaxiom.identify`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from autoaxiom.errors import InputError
from autoaxiom.identification.calibration import self_contained
from autoaxiom.identification.fitting.playback import Playback
from autoaxiom.identification.options import IdentifyOptions
from autoaxiom.identification.problem import prepare
from autoaxiom.identification.result import Identification
from autoaxiom.identification.run import solve
from autoaxiom.language.ir import sym
from autoaxiom.language.printer import show_domain
from autoaxiom.processes import Processes
from autoaxiom.system import System, load


def identify(
    log: pd.DataFrame | Mapping[str, Any] | str | Path,
    *,
    sensors: Sequence[str],
    controls: Sequence[str] = (),
    inputs: Sequence[str] = (),
    time: str | None = None,
    run: str | None = None,
    model: System | str | Path | None = None,
    step: float | None = None,
    size: int | None = None,
    effort: float = 1.0,
    workers: int | None = None,
) -> Identification:
    """Find a model that explains the `sensors` of a log, which is a data frame, columns by name, or a file.

    A law will set the `controls`, and `inputs` are measured causes. `time` and `run` name the columns of
    times and of runs. With `model`, a domain or its file, only its params that have ranges are fitted. `step`
    is the model's step of time, `size` bounds its nodes, and `effort` multiplies the work that the search may
    do. It uses so many `workers`, by default one process for each core, and they do not change the result.
    """
    roles = {"sensors": sensors, "controls": controls, "inputs": inputs}
    given: dict[str, Any] = {
        role: [names] if isinstance(names, str) else names for role, names in roles.items()
    }
    text = None if model is None else model_text(model if isinstance(model, System) else load(model))
    try:
        options = IdentifyOptions(
            **given, time=time, run=run, model=text, step=step, size=size, effort=effort
        )
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, each["loc"]), each["msg"].removeprefix("Value error, ")])
            for each in error.errors()
        )
        raise InputError("; ".join(faults)) from None
    with processes_for(workers) as runner:
        return solve(prepare(*_as_a_file(log), options), runner)


def model_text(system: System) -> str:
    """A domain as one text that names no other file."""
    return show_domain(self_contained(system.domain))


def processes_for(workers: int | None) -> Processes:
    return Processes(workers, _warm_up)


def _warm_up() -> None:
    """Loads the step kernel."""
    Playback({}, {"x": sym("x")}, [sym("x")], []).run(
        np.empty((1, 0)), np.zeros((1, 1, 1)), np.empty((1, 0, 1))
    )


def _as_a_file(log: pd.DataFrame | Mapping[str, Any] | str | Path) -> tuple[bytes, str]:
    """A frame takes the same way in as a file, so that both are read alike."""
    try:
        if isinstance(log, str | Path):
            return Path(log).read_bytes(), str(log)
        frame = pd.DataFrame(log)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read the log: {error}") from None
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    has_index = any(name is not None and name not in frame for name in frame.index.names)
    return frame.to_csv(index=has_index, na_rep="NA").encode(), "log"
