"""How large a domain is once its vectors are written out, found by arithmetic and without writing them."""

from __future__ import annotations

from dataclasses import replace

from autoaxiom.caching import cached, while_alive
from autoaxiom.language.domain import Domain
from autoaxiom.language.shapes import Inference
from autoaxiom.language.validate import analyse, integration_size

# Measured on a simulator, which is the most that is kept for a domain.
_NODE_BYTES = 1500
_SERIES_VALUE_BYTES = 40
# For each function that keeps what it made of domains. A built-in one takes a few MB at most.
DOMAIN_CACHE_BYTES = 24 * 2**20


@while_alive
def flat_size(domain: Domain) -> int:
    """The declared numbers, and the operations and reads of one step under the starting law."""
    scope, inference = replace(analyse(domain).scope, next_allowed=True), Inference()
    for expr in (
        *domain.rules.values(),
        *domain.nexts.values(),
        *domain.law.formulas,
        *domain.always,
        *domain.monitors,
        *domain.eventually,
        *domain.until,
        *(metric.expr for metric in domain.metrics.values() if metric),
    ):
        inference.shape(expr, scope, draw=True)
    return (
        inference.flat_nodes
        + integration_size(domain, scope)
        + sum(symbol.length or 1 for symbol in domain.symbols.values())
    )


def footprint(domain: Domain) -> int:
    """About the bytes that a process holds once it has simulated the domain."""
    recorded = sum(len(series.values) for series in domain.series.values())
    return _NODE_BYTES * flat_size(domain) + _SERIES_VALUE_BYTES * recorded


# For a function whose first argument is a domain.
domain_cache = cached(DOMAIN_CACHE_BYTES, footprint)
