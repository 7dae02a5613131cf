"""Where experiments live: on the server at AUTOAXIOM_URL, or else in this process and its database."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from autoaxiom_api.settings import CommandSettings, Settings, load_settings

if TYPE_CHECKING:
    from autoaxiom_api.client import Client
    from autoaxiom_api.controller.controller import Controller
    from autoaxiom_api.store.store import Store
    from autoaxiom_api.views import Dataset, Event, Experiment, Page, Round, Run, Upload
    from autoaxiom_workers.calls import Named
    from autoaxiom_workers.nursery import Nursery

Backend: TypeAlias = "Client | Embedded"


class Embedded:
    """The client's methods without a server. Nothing is opened until it is needed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._opened = ExitStack()
        self._nursery: Nursery | None = None

    @cached_property
    def store(self) -> Store:
        from autoaxiom_api.store.store import Store

        return self._opened.enter_context(closing(Store(self.settings.database)))

    @cached_property
    def controller(self) -> Controller:
        from autoaxiom_api.controller.controller import Controller

        return self._opened.enter_context(Controller(self.settings))

    def warm_up(self, function: Named) -> None:
        """Have the workers of the next `wait` load their modules now, while this process loads its own."""
        from autoaxiom_workers.nursery import Nursery

        if self.settings.ray_address is None:
            self._nursery = self._opened.enter_context(closing(Nursery(function)))

    def close(self) -> None:
        self._opened.close()

    def submit(self, spec: Mapping[str, Any]) -> Experiment:
        from autoaxiom_api.controller.specs import parse_spec

        checked = parse_spec(spec)
        return self.controller.submit(checked)

    def wait(self, id: str, on_event: Callable[[Event], None]) -> Experiment:
        nursery, self._nursery = self._nursery, None
        return self.controller.run(id, on_event, nursery)

    def upload(self, content: bytes, filename: str) -> Dataset:
        return self.controller.add_dataset(content, filename)

    def resume(self, id: str) -> Experiment:
        return self.controller.resume(id)

    def cancel(self, id: str) -> Experiment:
        return self.store.cancel(id)

    def experiment(self, id: str) -> Experiment:
        return self.store.experiment(id)

    def experiments(self, **query: Any) -> Page[Experiment]:
        return self.store.experiments(**query)

    def rounds(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Round]:
        return self.store.rounds(id, after=after, limit=limit)

    def runs(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Run]:
        return self.store.runs(id, after=after, limit=limit)

    def delete(self, id: str) -> None:
        self.store.delete(id)

    def datasets(self, *, after: str | None = None, limit: int = 50) -> Page[Upload]:
        return self.store.datasets(after=after, limit=limit)

    def dataset_content(self, id: str) -> bytes:
        return self.store.dataset_content(id)

    def dataset_parts(self, id: str) -> Iterator[bytes]:
        return self.store.dataset_parts(id)

    def delete_dataset(self, id: str) -> None:
        self.store.delete_dataset(id)


@contextmanager
def connect() -> Iterator[Backend]:
    settings = load_settings(CommandSettings)
    if settings.url is None:
        with closing(Embedded(settings)) as embedded:
            yield embedded
    else:
        from autoaxiom_api.client import Client

        with Client(settings.url, token=settings.token) as client:
            yield client
