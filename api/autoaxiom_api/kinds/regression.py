"""A regression: the formula behind an uploaded table."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Literal, cast

from pydantic import Field

from autoaxiom.errors import InputError
from autoaxiom.plans import follow
from autoaxiom.regress.fit import Fit, FitOptions
from autoaxiom_api.cli.render import laws
from autoaxiom_api.cli.render.laws import Document
from autoaxiom_api.controller import workloads
from autoaxiom_api.controller.admission import Admitted, Door, check_datasets, describe
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import file_input
from autoaxiom_api.controller.kinds import Handler
from autoaxiom_api.controller.specs import DatasetId, Name, Spec, options_of, parse_spec
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers import examination, jobs
from autoaxiom_workers.calls import Named
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.inputs import TableInput
from autoaxiom_workers.share import Share


class RegressionSpec(FitOptions, Spec):
    """Fit a formula to an uploaded table."""

    kind: Literal["regression"] = "regression"
    dataset: DatasetId = Field(description="The id that the upload returned.")
    filename: Name | None = Field(None, description="What to call it. Default: its latest upload's name.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The table's decimal mark.")
    sheet: Name | None = Field(None, description="The worksheet of an xlsx file.")
    from_experiment: Name | None = Field(None, description="Go on from this finished regression.")

    def datasets(self) -> set[str]:
        return {self.dataset}


def table_input(store: Reader, spec: RegressionSpec, filename: str) -> TableInput:
    return TableInput(file_input(store, spec.dataset), filename, spec.decimal, spec.sheet)


def _admit(door: Door, spec: RegressionSpec) -> Admitted:
    store, spec = door.store, _resumed(door.store, spec)
    check_datasets(store, spec)
    dataset = store.dataset(spec.dataset)
    filename, reading = spec.filename or dataset.filename, dataset.size * examination.READ_SECONDS
    with suppress(DeadlineError):
        job = table_input(store, spec, filename), options_of(spec, FitOptions)
        reading = door.read(examination.regression, job)
    return Admitted(spec, filename, reading + workloads.fit_seconds(spec), workloads.fit_legs(spec))


def _resumed(store: Reader, spec: RegressionSpec) -> RegressionSpec:
    """The spec with the formulas of its `from_experiment`, and with that one's options where it has none."""
    if spec.from_experiment is None:
        return spec
    earlier = store.experiment(spec.from_experiment)
    if earlier.kind != "regression" or earlier.result is None:
        raise InputError(f"{describe(earlier)}: only a regression that succeeded has formulas to go on from")
    options = Fit.model_validate(earlier.result).continuation() | spec.model_dump(exclude_defaults=True)
    return cast(RegressionSpec, parse_spec(options | {"kind": spec.kind}))


def _execute(execution: Execution, spec: RegressionSpec) -> None:
    """Each leg goes on from the last, which is stored, so a long fit shows its progress and resumes."""
    share, lease, progress = execution.share, execution.lease, execution.lease.experiment.progress
    table, legs = table_input(execution.store, spec, lease.experiment.subject), progress.total
    options = options_of(spec, FitOptions).model_dump() | {
        "time_limit": spec.time_limit and spec.time_limit / legs
    }
    earlier = execution.store.checkpoint(execution.id)
    for leg in range(progress.done + 1, legs + 1):
        if earlier:
            going_on = Fit.model_validate(earlier).continuation()
            options |= {name: going_on[name] for name in ("earlier", "seed")}
        fit = _fitted(share, table, FitOptions(**options))
        if earlier:
            fit |= {name: fit[name] + earlier[name] for name in ("evaluations", "seconds")}
        # A leg that no clock stopped has found all that it can.
        is_last = leg == legs or all(each["repeatable"] for each in (fit, *fit["others"]))
        if is_last:
            lease.succeed(fit | {"repeatable": fit["repeatable"] and not earlier}, execution.cost())
            return
        lease.add_leg(earlier := fit, execution.cost(), {"formula": fit["formula"]})


def _fitted(share: Share, table: TableInput, options: FitOptions) -> dict[str, Any]:
    """For each target, a task reads the table and opens the search, many carry it on, and one reports."""
    begin, end = (Named("autoaxiom.regress.fit.run", name) for name in ("begin_fit", "end_fit"))
    fits: list[dict[str, Any]] = []
    targets = 1
    while len(fits) < targets:
        job = begin, table, (options, len(fits))
        plan, targets = share.collect(
            share.submit(jobs.on_a_table, job, extra_seconds=options.time_limit or 0)
        )
        fits += share.map(jobs.on_a_table, [(end, table, (options, len(fits), follow(plan, share.map)))])
    return fits[0] | {"others": fits[1:]}


def _page(store: Reader, experiment: Experiment, _: object) -> dict[str, Any]:
    from autoaxiom_api.pages import formulas

    return formulas.regression(store, experiment)


def _show(document: Document) -> None:
    from autoaxiom_api.cli.render.fits import show_fit

    show_fit(Fit.model_validate(document))
    laws.bullets("Notes", document["notes"])


HANDLER = Handler(RegressionSpec, _admit, _execute, _page, _show)
