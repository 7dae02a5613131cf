"""The textbook answers for the example domains, as laws. The search never sees them."""

import numpy as np
from priced_queue import Chain, table_law
from scipy.linalg import solve_discrete_are
from scipy.stats import poisson

from autoaxiom.domains import load_domain
from autoaxiom.language.printer import show_law


def cart():
    """The gains of the discrete Riccati equation."""
    a, b, r = np.array([[1, 0.2], [0, 1]]), np.array([[0], [0.2]]), np.array([[0.2]])
    p = solve_discrete_are(a, b, np.diag([1, 0.1]), r)
    position, speed = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)[0].tolist()
    return f"force = clamp(-{position} * position - {speed} * speed, -50, 50)"


def warehouse():
    """Order up to the 9/10 quantile of three days' demand."""
    return f"order = clamp({poisson.ppf(0.9, 30):g} - stock - due_today - due_tomorrow, 0, 40)"


def restocking():
    """The best (s, S) by enumeration, each costed exactly by renewal theory."""
    demand = np.arange(200)
    chance = poisson.pmf(demand, 10)
    daily = {y: chance @ (np.maximum(y - demand, 0) + 9 * np.maximum(demand - y, 0)) for y in range(81)}
    visits = []  # the days expected at each depth below S
    for depth in range(80):
        visits.append(((depth == 0) + chance[1 : depth + 1] @ np.array(visits[::-1])) / (1 - chance[0]))

    def cost(pair):
        low, high = pair
        return (64 + sum(visits[d] * daily[high - d] for d in range(high - low))) / sum(visits[: high - low])

    low, high = min(((s, big) for s in range(30) for big in range(s + 1, 80)), key=cost)
    return f"order = if(stock <= {low}, min({high} - stock, 80), 0)"


def fishery():
    """Leave half the capacity, where growth is fastest."""
    return "quota = clamp(stock - 500, 0, 1000)"


def queue():
    """The table of rates that value iteration gives."""
    return show_law(table_law(Chain(load_domain("queueing-priced")).optimum()[1]))


OPTIMA = {law.__name__: law for law in (cart, warehouse, restocking, fishery)} | {"queueing-priced": queue}
