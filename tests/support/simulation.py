"""Running a domain's text or a built-in domain in a line."""

from autoaxiom.domains import load_domain, parse_source, simulator_for
from autoaxiom.language.overrides import with_params
from autoaxiom.language.parser import parse_law
from autoaxiom.simulate.statistics import mean_ci

SEEDS = range(42, 142)


def from_text(text, **series):
    files = {f"{name}.csv": content.encode() for name, content in series.items()}
    return parse_source(f"domain test\n{text}", "test.axiom", files.__getitem__)


def run(domain, law=None, *, seeds=SEEDS, engine="compiled", **params):
    """`law` is a baseline's name or a law's text. Without one, the starting law runs."""
    domain = load_domain(domain) if isinstance(domain, str) else domain
    domain = with_params(domain, params) if params else domain
    chosen = domain.law if law is None else domain.baselines.get(law) or parse_law(law)
    return simulator_for(domain, engine).run(chosen, seeds)


def agrees(values, expected):
    """Whether the mean is within three standard errors or so, and the sample is tight enough to tell."""
    mean, ci95 = mean_ci(values)
    return abs(mean - expected) <= 1.6 * ci95 < 0.1 * abs(expected)
