"""What a request must pass before any route sees it: Host, Origin, the token and the body's size."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autoaxiom.errors import InputError
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.http import login
from autoaxiom_api.http.failures import failure
from autoaxiom_api.http.rendering import wants_a_page
from autoaxiom_api.settings import Settings

HEALTH_CHECKS = ("/healthz", "/readyz")
UPLOADS = "/v1/datasets"
MAX_BODY_BYTES = 2**20

_READS = ("GET", "HEAD", "OPTIONS")
_RESPONSE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    # A framed page could be clicked through by another site.
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def allowed_hosts(settings: Settings, host: str) -> frozenset[str] | None:
    """The names beside loopback that a server listening on `host` answers to, or None for any."""
    if not is_loopback(host) and not settings.token:
        raise InputError(f"listening on '{host}' would let anyone submit work: set AUTOAXIOM_API_TOKEN")
    names = frozenset(_hostname(name) for name in settings.allowed_hosts.lower().replace(",", " ").split())
    # On a network the server cannot know its names, and no other site has its token or its cookie.
    return names if names or is_loopback(host) else None


def _hostname(authority: str) -> str:
    name, _, port = authority.rpartition(":")
    return (name if port.isdigit() else authority).strip("[]")


@dataclass(frozen=True)
class Gate:
    """ASGI middleware. `hosts` are the names allowed beside loopback; None allows any."""

    app: ASGIApp
    lock: login.Lock | None
    hosts: Collection[str] | None
    max_upload_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit = self.max_upload_bytes if scope["path"] == UPLOADS else MAX_BODY_BYTES
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        answer = await self._refusal(Request(scope), limit) or self.app
        return await answer(scope, receive_within_limit, send_with_headers)

    async def _refusal(self, request: Request, limit: int) -> Response | None:
        path, headers = request.scope["path"], request.headers
        if path in HEALTH_CHECKS:
            return None
        # A site can point its own name at this address, and its pages then count as the same origin.
        authority = headers.get("host", "").lower()
        host = _hostname(authority)
        if self.hosts is not None and not is_loopback(host) and host not in self.hosts:
            message = "this server does not answer to that Host: add it to AUTOAXIOM_ALLOWED_HOSTS"
            return failure(request, 403, message)
        if request.method not in _READS and _is_foreign(request, authority):
            message = "a page from another origin may not change anything here (a proxy must pass Host on)"
            return failure(request, 403, message)
        if self.lock and path not in login.PATHS and (refusal := await _locked_out(request, self.lock)):
            return refusal
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            return failure(request, 413, _too_large(limit))
        return None


async def _locked_out(request: Request, lock: login.Lock) -> Response | None:
    try:
        if await lock.admits(request):
            return None
    except UnavailableError:  # its message names the database, and this may be a stranger
        return failure(request, 503, "the database is unavailable, so the session cannot be checked")
    if request.method == "GET" and wants_a_page(request):
        return login.form(request, login.address_of(request))
    message = "send the server's AUTOAXIOM_API_TOKEN as 'Authorization: Bearer TOKEN'"
    return failure(request, 401, message, headers={"WWW-Authenticate": "Bearer"})


def _is_foreign(request: Request, authority: str) -> bool:
    """Browsers state where a request came from. Other clients send neither header."""
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("origin")
    return origin is not None and origin.lower() not in (f"http://{authority}", f"https://{authority}")


def _too_large(limit: int) -> str:
    return f"the body is larger than this route's limit of {limit:,} bytes"
