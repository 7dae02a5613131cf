"""Running laws on the built-in domains."""

import numpy as np

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.language.overrides import with_params
from autoaxiom.language.parser import parse_law

SEEDS = range(42, 62)


def prepared(name, law, settings):
    """`law` is a baseline's name, a law's text, or None for the starting law."""
    domain = with_params(load_domain(name), settings) if settings else load_domain(name)
    chosen = domain.law if law is None else domain.baselines.get(law) or parse_law(law)
    return simulator_for(domain), chosen


def run(name, law=None, seeds=SEEDS, **settings):
    simulator, chosen = prepared(name, law, settings)
    return simulator.run(chosen, seeds)


def trace(name, law=None, seeds=SEEDS, **settings):
    simulator, chosen = prepared(name, law, settings)
    return simulator.trace(chosen, seeds)


def vector(traced, name, length):
    """A traced vector, as [step, element, seed]."""
    return np.stack([traced[f"{name}[{index}]"] for index in range(length)], axis=1)
