"""The errors that AutoAxiom raises on purpose. Any other exception is a bug."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class AutoAxiomError(Exception):
    """Something could not be done. The message says why, in words for the user."""


class InputError(AutoAxiomError, ValueError):
    """The input is wrong, or past a stated limit: exit status 2, or HTTP 422."""


class SourceError(InputError):
    """A mistake at a known place in a domain's or a law's text."""

    def __init__(self, message: str, file: str, line: int, column: int, hint: str = "") -> None:
        # All arguments go to the base class, so that the error pickles across workers.
        super().__init__(message, file, line, column, hint)
        self.message, self.file, self.line, self.column, self.hint = message, file, line, column, hint

    def __str__(self) -> str:
        text = f"{self.file}:{self.line}:{self.column}: {self.message}"
        return f"{text} ({self.hint})" if self.hint else text


class ModelError(AutoAxiomError):
    """The language model refused the key, stayed unreachable, or would exceed its cap."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint that names the closest known name, or "" when none is close."""
    by_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_case, n=1)
    return f"did you mean '{by_case[close[0]]}'?" if close else ""
