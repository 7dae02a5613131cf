"""The sections of the report, in its order."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from autoaxiom.errors import InputError
from autoaxiom_api.reproduce.archive import Archive
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections import cases, fits, laws, loop, recovery, studies
from autoaxiom_api.reproduce.tables import Table


class Section(NamedTuple):
    """`names` are its tables' numbers. It gives the same tables, whatever is stored or asked for."""

    names: tuple[str, ...]
    build: Callable[[Archive, Protocol], list[Table]]

    @property
    def paper(self) -> str:
        return "rsrm" if self.names[0].startswith("S") else "autoaxiom"


_LISTED = [
    Section(("1",), laws.summary),
    Section(("2",), loop.ablations),
    *(Section((number,), partial(laws.with_priced, number)) for number in laws.DOMAINS),
    Section(("10",), laws.stress),
    Section(("12",), cases.robot),
    Section(("14",), cases.training),
    Section(("16",), fits.drug_likeness),
    Section(("18",), cases.molecules),
    Section(("19",), loop.cost),
    Section(("S3",), recovery.srbench),
    *(Section((number,), partial(recovery.benchmark, number)) for number in recovery.SUITES),
    Section(("S8", "S9"), studies.constant_starts),
    Section(("S10",), recovery.trade_off),
    Section(("S11",), fits.falling_balls),
    Section(("S12", "S13"), fits.generalisation),
    Section(("S14",), studies.parity),
    Section(("S15",), recovery.ablations),
]
SECTIONS = sorted(_LISTED, key=lambda section: (section.paper, int(section.names[0].removeprefix("S"))))


def choose(only: str) -> list[Section]:
    """The sections named by table numbers or papers, with commas or spaces between. None names all."""
    known = {name.lower(): name for section in SECTIONS for name in (*section.names, section.paper)}
    words = only.replace(",", " ").split()
    if unknown := [word for word in words if word.lower() not in known]:
        raise InputError(f"there is no section '{unknown[0]}': choose from {', '.join(known.values())}")
    wanted = {known[word.lower()] for word in words}
    return [section for section in SECTIONS if not words or wanted & {*section.names, section.paper}]
