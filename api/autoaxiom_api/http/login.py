"""The API token, and the session that a browser gets in exchange for it."""

from __future__ import annotations

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from autoaxiom_api.http.rendering import page
from autoaxiom_api.pages.layout import View
from autoaxiom_api.store.sessions import Sessions

COOKIE = "autoaxiom_session"
SESSION_SECONDS = 14 * 86_400
PATHS = ("/login", "/logout")

# Printable ASCII. Browsers read `//host` and `/\host` as another site.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


@dataclass(frozen=True)
class Lock:
    token: str
    sessions: Sessions

    def fits(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(errors="replace"), self.token.encode())

    def key(self, cookie: str) -> str:
        """What is stored of a cookie. It is useless to a reader of the database, and dies with the token."""
        return hmac.new(self.token.encode(), cookie.encode(errors="replace"), "sha256").hexdigest()

    async def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.fits(given)
        cookie = request.cookies.get(COOKIE)
        return cookie is not None and await request.app.state.turns.read(
            self.sessions.is_live, self.key(cookie)
        )


def form(request: Request, destination: str, *, is_retry: bool = False) -> Response:
    view = View("login.html", {"destination": destination, "is_retry": is_retry})
    return page(request, view, 401, {"WWW-Authenticate": "Bearer"})


def address_of(request: Request) -> str:
    """The path and the query as they were sent, still escaped."""
    address: bytes = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    return address.decode("latin-1").removesuffix("?")


def _is_encrypted(request: Request) -> bool:
    """Behind a TLS proxy the request itself is plain, and only the browser's Origin says otherwise."""
    return request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")


def router(lock: Lock | None) -> APIRouter:
    """Without a lock there is nothing to log in to or out of, and each route leads to the list."""
    routes = APIRouter(include_in_schema=False)

    @routes.get("/login")
    async def ask(request: Request) -> Response:
        return form(request, "/") if lock else RedirectResponse("/", 303)

    @routes.post("/login")
    def log_in(
        request: Request,
        token: Annotated[str, Form()] = "",
        destination: Annotated[str, Form(alias="next")] = "/",
    ) -> Response:
        response = RedirectResponse(destination if _LOCAL_ADDRESS.fullmatch(destination) else "/", 303)
        if lock is None:
            return response
        if not lock.fits(token):
            return form(request, destination, is_retry=True)
        cookie = secrets.token_urlsafe()
        lock.sessions.begin(lock.key(cookie), SESSION_SECONDS)
        response.set_cookie(
            COOKIE, cookie, SESSION_SECONDS, httponly=True, samesite="lax", secure=_is_encrypted(request)
        )
        return response

    @routes.post("/logout")
    def log_out(request: Request) -> Response:
        if lock and COOKIE in request.cookies:
            lock.sessions.end(lock.key(request.cookies[COOKIE]))
        response = RedirectResponse("/", 303)
        response.delete_cookie(COOKIE, httponly=True, secure=_is_encrypted(request))
        return response

    return routes
