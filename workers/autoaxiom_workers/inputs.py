"""A user's domain or table as it was sent. Only the process that needs it parsed ever parses it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autoaxiom.caching import Cache
from autoaxiom.domains import load_domain, parse_source, source_of
from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain, Outside
from autoaxiom.language.overrides import with_params
from autoaxiom.language.size import DOMAIN_CACHE_BYTES, footprint
from autoaxiom.plants.grants import granted_if_listed
from autoaxiom_workers.calls import File

if TYPE_CHECKING:
    from autoaxiom.regress.tables import Decimal, Table

# A text of this many characters is read in a fifth of a second.
SMALL_TEXT = 16_000
# Clients send one text again and again, and every task of an experiment names the same one.
_parsed: Cache[Domain] = Cache(DOMAIN_CACHE_BYTES)
# Each leg of a long regression names the same table.
_tables: Cache[Table] = Cache(16 * 2**20)


@dataclass(frozen=True)
class DomainInput:
    """A built-in domain's `name`, or else a `source` with the `files` that it reads and the `plants` that
    it may run.
    """

    name: str | None
    source: str | None
    files: Mapping[str, File]
    params: Mapping[str, float]
    plants: tuple[Outside, ...] = ()

    @property
    def is_large(self) -> bool:
        return bool(self.files) or len(self.source or "") > SMALL_TEXT

    @property
    def key(self) -> Hashable:
        files = tuple((name, file.id) for name, file in self.files.items())
        return self.name, self.source, files, tuple(self.params.items()), self.plants

    def load(self) -> Domain:
        return _parsed.get(self.key, self._parse, lambda domain: footprint(domain) + len(self.source or ""))

    def _parse(self) -> Domain:
        if self.source is not None:
            domain = granted_if_listed(parse_source(self.source, "source", self._read), self.plants)
            return with_params(domain, self.params)
        if self.name is None:
            raise InputError("give `domain`, the name of a built-in domain, or `source`, the text of one")
        source_of(self.name)  # refuses all but a built-in's name, so that no path gets to `load_domain`
        return with_params(load_domain(self.name), self.params)

    def _read(self, name: str) -> bytes:
        if name not in self.files:
            raise InputError(f"upload the file {name!r} as a data set, and give its id in `series`")
        return self.files[name].read()


@dataclass(frozen=True)
class TableInput:
    file: File
    filename: str
    decimal: Decimal | None
    sheet: str | None

    def load(self) -> Table:
        key = self.file.id, self.filename, self.decimal, self.sheet
        return _tables.get(key, self._parse, _table_bytes)

    def _parse(self) -> Table:
        from autoaxiom.regress.tables import read_table

        return read_table(self.file.read(), self.filename, decimal=self.decimal, sheet=self.sheet)


def _table_bytes(table: Table) -> int:
    """A row holds doubles, and as Python objects its line's number and its texts."""
    return table.rows * (8 * len(table.columns) + 64 * (1 + len(table.texts)))
