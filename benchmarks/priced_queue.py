"""The optimum of `queueing-priced` by value iteration, and how far each law is from it.

    python benchmarks/priced_queue.py ['u = ...' ...]

Seen at its ticks, the queue is a Markov chain on the number of customers present, and the objective is
a sum over those ticks. So backward induction gives the least expected cost of any law whatever.
"""

from __future__ import annotations

import sys

import numpy as np
from scipy.linalg import expm

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.parser import parse_law
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.simulate.statistics import mean_ci

# At the slowest rate the load is a half, so this many customers have a probability under 1e-12.
MOST_PRESENT = 40
RATES = 401


class Chain:
    """Costs and transitions for each rate on a grid, by the number of customers present."""

    def __init__(self, domain: Domain) -> None:
        arrivals, price = evaluate([domain.symbols[name].value for name in ("lambda_p", "price")], {})[:, 0]
        self.steps, self.rates = domain.horizon.steps, np.linspace(*domain.symbols["u"].bounds, RATES)
        size = MOST_PRESENT + 1
        flows = arrivals * np.eye(size, k=1) + self.rates[:, None, None] * np.eye(size, k=-1)
        self.moves = expm((flows - flows.sum(axis=2, keepdims=True) * np.eye(size)) * domain.horizon.dt)
        self.costs = np.maximum(np.arange(size) - 1, 0) + price * self.rates[:, None] ** 2

    def optimum(self) -> tuple[float, Floats]:
        """The least expected objective from an empty queue, and the rates that attain it at the start."""
        value = np.zeros(MOST_PRESENT + 1)
        for _ in range(self.steps):
            choices = self.costs + self.moves @ value
            value = choices.min(axis=0)
        return value[0] / self.steps, self.rates[choices.argmin(axis=0)]

    def best_constant(self) -> tuple[float, float]:
        value = np.zeros_like(self.costs)
        for _ in range(self.steps):
            value = self.costs + (self.moves @ value[:, :, None])[:, :, 0]
        return value[:, 0].min() / self.steps, self.rates[value[:, 0].argmin()]


def table_law(rates: Floats) -> Law:
    """A rate for each number present, up to where the rate stops growing."""
    rule = const(rates.max())
    for present in reversed(range(rates.argmax())):
        rule = call("if", call("<=", sym("Q_len") + sym("busy"), present), rates[present], rule)
    return Law({"u": rule})


def main() -> None:
    domain = load_domain("queueing-priced")
    chain = Chain(domain)
    (least, policy), (constant, rate) = chain.optimum(), chain.best_constant()
    rates = policy[: policy.argmax() + 1].round(2).tolist()
    print(f"optimum {least:.4f}, at the rates {rates} for 0, 1, ... customers present")
    print(f"best constant {constant:.4f}, at u = {rate:.2f}\n")
    laws = {"start": domain.law, **domain.baselines, "best constant": Law({"u": const(rate)})}
    laws |= {"optimal table": table_law(policy), **{text: parse_law(text) for text in sys.argv[1:]}}
    print(f"{'law':<32} {'2,000 test seeds':>18} {'above the optimum':>18}")
    for name, law in laws.items():
        mean, ci95 = mean_ci(simulator_for(domain).run(law, seed_set("test", 2000)).objective)
        print(f"{name:<32} {f'{mean:.4f} ± {ci95:.4f}':>18} {mean / least - 1:>18.1%}")


if __name__ == "__main__":
    main()
