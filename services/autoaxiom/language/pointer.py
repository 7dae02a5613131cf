"""JSON pointers (RFC 6901) into a law's JSON form, `{"u": {"op": ..., "args": [...]}}`."""

from __future__ import annotations

from autoaxiom.language.ir import Path


def pointer(control: str, path: Path) -> str:
    return "/" + control.replace("~", "~0").replace("/", "~1") + "".join(f"/args/{index}" for index in path)
