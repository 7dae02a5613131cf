"""What a law must pass before it is kept."""

from __future__ import annotations

from dataclasses import dataclass

from autoaxiom.language.domain import Domain, Law
from autoaxiom.verify import Verdict, safety_guard, verify
from autoaxiom.verify.repair import Repair, repair

# The prover's effort. A search for an invariant can take many seconds, which is spent on a law that someone
# wrote and on the result. The search's own drafts are many, and a repair serves them as well.
QUICK, THOROUGH = 0, 1


@dataclass(frozen=True)
class Verifier:
    """The prover, and repair for what it does not prove. If `strict`, a proof may rest on no range."""

    strict: bool = False

    def guard(self, domain: Domain) -> Law:
        """The domain's guard, where it takes one that looks ahead. Otherwise repair finds shorter limits."""
        guard = safety_guard(domain)
        return Law(dict(guard.wrappers) if guard and guard.looks_ahead else {})

    def verify(self, domain: Domain, law: Law, effort: int) -> Verdict | None:
        return verify(domain, law, strict=self.strict, effort=effort)

    def repair(self, domain: Domain, law: Law, fallback: Law | None, effort: int) -> Repair:
        return repair(domain, law, fallback=fallback, strict=self.strict, effort=effort)


class NoVerifier(Verifier):
    """The paper's ablation. No law has a verdict, and so none is repaired."""

    def guard(self, domain: Domain) -> Law:
        return Law({})

    def verify(self, domain: Domain, law: Law, effort: int) -> None:
        return None
