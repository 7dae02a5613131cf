"""The `search` proposer: typed mutation of the IR, with no model."""

from autoaxiom.evolve.proposers.search.proposer import Search

__all__ = ["Search"]
