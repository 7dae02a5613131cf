"""Small domains for the tests of the language and the exports."""

import dataclasses
from pathlib import Path

import numpy as np

from autoaxiom.language.flatten import flatten
from autoaxiom.language.load import parse_domain
from autoaxiom.language.operators import constant_value
from autoaxiom.runtime.tape import evaluate

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAFFIC = b"minute,requests\n0,10\n1,30\n2,20\n"

# Uses every kind of statement.
EVERYTHING = r"""
domain rod-1 "a \"rod\", 棒"
plant rod
param w[3] = [1, 2, 3] in 0..5
param limit [K] = 380 "the hottest"
state x[3] [K] = normal(300, 5) in 0..400
hidden wear = 0 in 0..1
aux warmth [K] in 0..400
control u[3] in 0..1
control n integer = 10 in 1..60
series demand [1/s] = "traffic.csv" column "requests" in 0..2000 "recorded"

warmth = mean(x)
hot = warmth > limit
u = w / 10 + 0.1 * index(u)
n = clamp(previous(n) + ewma(demand, 0.2) / 100, 1, 60)
when warmth > 390: n = 5
noise[3] ~ normal(0, 1)
boundary dirichlet(left): x = 300
boundary neumann(right): x = 2
next x = x + 0.1 * laplacian(x) + noise + if(hot, 0, u)
when hot: next wear = 1

always(next(x) <= 500)
monitor(abs(n - previous(n)) <= 60)
eventually(x > 290)
baseline pid {
    state integral = 0
    error = 350 - warmth
    next integral = integral + error * dt
    u = piecewise { error > 1: 1,
                    else: sigmoid(integral) }; n = 2.5
}
simulate 10 steps of 0.5 [s]
metric p90 = quantile(x[0], 0.9)
metric supplied
limit p90 <= 390
maximize supplied - p90
"""


def load(text, **resolvers):
    return parse_domain(text, "test.axiom", **{"resolve_series": lambda name: TRAFFIC, **resolvers})


def example(name):
    return load((EXAMPLES / f"{name}.axiom").read_text(encoding="utf-8"))


def contents(domain):
    """What two domains must share to be the same."""
    return {field.name: getattr(domain, field.name) for field in dataclasses.fields(domain)}


def run_law(domain, law, steps):
    """The controls at each step, by the evaluator. `steps` gives the sensors; the law's memory runs free."""
    flat = flatten(domain, law)
    state = {name: constant_value(symbol.value) for name, symbol in flat.symbols.items() if symbol.value}
    for given in steps:
        values = dict.fromkeys([*flat.symbols, *flat.rules, "t"], np.nan) | state | given
        for name, rule in flat.rules.items():
            if name not in given and rule.op not in ("normal", "uniform", "poisson", "bernoulli"):
                values[name] = evaluate([rule], values).item()
        yield {name: values[name] for name in flat.law.rules}
        state |= {name: evaluate([update], values).item() for name, update in flat.nexts.items()}
