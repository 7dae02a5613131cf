"""Changing a law as little as it takes to be proved."""

from autoaxiom.verify.repair.steps import Repair, repair

__all__ = ["Repair", "repair"]
