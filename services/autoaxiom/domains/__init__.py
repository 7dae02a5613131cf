"""The built-in domains, a folder each, and the way from a domain to its simulator."""

from autoaxiom.domains.registry import builtin_names, load_domain, parse_source, simulator_for, source_of

__all__ = ["builtin_names", "load_domain", "parse_source", "simulator_for", "source_of"]
