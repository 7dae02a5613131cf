"""Proving that a law keeps a domain's red lines."""

from autoaxiom.verify.invariants.guard import HOLE, Guard, safety_guard
from autoaxiom.verify.prover import verify
from autoaxiom.verify.verdict import Verdict

__all__ = ["HOLE", "Guard", "Verdict", "safety_guard", "verify"]
