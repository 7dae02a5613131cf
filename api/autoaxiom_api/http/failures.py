"""The one format of every error response."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from autoaxiom.errors import AutoAxiomError, SourceError, did_you_mean
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.controller.specs import VerifySpec
from autoaxiom_api.http.rendering import error_page, wants_a_page
from autoaxiom_api.registry import KINDS
from autoaxiom_api.statuses import CODES, status_of

MAX_FAULTS = 20
MAX_MESSAGE = 2000
RETRY_SECONDS = 5

# The library's hints name an option by its flag, and a request has no flags.
_FLAG = re.compile(r"(?<=[ (])--(decimal|time|query|float|max-usd|max-tokens)\b")

_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is not allowed.",
    404: "Nothing has that id.",
    409: "The request contradicts what is stored.",
    413: "The body is too large.",
    422: "A field is wrong, unknown or past its limit.",
    429: "The queue is full.",
    503: "The database or the cluster cannot be used just now.",
}


class Fault(BaseModel):
    field: str = Field(examples=["rounds"])
    message: str = Field(examples=["Input should be less than or equal to 1000"])
    line: int | None = Field(None, description="Of a mistake in a domain's or a law's text, from 1.")
    column: int | None = None


class Error(BaseModel):
    code: str = Field(description="One for each HTTP status.", examples=["invalid"])
    message: str = Field(examples=["rounds: Input should be less than or equal to 1000"])
    details: list[Fault] = Field(description="The fields at fault, where they are known.")


class Failure(BaseModel):
    error: Error


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for OpenAPI."""
    return {status: {"model": Failure, "description": _MEANINGS[status]} for status in statuses}


def failure(
    request: Request,
    status: int,
    message: str,
    details: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    """JSON, unless a browser has asked for an address outside the API."""
    if status in (429, 503):
        headers = {"Retry-After": str(RETRY_SECONDS), **(headers or {})}
    if wants_a_page(request) and not request.scope["path"].startswith("/v1/"):
        return error_page(request, status, _short(message), headers)
    body = Failure(
        error=Error(code=CODES.get(status, "error"), message=_short(message), details=list(details))
    )
    return Response(body.model_dump_json(exclude_none=True), status, headers, media_type="application/json")


def _without_flags(message: str) -> str:
    return _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", message)


def _places(error: AutoAxiomError) -> list[Fault]:
    """A text is named after the field that carried it. A mistake in a file that it uses has no field."""
    if not isinstance(error, SourceError) or error.file not in ("source", "law", "model"):
        return []
    message = f"{error.message} ({error.hint})" if error.hint else error.message
    return [Fault(field=error.file, message=_short(message), line=error.line, column=error.column)]


def _short(text: str) -> str:
    """Messages quote the request, which may be long or hold half of a surrogate pair."""
    return text[:MAX_MESSAGE].encode(errors="replace").decode()


def _fault(error: Mapping[str, Any]) -> Fault:
    place, *path = error["loc"]
    if error["type"] == "json_invalid":
        return Fault(field="body", message=f"not JSON at character {path[0]}: {error['ctx']['error']}")
    if isinstance(error.get("input"), bytes):
        return Fault(field="body", message="send JSON, with 'Content-Type: application/json'")
    # The first step into an experiment's body is its kind, which is no field.
    kind = path.pop(0) if path and path[0] in KINDS else None
    field, message = ".".join(map(str, path)) or place, error["msg"].removeprefix("Value error, ")
    if error["type"] in ("union_tag_not_found", "union_tag_invalid"):
        field, message = "kind", f"give one of {', '.join(KINDS)}"
    elif error["type"] == "extra_forbidden":
        hint = did_you_mean(field[:100], (handler(kind).spec if kind else VerifySpec).model_fields)
        message = f"there is no such field ({hint})" if hint else "there is no such field"
    return Fault(field=_short(field), message=_short(message))


def install(app: FastAPI) -> None:
    @app.exception_handler(AutoAxiomError)
    async def refused(request: Request, error: AutoAxiomError) -> Response:
        return failure(request, status_of(error), _without_flags(str(error)), _places(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = [_fault(fault) for fault in error.errors()[:MAX_FAULTS]]
        message = "; ".join(f"{fault.field}: {fault.message}" for fault in faults)
        return failure(request, 422, message, faults)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        message = f"there is nothing at {request.url.path}" if error.status_code == 404 else error.detail
        return failure(request, error.status_code, message, headers=error.headers)

    # Starlette raises the error again after this answer, so its traceback reaches the log.
    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return failure(request, 500, "the server met a bug: its log has the traceback")
