"""A client for an AutoAxiom server. It raises the same errors as the service does in-process."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from autoaxiom.errors import InputError
from autoaxiom_api.catalog import DomainDetail, DomainSummary
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.statuses import error_of
from autoaxiom_api.views import FINISHED, CostReport, Dataset, Event, Experiment, Page, Round, Run, Upload

View = TypeVar("View")

# Long enough for a proof, and for many of the event stream's keep-alive comments.
_TIMEOUT = httpx2.Timeout(120, connect=10)
_PAUSE_SECONDS = 1.0


class Client:
    """`wait` outlasts a restart of the server, if it is back within `patience` seconds."""

    def __init__(self, url: str, *, token: str | None = None, patience: float = 120) -> None:
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("the API token may hold only printable ASCII characters")
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise InputError(f"the server's address (AUTOAXIOM_URL) is not a URL: {error}") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("the server's address (AUTOAXIOM_URL) must be like http://HOST:PORT")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx2.Client(base_url=address, headers=headers, timeout=_TIMEOUT)
        self._name = f"{address.scheme}://{address.netloc.decode()}"  # without any password
        self._patience = patience

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(self, spec: Mapping[str, Any], *, idempotency_key: str | None = None) -> Experiment:
        """Queue an experiment. The same key sent again gives the same experiment."""
        headers = {} if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        return self._call(Experiment, "POST", "/v1/experiments", json=spec, headers=headers)

    def experiment(self, id: str) -> Experiment:
        return self._call(Experiment, "GET", _path(id))

    def experiments(self, **query: str | int | None) -> Page[Experiment]:
        """One page, newest first. Takes `status`, `kind`, `subject`, `search`, `limit` and `after`."""
        return self._call(Page[Experiment], "GET", "/v1/experiments", params=_given(**query))

    def rounds(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Round]:
        return self._call(Page[Round], "GET", _path(id, "/rounds"), params=_given(after=after, limit=limit))

    def runs(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Run]:
        return self._call(Page[Run], "GET", _path(id, "/runs"), params=_given(after=after, limit=limit))

    def cancel(self, id: str) -> Experiment:
        return self._call(Experiment, "POST", _path(id, "/cancel"))

    def resume(self, id: str) -> Experiment:
        return self._call(Experiment, "POST", _path(id, "/resume"))

    def delete(self, id: str) -> None:
        """Delete an experiment that has ended."""
        self._send("DELETE", _path(id))

    def upload(self, content: bytes, filename: str) -> Dataset:
        """Store a table or a series. A spec names it by the id that this gives."""
        return self._call(Dataset, "POST", "/v1/datasets", content=content, params={"filename": filename})

    def dataset_content(self, id: str) -> bytes:
        return self._send("GET", f"/v1/datasets/{_segment(id)}/content").content

    def dataset_parts(self, id: str) -> list[bytes]:
        return [self.dataset_content(id)]

    def datasets(self, *, after: str | None = None, limit: int = 50) -> Page[Upload]:
        return self._call(Page[Upload], "GET", "/v1/datasets", params=_given(after=after, limit=limit))

    def delete_dataset(self, id: str) -> None:
        """Delete a data set that no stored experiment uses."""
        self._send("DELETE", f"/v1/datasets/{_segment(id)}")

    def verify(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """The verdict on `law`, or on the starting law, of `domain` or `source`."""
        return self._call(dict[str, Any], "POST", "/v1/verify", json=request)

    def domains(self) -> list[DomainSummary]:
        return self._call(Page[DomainSummary], "GET", "/v1/domains").items

    def domain(self, name: str) -> DomainDetail:
        return self._call(DomainDetail, "GET", f"/v1/domains/{_segment(name)}")

    def report(self, id: str) -> str:
        """The experiment's page, as one HTML file."""
        return self._send("GET", _path(id, "/report")).text

    def cost_report(self) -> CostReport:
        return self._call(CostReport, "GET", "/v1/cost-report")

    def events(self, id: str, *, after: int = 0) -> Iterator[Event]:
        """The events after the one numbered `after`, as they happen, until the experiment ends."""
        try:
            with self._http.sse(_path(id, "/events"), headers={"Last-Event-ID": str(after)}) as source:
                self._check(source.response)
                for event in source:
                    yield self._parse(Event, event.data)
        except httpx2.HTTPError as error:
            raise UnavailableError(f"cannot reach {self._name}: {error}") from None

    def wait(self, id: str, on_event: Callable[[Event], None] = lambda event: None) -> Experiment:
        """The experiment, once it has ended. `on_event` is given each of its events once, in order."""
        seen, lost = 0, None
        while True:
            try:
                for event in self.events(id, after=seen):
                    seen, lost = event.id, None
                    on_event(event)
                if (experiment := self.experiment(id)).status in FINISHED:
                    return experiment
                lost = None
            except UnavailableError:
                lost = lost or time.monotonic()
                if time.monotonic() - lost >= self._patience:
                    raise
            time.sleep(_PAUSE_SECONDS)

    def _call(self, view: type[View], method: str, path: str, **request: Any) -> View:
        return self._parse(view, self._send(method, path, **request).text)

    def _send(self, method: str, path: str, **request: Any) -> httpx2.Response:
        try:
            response = self._http.request(method, path, **request)
        except httpx2.HTTPError as error:
            raise UnavailableError(f"cannot reach {self._name}: {error}") from None
        self._check(response)
        return response

    def _check(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        try:
            message = _Failure.model_validate_json(response.read()).error["message"]
        except (ValidationError, KeyError):
            message = f"{self._name} answered {response.status_code} {response.reason_phrase}"
        raise error_of(response.status_code, message)

    def _parse(self, view: type[View], text: str) -> View:
        try:
            return TypeAdapter(view).validate_json(text)
        except ValidationError:
            raise InputError(f"{self._name} does not answer as an AutoAxiom server does") from None


class _Failure(BaseModel):
    error: dict[str, Any]


def _path(id: str, tail: str = "") -> str:
    return f"/v1/experiments/{_segment(id)}{tail}"


def _segment(text: str) -> str:
    """One step of a path, even if the text is empty or `..`."""
    return quote(text or " ", safe="", errors="replace").replace(".", "%2E")


def _given(**query: Any) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value is not None}
