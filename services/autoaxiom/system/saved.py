"""Reading a trace back from what a command or a route answered."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from autoaxiom.errors import InputError
from autoaxiom.runtime.trace import Trace

_TRACE = TypeAdapter[Trace | None](Trace | None, config=ConfigDict(allow_inf_nan=False))


def trace_in(document: Any) -> Trace:
    """From a trace's JSON, a verdict's, or that of an answer with a `proof`."""
    for key in ("proof", "trace"):
        if isinstance(document, Mapping) and key in document:
            document = document[key]
    try:
        trace = _TRACE.validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"this is no trace: {place}{': ' * bool(place)}{fault['msg']}") from None
    if trace is None:
        raise InputError("this verdict has no trace: only a law that a run refutes has one")
    return trace
