"""An identification: the model behind an uploaded log. Each stage is many tasks, and is stored."""

from __future__ import annotations

import pickle
import time
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from autoaxiom.identification.options import IdentifyOptions
from autoaxiom.identification.result import Identification
from autoaxiom.plans import follow
from autoaxiom_api.cli.render.models import show_identification
from autoaxiom_api.controller.admission import Admitted, Door, check_datasets
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import file_input
from autoaxiom_api.controller.kinds import Handler
from autoaxiom_api.controller.specs import DatasetId, Name, Spec, options_of
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.calls import Named
from autoaxiom_workers.errors import DeadlineError

# The search ends early on a simple log, so this is typical and no more.
_SEARCH_SECONDS, _CALIBRATION_SECONDS = 40.0, 10.0


class IdentificationSpec(IdentifyOptions, Spec):
    """Find the model behind an uploaded log."""

    kind: Literal["identification"] = "identification"
    dataset: DatasetId = Field(description="The id that the upload returned.")
    filename: Name | None = Field(None, description="What to call it. Default: its latest upload's name.")

    def datasets(self) -> set[str]:
        return {self.dataset}


def _admit(door: Door, spec: IdentificationSpec) -> Admitted:
    check_datasets(door.store, spec)
    dataset = door.store.dataset(spec.dataset)
    filename, options = spec.filename or dataset.filename, options_of(spec, IdentifyOptions)
    check = Named("autoaxiom.identification.problem", "prepare")
    with suppress(DeadlineError):  # the first stage then finds any mistake
        door.read(examination.of_a_file, (check, file_input(door.store, spec.dataset), filename, options))
    seconds = spec.effort * (_SEARCH_SECONDS if spec.model is None else _CALIBRATION_SECONDS)
    return Admitted(
        spec, filename, seconds + spec.stages * dataset.size * examination.READ_SECONDS, spec.stages
    )


def _execute(execution: Execution, spec: IdentificationSpec) -> None:
    lease, share, saved = execution.lease, execution.share, execution.store.checkpoint(execution.id)
    log, started = (
        file_input(execution.store, spec.dataset),
        time.monotonic() - (saved or {}).get("seconds", 0),
    )

    def on_the_log(function: str, *arguments: Any) -> Any:
        arguments = lease.experiment.subject, options_of(spec, IdentifyOptions), *arguments
        return share.map(jobs.on_a_file, [(Named("autoaxiom.identification.run", function), log, arguments)])[
            0
        ]

    for stage in range(lease.experiment.progress.done, spec.stages - 1):
        result = follow(on_the_log("begin_stage", stage, saved), share.map)
        saved = pickle.loads(result) | {"seconds": time.monotonic() - started}
        lease.add_leg(saved, execution.cost(), {})
    found = on_the_log("conclude", follow(on_the_log("begin_stage", spec.stages - 1, saved), share.map))
    lease.succeed(found | {"seconds": time.monotonic() - started}, execution.cost())


def _page(_: Reader, experiment: Experiment, __: object) -> dict[str, Any]:
    from autoaxiom_api.pages.charts import Series, chart

    if experiment.result is None:
        return {}
    result = Identification.model_validate(experiment.result)
    runs, sizes = result.held_out, [entry.size for entry in result.front]
    curves = {
        name: [
            Series("log", runs.time, seen),
            Series("model, running freely", runs.time, runs.predicted[name]),
        ]
        for name, seen in runs.observed.items()
    }
    errors = [
        Series(name, sizes, [entry.rmse[name] for entry in result.front], "steps") for name in result.rmse
    ]
    across = f"time ({runs.unit})" if runs.unit else "time"
    return {
        "run_charts": [chart(series, title=name, x_label=across) for name, series in curves.items()],
        "front_chart": chart(errors, title="held-out RMSE", x_label="size (nodes)", log_y=True),
    }


HANDLER = Handler(IdentificationSpec, _admit, _execute, _page, show_identification)
