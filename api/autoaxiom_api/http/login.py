"""The API token, and the cookie that a browser gets in exchange for it."""

from __future__ import annotations

import hashlib
import hmac
import re
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.requests import HTTPConnection

from autoaxiom_api.pages.layout import SERVED_HEADERS, render

COOKIE = "autoaxiom_session"
SESSION_SECONDS = 14 * 86_400

# Browsers read `//host` and `/\host` as another site.
_LOCAL_PATH = re.compile(r"/(?!/)[\w\-./?=&%]*", re.ASCII)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def session(token: str, expires: int) -> str:
    """A cookie that does not reveal the token, works on every controller, and dies when the token changes."""
    signature = hmac.new(token.encode(), f"session until {expires}".encode(), hashlib.sha256)
    return f"{expires}.{signature.hexdigest()}"


def is_authorized(connection: HTTPConnection, token: str) -> bool:
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _same(given.strip(), token)
    cookie = connection.cookies.get(COOKIE, "")
    expires = re.match(r"[0-9]{1,12}", cookie)
    if expires is None or int(expires[0]) < time.time():
        return False
    return _same(cookie, session(token, int(expires[0])))


def form(destination: str, prompt: str = "Enter this server's API token.") -> HTMLResponse:
    page = render("login.html", served=True, prompt=prompt, destination=destination)
    return HTMLResponse(page, status_code=401, headers={**SERVED_HEADERS, "WWW-Authenticate": "Bearer"})


def router(expected: str) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/login")
    async def ask() -> Response:
        return form("/")

    @routes.post("/login")
    async def log_in(
        request: Request,
        token: Annotated[str, Form()] = "",
        destination: Annotated[str, Form(alias="next")] = "/",
    ) -> Response:
        if not _same(token.strip(), expected):
            return form(destination, "That is not the token. Try again.")
        response = RedirectResponse(destination if _LOCAL_PATH.fullmatch(destination) else "/", 303)
        response.set_cookie(
            COOKIE,
            session(expected, int(time.time()) + SESSION_SECONDS),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="lax",
            secure=request.url.scheme == "https",
        )
        return response

    return routes
