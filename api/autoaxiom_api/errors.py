"""What the service can refuse. Bad input is the library's `InputError`."""

from autoaxiom.errors import AutoAxiomError, InputError


class NotFoundError(InputError):
    """No experiment or data set has that id: exit status 2, or HTTP 404."""


class ConflictError(InputError):
    """The request contradicts what is stored: exit status 2, or HTTP 409."""


class TooLargeError(InputError):
    """An upload is past its stated limit: exit status 2, or HTTP 413."""


class QueueFullError(AutoAxiomError):
    """Too many experiments are waiting: HTTP 429."""


class UnavailableError(AutoAxiomError):
    """The database or the cluster cannot be used just now: HTTP 503."""


class ForbiddenError(UnavailableError):
    """The database's role lacks a right, which is the operator's to grant."""


class LeaseLostError(AutoAxiomError):
    """The experiment was cancelled, or passed to another controller. Nothing was written."""
