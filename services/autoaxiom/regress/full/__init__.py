"""The default method: direct solutions where there are any, and guided local search where not."""

from autoaxiom.regress.full.driver import search

__all__ = ["search"]
