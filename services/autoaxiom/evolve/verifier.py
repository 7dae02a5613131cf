"""What a law must pass before it is kept."""

from __future__ import annotations

from dataclasses import dataclass

from autoaxiom.language.domain import Domain, Law
from autoaxiom.verify import Verdict, verify
from autoaxiom.verify.repair import Repair, repair


@dataclass(frozen=True)
class Verifier:
    """The prover, and repair for what it does not prove."""

    def verify(self, domain: Domain, law: Law) -> Verdict | None:
        return verify(domain, law)

    def repair(self, domain: Domain, law: Law, fallback: Law | None) -> Repair:
        return repair(domain, law, fallback=fallback)


class NoVerifier(Verifier):
    """The paper's ablation. No law has a verdict, and so none is repaired."""

    def verify(self, domain: Domain, law: Law) -> None:
        return None
