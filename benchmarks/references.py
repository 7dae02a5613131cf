"""The textbook controller for each of the loops that need memory or structure. The search never sees them."""

import numpy as np
from scipy.linalg import solve_discrete_are
from scipy.optimize import differential_evolution

from autoaxiom.language.ir import substitute, sym
from autoaxiom.language.parser import parse_law
from autoaxiom.language.template import slot
from autoaxiom.simulate.seeds import seed_set


def lqr(a, b, q, r):
    p = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)


def lqg(a, b, effort, shove, noise, sensor, control):
    """A steady Kalman filter of a position and a speed, corrected by this step's reading, and LQR on it."""
    a, b, c = np.array(a), np.array([[0.0], [b]]), np.array([[1.0, 0.0]])
    ((k0, k1),) = lqr(a, b, np.diag([1.0, 0.0]), np.array([[effort]]))
    p = solve_discrete_are(a.T, c.T, np.diag([0, shove**2]), np.array([[noise**2]]))
    l0, l1 = p[:, 0] / (p[0, 0] + noise**2)
    return f"""
        state p = 0; state v = 0
        p_now = p + {l0} * ({sensor} - p); v_now = v + {l1} * ({sensor} - p)
        {control} = -{k0} * p_now - {k1} * v_now
        next p = {a[0, 0]} * p_now + {a[0, 1]} * v_now
        next v = {a[1, 0]} * p_now + {a[1, 1]} * v_now + {b[1, 0]} * {control}
    """


def evolved(system, text, **bounds):
    """The law with its named constants found by SciPy's differential evolution, on the search seeds."""
    slots = {name: f"slot_{index}" for index, name in enumerate(bounds)}
    law = parse_law(text.format(**slots))
    law = law.map(
        lambda expr: substitute(expr, {name: sym(slot(i)) for i, name in enumerate(slots.values())})
    )

    def losses(settings):
        columns = {slot(index): row for index, row in enumerate(settings.reshape(len(bounds), -1))}
        return [
            run.objective.mean() for run in system.simulator().sweep(law, columns, seed_set("search", 64))
        ]

    best = differential_evolution(
        losses,
        list(bounds.values()),
        seed=0,
        maxiter=40,
        popsize=8,
        polish=False,
        vectorized=True,
        updating="deferred",
    )
    return text.format(**dict(zip(bounds, best.x.tolist(), strict=True)))


def stage(_):
    return lqg(
        [[1, 0.1], [-0.05, 0.98]], 0.1, effort=0.1, shove=0.1, noise=0.2, sensor="seen", control="force"
    )


def probe(_):
    return lqg([[1, 0.5], [0, 1]], 0.5, effort=5, shove=0.05, noise=0.5, sensor="range", control="thrust")


def winder(_):
    a = np.eye(3) + 0.1 * np.array([[0, 0, 0.8], [0, 0, -1], [-2, 2, -0.5]])
    gains = lqr(a, 0.1 * np.array([[1, 0], [0, 0.5], [0, 0]]), np.diag([0, 1, 4.0]), 0.3 * np.eye(2))
    return f"torque = [{', '.join(f'-sum({row.tolist()} * x)' for row in gains)}]"


def mixer(system):
    pid = """
        state i = 50; state f = 0; e = wanted - probe
        smooth = f + {a} * (e - f); next f = smooth; next i = clamp(i + {ki} * e, 0, 100)
        valve = clamp({kp} * smooth + {kd} * (e - f) + i, 0, 100)
    """
    return evolved(system, pid, a=(0.05, 1), kp=(0, 10), ki=(0, 1), kd=(0, 15))


def chiller(system):
    relay = "state on = 0; next on = run; run = if(reading > {high}, 1, if(reading < {low}, 0, on))"
    return evolved(system, relay, high=(4, 7), low=(1, 4))


def mast(system):
    pump_and_catch = """
        energy = {inertia} * spin^2 - cos(tilt)
        catch = {kp} * sin(tilt) - {kd} * spin
        motor = clamp(if(-cos(tilt) > {near}, catch, {k} * spin * ({top} - energy)), -1.5, 1.5)
    """
    ranges = {"inertia": (0.07, 0.1), "near": (0.7, 1), "top": (0.9, 1.2)}
    return evolved(system, pump_and_catch, kp=(6, 60), kd=(1, 25), k=(1, 60), **ranges)


# A law, or else the score of one that was worked out elsewhere.
REFERENCES = {
    "pid": ("a tuned PID with a filter", 0.0719),
    "heater": ("a tuned PI law", 0.465),
    "quadtank": ("LQR", 1.103),
    "battery": ("charging at one hour", 21.77),
    "lostsales": ("the optimum (Zipkin 2008)", 6.836),
    "pendulum": ("dynamic programming", 137.9),
    "swingup": ("energy shaping and a catch", 0.593),
    "stage": ("LQG", stage),
    "mixer": ("a tuned PID with a filter", mixer),
    "chiller": ("tuned hysteresis", chiller),
    "probe": ("LQG", probe),
    "winder": ("LQR", winder),
    "mast": ("energy shaping and a catch", mast),
}
