"""What the service needs of a kind of experiment, and where it finds that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from autoaxiom_api.controller.workloads import check_workload

if TYPE_CHECKING:
    from autoaxiom.language.domain import Domain
    from autoaxiom_api.controller.admission import Admitted, Door
    from autoaxiom_api.controller.execution import Execution
    from autoaxiom_api.controller.specs import Spec
    from autoaxiom_api.store.reader import Reader
    from autoaxiom_api.views import Experiment, Kind
    from autoaxiom_workers.examination import Workload

Job = TypeVar("Job")
Own = TypeVar("Own", bound="Spec")


@dataclass(frozen=True)
class Handler(Generic[Own]):
    """The `HANDLER` of a module in `kinds`.

    `admit` refuses or prices a spec, and `execute` runs it from wherever it had got to. `page` gives the
    values for the template `NAME.html`, and may ask for the experiment's domain. `show` prints a result.
    """

    spec: type[Own]
    admit: Callable[[Door, Own], Admitted]
    execute: Callable[[Execution, Own], None]
    page: Callable[[Reader, Experiment, Callable[[], Domain | None]], dict[str, Any]]
    show: Callable[[dict[str, Any]], None]


@cache
def handler(kind: Kind) -> Handler[Any]:
    found: Handler[Any] = import_module(f"autoaxiom_api.kinds.{kind}").HANDLER
    return found


def examined(execution: Execution, examine: Callable[[Job], Workload], job: Job) -> Workload:
    """The door had a second for it. A worker has the time to be exact, and to find what the door missed."""
    (workload,) = execution.share.map(examine, [job])
    if execution.lease.experiment.estimated_seconds is None:
        execution.lease.describe(workload.subject, workload.seconds)
    check_workload(workload, execution.settings)
    return workload
