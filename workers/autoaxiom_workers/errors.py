"""Why a task gave no answer."""

from autoaxiom.errors import AutoAxiomError


class TaskError(AutoAxiomError):
    """A task kept crashing its worker, passed its deadline, or met a bug."""


class DeadlineError(TaskError):
    """A task was ended at its deadline."""


class MemoryLimitError(TaskError):
    """A task asked for more memory than it may have."""


class ClusterError(AutoAxiomError):
    """Ray could not be started or reached."""


class StoppedError(AutoAxiomError):
    """The task's share, or the whole pool, was closed."""
