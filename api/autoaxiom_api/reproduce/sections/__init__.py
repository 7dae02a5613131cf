"""The sections of the report, in its order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
    Section(("17",), cases.reasons),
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


_NEVER_MADE = {
    "autoaxiom": {
        "Figures 1, 2 and 4": "they are diagrams of the method, and measure nothing",
        "Figure 5's entropy": "our PPO keeps its exploration noise fixed, so its entropy is constant",
        "Tables 3, 4, 13 and 15": "they list operators and settings, and measure nothing",
        "PySR in Table 16": "it is not run, and our own regression stands in for it",
    },
    "rsrm": {
        "Figure S1": "it is a diagram of the method, and measures nothing",
        "Tables S1 to S3": "they list settings and the problems' sizes, and measure nothing",
        "The rival methods": "they are not run, and their columns are quoted from the paper",
    },
}


def omissions(sections: Sequence[Section]) -> dict[str, str]:
    """What a report on these sections leaves out, whatever is stored."""
    papers = dict.fromkeys(section.paper for section in sections)
    left_out = {name: why for paper in papers for name, why in _NEVER_MADE[paper].items()}
    if others := [name for section in SECTIONS if section not in sections for name in section.names]:
        left_out[f"Sections {', '.join(others)}"] = "`--only` did not name them"
    return left_out


def choose(only: str) -> list[Section]:
    """The sections named by table numbers or papers, with commas or spaces between. None names all."""
    known = {name.lower(): name for section in SECTIONS for name in (*section.names, section.paper)}
    words = only.replace(",", " ").split()
    if unknown := [word for word in words if word.lower() not in known]:
        raise InputError(f"there is no section '{unknown[0]}': choose from {', '.join(known.values())}")
    wanted = {known[word.lower()] for word in words}
    return [section for section in SECTIONS if not words or wanted & {*section.names, section.paper}]
