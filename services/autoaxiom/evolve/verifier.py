"""What a law must pass before it is kept."""

from __future__ import annotations

from dataclasses import dataclass

from autoaxiom.language.domain import Domain, Law
from autoaxiom.verify import Verdict, verify
from autoaxiom.verify.repair import Repair, repair

# The prover's effort. A search for an invariant can take many seconds, which is spent on a law that someone
# wrote and on the result. The search's own drafts are many, and a repair serves them as well.
QUICK, THOROUGH = 0, 1


@dataclass(frozen=True)
class Verifier:
    """The prover, and repair for what it does not prove."""

    def verify(self, domain: Domain, law: Law, effort: int) -> Verdict | None:
        return verify(domain, law, effort=effort)

    def repair(self, domain: Domain, law: Law, fallback: Law | None, effort: int) -> Repair:
        return repair(domain, law, fallback=fallback, effort=effort)


class NoVerifier(Verifier):
    """The paper's ablation. No law has a verdict, and so none is repaired."""

    def verify(self, domain: Domain, law: Law, effort: int) -> None:
        return None
