"""The queue in SimPy. It meets the same customers as the compiled plant, seed for seed."""

from __future__ import annotations

from collections.abc import Callable, Generator
from itertools import count

import numpy as np
import simpy

from autoaxiom.domains.queueing.scores import scores
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.customers import arrival_rate
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.streams import exponential, keys

STEP_SECONDS = 8e-6

Process = Generator[simpy.Event, object, None]


def arrive(env: simpy.Environment, key: int, rate: float, visit: Callable[[float], Process]) -> Process:
    for number in count():
        yield env.timeout(exponential(key, 2 * number) / rate)
        env.process(visit(exponential(key, 2 * number + 1)))


class Speed:
    """A rate of service that may change while work is under way."""

    def __init__(self, env: simpy.Environment, rate: float = 0.0) -> None:
        self.env, self.rate, self._changed = env, rate, env.event()

    def set(self, rate: float) -> None:
        if rate != self.rate:
            changed, self.rate, self._changed = self._changed, rate, self.env.event()
            changed.succeed()

    def serve(self, work: list[float]) -> Process:
        """Work off `work[0]`. After an interrupt, it holds what is left."""
        while True:
            since, rate = self.env.now, self.rate
            done = self.env.timeout(work[0] / rate) if rate > 0 else self.env.event()
            try:
                yield done | self._changed
            finally:
                work[0] = max(work[0] - (self.env.now - since) * max(rate, 0), 0)
            if done.processed:
                return


class Station:
    def __init__(self, key: int, rate: float) -> None:
        self.env = simpy.Environment()
        self.server, self.speed = simpy.Resource(self.env), Speed(self.env)
        self.arrivals: list[float] = []
        self.starts: list[float] = []
        self._worked = 0.0
        self.env.process(arrive(self.env, key, rate, self.visit))

    def visit(self, work: float) -> Process:
        self.arrivals.append(self.env.now)
        with self.server.request() as turn:
            yield turn
            self.starts.append(self.env.now)
            yield from self.speed.serve([work])
            self._worked += self.env.now - self.starts[-1]

    def busy_time(self) -> float:
        return self._worked + (self.env.now - self.starts[-1] if self.server.count else 0)

    def mean_wait(self) -> float:
        starts = self.starts + [self.env.now] * len(self.server.queue)
        return sum(s - a for s, a in zip(starts, self.arrivals, strict=True)) / max(len(starts), 1)


def mean_waits(loop: Loop, *, arrivals: str, speed: str, used: str | None = None) -> Floats:
    """As `server.mean_waits`."""
    rate = arrival_rate(loop, arrivals)
    stations = [Station(key, rate) for key in keys(loop.seeds, arrivals).tolist()]
    before = np.zeros(len(stations))
    for step in range(loop.steps):
        sensors = {
            "Q_len": [len(s.server.queue) for s in stations],
            "busy": [s.server.count for s in stations],
        }
        shares = {}
        if used is not None:
            worked = np.array([station.busy_time() for station in stations])
            shares[used], before = (worked - before) / loop.dt, worked
        speeds = loop.tick({**sensors, **shares})[speed]
        for station, value, live in zip(stations, speeds.tolist(), loop.live.tolist(), strict=True):
            if live:
                station.speed.set(value)
                station.env.run(until=(step + 1) * loop.dt)
    return np.array([station.mean_wait() for station in stations])


def simulate(loop: Loop) -> dict[str, Floats]:
    return scores(loop, mean_waits(loop, arrivals="lambda_p", speed="u"))
