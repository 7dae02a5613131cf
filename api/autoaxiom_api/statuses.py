"""How errors travel over HTTP: the server reads this table one way, and the client the other."""

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom_api.errors import ConflictError, NotFoundError, QueueFullError, TooLargeError, UnavailableError

CODES = {
    400: "unreadable",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "queue_full",
    500: "internal",
    503: "unavailable",
}

# Subclasses come before their bases.
_ERRORS: dict[int, type[AutoAxiomError]] = {
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    422: InputError,
    429: QueueFullError,
    503: UnavailableError,
}


def status_of(error: AutoAxiomError) -> int:
    return next((status for status, kind in _ERRORS.items() if isinstance(error, kind)), 503)


def error_of(status: int, message: str) -> AutoAxiomError:
    return _ERRORS.get(status, InputError if 400 <= status < 500 else UnavailableError)(message)
