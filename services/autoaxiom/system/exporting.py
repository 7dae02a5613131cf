"""A law's source text, with what its user should know of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from autoaxiom.errors import InputError
from autoaxiom.export import export_in_floats, export_law
from autoaxiom.export.smtlib import export_finding
from autoaxiom.export.targets import check_target
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.verify.prover import examine


class Exported(NamedTuple):
    source: str
    verdict: str
    notes: list[str]


def exported(
    domain: Domain,
    law: Law,
    to: str,
    is_baseline: bool,
    effort: int,
    single: bool,
    queries: Mapping[str, str],
) -> Exported:
    check_target(to, single=single, has_queries=bool(queries))
    verdict = (finding := examine(domain, law, baseline=is_baseline, effort=effort)).verdict
    if verdict.status == "rejected":
        raise InputError(f"the law is rejected: {verdict.message}")
    if to in ("axiom", "json") and (faults := check_law(domain, law)):
        raise InputError(f"this baseline cannot be a starting law: {faults[0]}")
    notes = [f"note: {verdict.message}"] * bool(verdict.rests_on)
    if not verdict.proved:
        notes = [f"warning: this law is not proved ({verdict.status}): {verdict.message}"]
    if single:
        source, report = export_in_floats(domain, law, proved=verdict.proved, rests_on=verdict.rests_on)
        notes.append(f"note: {report}")
    elif to == "smtlib":
        source = export_finding(domain, law, finding)
    else:
        source = export_law(
            domain, law, to, proved=verdict.proved, rests_on=verdict.rests_on, queries=queries
        )
    return Exported(source, verdict.status, notes)
