"""The default method: direct solutions where there are any, and guided local search where not."""

from autoaxiom.regress.search.driver import load_kernels, meter_for, propose, search

__all__ = ["load_kernels", "meter_for", "propose", "search"]
