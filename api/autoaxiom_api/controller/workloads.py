"""How much work the controller takes on, and how much of its own memory experiments may hold."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from autoaxiom.errors import InputError
from autoaxiom_api.settings import Settings
from autoaxiom_api.text import duration
from autoaxiom_workers.examination import Workload

if TYPE_CHECKING:
    from autoaxiom.papers.recovery import RecoveryOptions
    from autoaxiom.papers.studies import StudyOptions
    from autoaxiom.regress.fit import FitOptions

# An experiment that is estimated at less than this goes ahead of larger ones. It is also about the longest
# that one small experiment holds up the next, so a search of the usual length must not count.
SMALL_SECONDS = 5.0
# For the domains of running evolutions, and the figures of running simulations. Small ones need not ask.
HELD_BYTES, _UNCOUNTED_BYTES = 128 * 2**20, 2 * 2**20

LEG_SECONDS = 120  # long beside the few seconds that a fit takes to start and to finish
# A search ends when it finds the formula, so these are typical and no more.
_SEARCH_SECONDS = {"full": 15.0, "rsrm": 60.0}
_RECOVERY_SECONDS = {"full": 0.25, "rsrm": 20.0}
_EVALUATION_SECONDS = 1e-5
_PLAIN_FIT_SECONDS = 0.5


def check_workload(workload: Workload, settings: Settings) -> None:
    """Refuse what cannot finish."""
    if workload.step_seconds > 3600 * settings.max_hours:
        raise InputError(
            f"this would take a worker about {workload.step_seconds / 3600:,.0f} hours before it stored a "
            f"result, and the limit is {settings.max_hours:g} (AUTOAXIOM_MAX_HOURS): use fewer seeds or steps"
        )
    if workload.task_seconds > settings.task_seconds:
        raise InputError(
            f"one of its tasks would take about {duration(workload.task_seconds)}, and is ended after "
            f"{duration(settings.task_seconds)} (AUTOAXIOM_TASK_SECONDS): use fewer steps"
        )
    if workload.held_bytes > HELD_BYTES:
        raise InputError(
            f"this would hold {workload.held_bytes / 2**20:,.0f} MB in the controller, and the limit is "
            f"{HELD_BYTES // 2**20}: use fewer seeds or metrics, or shorter vectors or series"
        )


def head_start(estimate: float | None) -> float:
    """In the fair queue. The shorter goes further ahead, and what is not small gets none."""
    return 0.0 if estimate is None else 2 * max(SMALL_SECONDS - estimate, 0.0)


def fit_seconds(options: FitOptions) -> float:
    """A time limit is put to use."""
    return _budgeted(options.time_limit or _SEARCH_SECONDS[options.method], options.evaluations)


def fit_legs(options: FitOptions) -> int:
    """A search that only a clock limits is cut into legs. Any other is one, and so repeats exactly."""
    is_timed = options.time_limit and options.evaluations is None and options.model is None
    return max(1, int((options.time_limit or 0) // LEG_SECONDS)) if is_timed else 1


def recovery_seconds(options: RecoveryOptions, runs: int) -> float:
    """With noise no formula is exact, so a run seldom ends early."""
    usual = (_SEARCH_SECONDS if options.noise else _RECOVERY_SECONDS)[options.method]
    typical = min(usual, options.time_limit or float("inf"))
    return runs * _budgeted(typical, options.evaluations)


def study_seconds(options: StudyOptions, parts: int) -> float:
    return parts * _budgeted(_SEARCH_SECONDS.get(options.method, _PLAIN_FIT_SECONDS), options.evaluations)


def _budgeted(seconds: float, evaluations: int | None) -> float:
    return seconds if evaluations is None else min(seconds, evaluations * _EVALUATION_SECONDS)


class Memory:
    """Lends `HELD_BYTES` to the experiments of one controller."""

    def __init__(self) -> None:
        self._lent = 0
        self._lock = threading.Lock()

    def borrow(self, size: int) -> bool:
        with self._lock:
            granted = size <= _UNCOUNTED_BYTES or self._lent + size <= HELD_BYTES
            self._lent += size * granted
        return granted

    def give_back(self, size: int) -> None:
        with self._lock:
            self._lent -= size
