"""How a function and its job travel to another process. Files follow in parts, so the sender holds none."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class File:
    """Bytes that never change, under their `id`. They are fetched only when they are read or sent."""

    id: str
    parts: Callable[[], Iterable[bytes]]

    def read(self) -> bytes:
        return b"".join(self.parts())


class Call(pickle.Pickler):
    """A pickled function and job, which name their files by id."""

    def __init__(self, function: Callable[[Any], Any], job: Any) -> None:
        super().__init__(pickled := io.BytesIO())
        self._files: dict[str, File] = {}
        self.dump((function, job))
        self.pickled = pickled.getvalue()

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, File):
            return None
        self._files[value.id] = value
        return value.id

    def parts(self) -> Iterator[tuple[str, bytes]]:
        return ((id_, part) for id_, file in self._files.items() for part in file.parts())


class Delivery:
    """The files of one call, as their parts arrive."""

    def __init__(self) -> None:
        self._files: dict[str, io.BytesIO] = {}

    def add(self, id_: str, part: bytes) -> None:
        self._files.setdefault(id_, io.BytesIO()).write(part)

    def files(self) -> dict[str, bytes]:
        return {id_: file.getvalue() for id_, file in self._files.items()}


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, files: Mapping[str, bytes]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._files = files

    def persistent_load(self, id_: str) -> File:
        content = self._files.get(id_, b"")
        return File(id_, lambda: [content])


def unpack(pickled: bytes, files: Mapping[str, bytes]) -> tuple[Callable[[Any], Any], Any]:
    """A call's function and job, given the files that came with it."""
    function, job = _Unpickler(pickled, files).load()
    return function, job


@dataclass(frozen=True)
class Named:
    """A function of the library, which only the process that calls it imports."""

    module: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return getattr(import_module(self.module), self.name)(*arguments)
