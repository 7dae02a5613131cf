"""Proving that a law keeps a domain's red lines."""

from autoaxiom.verify.prover import verify
from autoaxiom.verify.verdict import Verdict

__all__ = ["Verdict", "verify"]
