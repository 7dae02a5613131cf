"""Uploaded tables and series. A request names data by its hash, never by a path."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from autoaxiom.errors import InputError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.shared import TEXT, Control, Id
from autoaxiom_api.views import Dataset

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


@router.post("", status_code=201, responses=documented(400, 413), openapi_extra={"requestBody": _BODY})
async def upload_dataset(request: Request, controller: Control, filename: Filename = None) -> Dataset:
    """Store a CSV, TSV or xlsx file, sent as the body or in a form. The same content gets the same id."""
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=1) as form:
            file = form.get("file")
            if not isinstance(file, UploadFile) or len(form) > 1:
                raise InputError("the form must hold one field, a file named 'file'")
            content, filename = await file.read(), filename or file.filename
    else:
        content = await request.body()
    return await run_in_threadpool(controller.add_dataset, content, filename or "data")


@router.get("/{id}", responses=documented(404))
def read_dataset(controller: Control, id: Id) -> Dataset:
    """A data set's name and size."""
    return controller.store.dataset(id)


@router.get(
    "/{id}/content",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {"schema": _BYTES}}}, **documented(404)},
)
def download_dataset(controller: Control, id: Id) -> Response:
    """The bytes that were uploaded. A browser saves them, and never shows them as a page."""
    return Response(
        controller.store.dataset_content(id),
        media_type="application/octet-stream",
        headers={"Content-Disposition": "attachment"},
    )
