"""From a domain's text, in either form, to a checked Domain."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from autoaxiom.language.assemble import assemble_domain
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Position
from autoaxiom.language.jsonform.modules import read_statements
from autoaxiom.language.limits import MAX_NAME
from autoaxiom.language.parser import clean, parse_statements
from autoaxiom.language.validate import validate


def parse_domain(
    text: str,
    file: str = "<domain>",
    *,
    resolve_use: Callable[[str], Domain] | None = None,
    resolve_series: Callable[[str], bytes] | None = None,
    plant: str | None = None,
) -> Domain:
    """Raises SourceError at the first mistake.

    `resolve_series` reads the files that the text names: a series, or the JSON form's vocabulary.
    `plant` names a plant that the caller will supply, for a text that names none.
    The starting law and the baselines are only parsed: their faults are verdicts of `check_law`.
    """
    text = clean(text, file)
    is_json = text.lstrip().startswith("{")
    statements = read_statements(text, file, resolve_series) if is_json else parse_statements(text, file)
    name = "-".join(re.findall(r"\w+", PurePath(file).stem))[:MAX_NAME] or "domain"
    domain = assemble_domain(statements, name, resolve_use, resolve_series)
    if plant and not domain.plant:
        domain = replace(domain, plant=plant)
    validate(domain, Position(file, 1, 1), statements)
    return domain
