"""Answering with a page."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request
from fastapi.responses import HTMLResponse

from autoaxiom_api.pages.layout import SERVED_HEADERS, View, render


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def page(
    request: Request, view: View, status: int = 200, headers: Mapping[str, str] | None = None
) -> HTMLResponse:
    has_login = request.app.state.controller.settings.token is not None
    text = render(view.template, served=True, has_login=has_login, **view.values)
    return HTMLResponse(text, status, {**SERVED_HEADERS, **(headers or {})})


def error_page(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> HTMLResponse:
    values = {"status": status, "phrase": HTTPStatus(status).phrase.lower(), "message": message}
    return page(request, View("error.html", values), status, headers)
