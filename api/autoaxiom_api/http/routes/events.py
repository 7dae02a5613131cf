"""An experiment's events, as a stream. They are read from the database, so any controller can serve them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from autoaxiom_api.errors import NotFoundError, UnavailableError
from autoaxiom_api.http.failures import documented
from autoaxiom_api.http.routes.shared import Control, Id, InTurn

POLL_SECONDS = 0.25
# Proxies drop a connection that stays silent.
KEEP_ALIVE_SECONDS = 15

router = APIRouter(prefix="/v1", tags=["experiments"])

_EXAMPLE = 'event: status\ndata: {"id": 1, "type": "status", "data": {"status": "queued"}}\nid: 1\n\n'
_STREAM = {
    "description": "Each event's `data` is JSON with `id`, `type`, `data` and `created_at`.",
    "content": {"text/event-stream": {"example": _EXAMPLE}},
}


@router.get(
    "/experiments/{id}/events", response_class=StreamingResponse, responses={200: _STREAM, **documented(404)}
)
async def stream_events(
    request: Request,
    controller: Control,
    turns: InTurn,
    id: Id,
    last_event_id: Annotated[int, Header(alias="Last-Event-ID", ge=0, lt=2**31)] = 0,
    after: Annotated[int, Query(ge=0, lt=2**31, description="The same, for a page's first request.")] = 0,
) -> StreamingResponse:
    """Server-sent events `status`, `round` and `progress`, until the experiment has ended."""
    await turns.read(controller.store.status, id)  # a 404 must come before the stream's 200
    return StreamingResponse(
        _stream(request, id, max(last_event_id, after)),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
    )


async def _has_logged_out(request: Request) -> bool:
    lock = request.app.state.lock
    try:
        return lock is not None and not await lock.admits(request)
    except UnavailableError:
        return False


async def _stream(request: Request, id: str, after: int) -> AsyncIterator[bytes]:
    app, kept_alive = request.app.state, time.monotonic()
    while not app.closing():
        try:
            events = await app.turns.queue("events", partial(app.controller.store.news, id, after))
        except UnavailableError:
            events = []  # the experiment outlasts a restart of the database, and so does its stream
        except NotFoundError:
            events = None  # it was deleted
        if events is None:
            return
        for event in events:
            after = event.id
            yield format_sse_event(data_str=event.model_dump_json(), event=event.type, id=str(event.id))
        if time.monotonic() - kept_alive > KEEP_ALIVE_SECONDS:
            if await _has_logged_out(request):
                return
            kept_alive = time.monotonic()
            yield format_sse_event(comment="keep-alive")
        if not events:
            await asyncio.sleep(POLL_SECONDS)
