"""Uploaded tables and series. A request names data by its hash, never by a path."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from threading import BoundedSemaphore
from typing import IO, Annotated, Literal

from anyio import fail_after
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from autoaxiom.errors import InputError
from autoaxiom_api.controller.specs import PreviewSpec
from autoaxiom_api.errors import QueueFullError, UnavailableError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.domains import proving
from autoaxiom_api.http.routes.shared import TEXT, After, Control, Id, InTurn, Limit
from autoaxiom_api.views import Dataset, Page, Preview, Upload

# An upload waits in a temporary file until it is whole, so these bound the disk that uploads take.
MAX_UPLOADS, UPLOAD_SECONDS = 32, 900
_IN_MEMORY = 2**20

_uploads = BoundedSemaphore(MAX_UPLOADS)

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])

_BYTES = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _BYTES}, "required": ["file"]}
        },
        "text/csv": {"schema": {"type": "string"}, "example": "x,y\n1,2\n2,4\n3,6\n"},
        "application/octet-stream": {"schema": _BYTES},
    },
}

Filename = Annotated[
    str | None,
    Query(min_length=1, max_length=255, pattern=TEXT, description="A label for messages and lists."),
]


@router.post("", status_code=201, responses=documented(400, 413, 429), openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    request: Request, controller: Control, turns: InTurn, filename: Filename = None
) -> Dataset:
    """Store a CSV, TSV or xlsx file, sent as the body or in a form. The same content gets the same id."""
    if not _uploads.acquire(blocking=False):
        raise QueueFullError(f"{MAX_UPLOADS} uploads are under way already: try again shortly")
    try:
        with fail_after(UPLOAD_SECONDS):
            async with _received(request) as (content, own_name):
                store = partial(controller.add_dataset, content, filename or own_name or "data")
                return await turns.queue("uploads", store)
    except TimeoutError:
        raise InputError(f"the upload took more than {UPLOAD_SECONDS} s") from None
    except OSError as error:
        raise UnavailableError(f"the server cannot hold the upload: {error.strerror}") from None
    finally:
        _uploads.release()


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[tuple[IO[bytes], str | None]]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=1) as form:
            file = form.get("file")
            if not isinstance(file, UploadFile) or len(form) > 1:
                raise InputError("the form must hold one field, a file named 'file'")
            yield file.file, file.filename
    else:
        with SpooledTemporaryFile(_IN_MEMORY) as content:
            async for part in request.stream():
                content.write(part)
            yield content, None


@router.get("")
async def list_datasets(
    controller: Control, turns: InTurn, after: After = None, limit: Limit = 50
) -> Page[Upload]:
    """Data sets, newest first. One that was sent under several names is listed under each."""
    return await turns.read(controller.store.datasets, after=after, limit=limit)


@router.get("/{id}", responses=documented(404))
def read_dataset(controller: Control, id: Id) -> Dataset:
    """A data set's size, and the name of its latest upload."""
    return controller.store.dataset(id)


@router.get(
    "/{id}/content",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {"schema": _BYTES}}}, **documented(404)},
)
def download_dataset(controller: Control, id: Id) -> Response:
    """The bytes that were uploaded. A browser saves them, and never shows them as a page."""
    size = controller.store.dataset(id).size
    return StreamingResponse(
        controller.store.dataset_parts(id),
        media_type="application/octet-stream",
        headers={"Content-Disposition": "attachment", "Content-Length": str(size)},
    )


@router.get("/{id}/preview", responses=documented(404, 429))
def preview_dataset(
    controller: Control,
    id: Id,
    read_as: Annotated[Literal["table", "log"], Query(alias="as")] = "table",
    decimal: Literal["point", "comma"] | None = None,
    sheet: Annotated[str | None, Query(min_length=1, max_length=255, pattern=TEXT)] = None,
) -> Preview:
    """Its columns, as a regression would read a table, or an identification a log."""
    with proving():
        return controller.preview(id, PreviewSpec(read_as=read_as, decimal=decimal, sheet=sheet))


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
def delete_dataset(controller: Control, id: Id) -> None:
    """Delete a data set under all its names. One that a stored experiment uses is kept, with 409."""
    controller.store.delete_dataset(id)
