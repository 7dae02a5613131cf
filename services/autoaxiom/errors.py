"""The errors that AutoAxiom raises on purpose. Any other exception is a bug."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

# The share of their letters that two words must have in common: one of four may be wrong.
_ALIKE = 0.75
_STEM = 3  # letters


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
    by_case, word = {candidate.lower(): candidate for candidate in known}, name.lower()
    close = (other for other in get_close_matches(word, by_case) if _could_be_meant(word, other))
    return next((f"did you mean '{by_case[other]}'?" for other in close), "")


def _could_be_meant(word: str, other: str) -> bool:
    """Letters in common are not enough: `mod` has all of its own in `sigmoid`."""
    begins_alike = other.startswith(word[:_STEM]) or word.startswith(other[:_STEM])
    is_mixed_up = sorted(word) == sorted(other)
    is_a_slip = len(word) == len(other) >= _STEM and sum(map(str.__ne__, word, other)) == 1
    return begins_alike or is_mixed_up or is_a_slip or SequenceMatcher(None, word, other).ratio() >= _ALIKE
