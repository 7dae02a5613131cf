"""Uploaded files. They are stored and read in parts, so that no process has to hold one whole."""

from __future__ import annotations

import hashlib
from datetime import datetime
from functools import partial
from typing import IO

from sqlalchemy import Connection, Exists, Select, delete, exists, insert, select

from autoaxiom_api import views
from autoaxiom_api.errors import ConflictError, NotFoundError
from autoaxiom_api.store.database import upsert
from autoaxiom_api.store.tables import contents, parts, uploads, uses

PART_BYTES = 2**20

UPLOADS = (
    select(contents.c.id, uploads.c.filename, contents.c.size, uploads.c.created_at, uploads.c.position)
    .join_from(uploads, contents)
    .order_by(uploads.c.position.desc())
)


def identify(content: IO[bytes]) -> tuple[str, int]:
    """A file's id and size."""
    digest = hashlib.sha256()
    content.seek(0)
    for part in iter(partial(content.read, PART_BYTES), b""):
        digest.update(part)
    return digest.hexdigest(), content.tell()


def add(connection: Connection, dataset_id: str, size: int, content: IO[bytes], filename: str) -> None:
    """The same bytes are stored once, whatever names they come with."""
    # Locks a row that is there already, so that it is not deleted meanwhile.
    if connection.scalar(_content(dataset_id).with_for_update()) is None:
        save = upsert(connection, contents).on_conflict_do_nothing().returning(contents.c.id)
        if connection.scalar(save, {"id": dataset_id, "size": size}) is not None:
            content.seek(0)
            for number, part in enumerate(iter(partial(content.read, PART_BYTES), b"")):
                connection.execute(
                    insert(parts), {"dataset_id": dataset_id, "number": number, "content": part}
                )
    name = {"dataset_id": dataset_id, "filename": filename}
    connection.execute(delete(uploads).filter_by(**name))
    connection.execute(upsert(connection, uploads).on_conflict_do_nothing(), name)


def find(connection: Connection, dataset_id: str) -> views.Dataset:
    """Under the name of its latest upload."""
    row = connection.execute(UPLOADS.where(contents.c.id == dataset_id).limit(1)).mappings().first()
    if row is None:
        raise missing(dataset_id)
    return views.Dataset.model_validate(dict(row))


def use(connection: Connection, experiment_id: str, dataset_id: str) -> None:
    """Keep a data set for as long as the experiment is stored."""
    if connection.scalar(_content(dataset_id).with_for_update(read=True)) is None:
        raise missing(dataset_id)
    connection.execute(insert(uses), {"experiment_id": experiment_id, "dataset_id": dataset_id})


def remove(connection: Connection, dataset_id: str, *, unless_sent_since: datetime | None = None) -> None:
    if connection.scalar(_content(dataset_id).with_for_update()) is None:
        raise missing(dataset_id)
    if user := connection.scalar(select(uses.c.experiment_id).filter_by(dataset_id=dataset_id).limit(1)):
        raise ConflictError(f"the experiment {user} uses that data set: delete the experiment first")
    doomed = delete(contents).filter_by(id=dataset_id)
    connection.execute(doomed.where(~_sent_since(unless_sent_since)) if unless_sent_since else doomed)


def forgotten(before: datetime) -> Select[str]:
    """Those that no experiment uses, and that nobody has sent since."""
    return select(contents.c.id).where(
        ~exists().where(uses.c.dataset_id == contents.c.id), ~_sent_since(before)
    )


def missing(dataset_id: str) -> NotFoundError:
    return NotFoundError(f"there is no data set {dataset_id[:80]!r}: upload it first")


def _sent_since(moment: datetime) -> Exists:
    return exists().where(uploads.c.dataset_id == contents.c.id, uploads.c.created_at >= moment)


def _content(dataset_id: str) -> Select[str]:
    return select(contents.c.id).filter_by(id=dataset_id)
