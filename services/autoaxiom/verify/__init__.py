"""Proving that a law keeps a domain's red lines, and repairing one that does not."""

from autoaxiom.verify.prover import verify
from autoaxiom.verify.repairing import Repair, repair
from autoaxiom.verify.verdict import Verdict

__all__ = ["Repair", "Verdict", "repair", "verify"]
