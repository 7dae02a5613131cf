"""Who may run an outside plant: a user on their own files, and a request only where the server lists it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from autoaxiom.errors import InputError
from autoaxiom.language.domain import OUTSIDE_KINDS, Domain, Outside
from autoaxiom.language.printer import show_plant


def granted_beside(domain: Domain, folder: Path) -> Domain:
    """For a domain that its user loaded from `folder`."""
    if (outside := domain.outside) is None:
        return domain
    target = outside.target if outside.kind == "gymnasium" else str((folder / outside.target).resolve())
    return replace(domain, outside=outside._replace(granted=target))


def granted_if_listed(domain: Domain, listed: Iterable[Outside]) -> Domain:
    """A file is matched by its name alone. What then runs is the listed file, whatever path the text gave."""
    if (outside := domain.outside) is None:
        return domain
    for allowed in listed:
        if (allowed.kind, _name(allowed)) == (outside.kind, _name(outside)):
            return replace(domain, outside=outside._replace(granted=allowed.target))
    return domain


def parse_listed(text: str) -> list[Outside]:
    """Entries such as `gymnasium:CartPole-v1` and `python:/srv/sim.py`, with commas between."""
    listed = [parse_entry(entry.strip()) for entry in text.split(",") if entry.strip()]
    if len({(entry.kind, _name(entry)) for entry in listed}) < len(set(listed)):
        raise InputError("two listed plants have one file name, and a request could not tell them apart")
    return listed


def parse_entry(entry: str) -> Outside:
    kind, _, target = entry.partition(":")
    if (
        kind not in OUTSIDE_KINDS
        or not target
        or (kind != "gymnasium" and not PurePath(target).is_absolute())
    ):
        raise InputError(f"'{entry}' is not gymnasium:ID, or python: or fmu: and a whole path")
    return Outside(kind, target)


def as_entry(domain: Domain) -> str | None:
    return f"{domain.outside.kind}:{granted_target(domain)}" if domain.outside else None


def granted_target(domain: Domain) -> str:
    if domain.outside is None or domain.outside.granted is None:
        raise InputError(
            f"'plant {show_plant(domain)}' runs code, and this server does not list it in AUTOAXIOM_PLANTS: "
            "run the file with the command on your own machine, or ask the server's operator to list it"
        )
    return domain.outside.granted


def _name(outside: Outside) -> str:
    return outside.target if outside.kind == "gymnasium" else PurePath(outside.target).name
