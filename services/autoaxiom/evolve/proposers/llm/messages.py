"""A chat's messages, their size, and a model's text made fit to keep."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Messages = Sequence[Mapping[str, str]]

_BYTES_PER_TOKEN = 2.5  # formulas and figures tokenize worse than prose
_FRAME_BYTES = 16  # what a chat template puts around each message


def size_in_bytes(messages: Messages) -> int:
    return sum(len(message["content"].encode(errors="replace")) + _FRAME_BYTES for message in messages)


def estimate_tokens(messages: Messages) -> int:
    return round(size_in_bytes(messages) / _BYTES_PER_TOKEN)


def readable_text(text: str, most: int) -> str:
    """On one line of at most `most` characters. JSON can spell half a surrogate pair, which UTF-8 cannot."""
    line = " ".join(text.encode(errors="replace").decode().split())
    return line if len(line) <= most else f"{line[: most - 3]}..."
