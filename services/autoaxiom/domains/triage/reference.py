"""The emergency room in SimPy. It meets the same patients as the compiled plant, seed for seed."""

from __future__ import annotations

from functools import partial

import numpy as np
import simpy

from autoaxiom.domains.queueing.reference import Process, Speed, arrive
from autoaxiom.domains.triage.scores import SENSORS, scores, service_rate
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.customers import arrival_rate
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.streams import keys

STEP_SECONDS = 1e-4


class Patients:
    """One class of patients. A lower `rank` displaces a higher one."""

    def __init__(self, env: simpy.Environment, rank: int, rate: float) -> None:
        self.env, self.rank, self.speed = env, rank, Speed(env, rate)
        self.arrived = self.waiting = 0
        self.first_waits: list[float] = []
        self._waited = self._since = 0.0

    def queue(self, change: int) -> float:
        """Let the number waiting change, and give the total of all waits so far."""
        self._waited += self.waiting * (self.env.now - self._since)
        self._since, self.waiting = self.env.now, self.waiting + change
        return self._waited

    def visit(self, doctors: simpy.PreemptiveResource, work: float) -> Process:
        self.arrived += 1
        place, came, left, seen = (self.rank, self.arrived), self.env.now, [work], False
        while True:
            self.queue(+1)
            with doctors.request(priority=place, preempt=self.rank == 0) as turn:  # type: ignore[arg-type]
                yield turn
                self.queue(-1)
                if not seen:
                    seen = True
                    self.first_waits.append(self.env.now - came)
                try:
                    yield from self.speed.serve(left)
                    return
                except simpy.Interrupt:
                    continue  # displaced: back to the queue, keeping the place and the work done


class Room:
    def __init__(self, streams: list[tuple[int, float]], mu: float) -> None:
        self.env = env = simpy.Environment()
        doctors = simpy.PreemptiveResource(env, capacity=2)
        self.critical, self.minor = self.classes = Patients(env, 0, mu), Patients(env, 1, mu)
        for patients, (key, rate) in zip(self.classes, streams, strict=True):
            env.process(arrive(env, key, rate, partial(patients.visit, doctors)))

    def sensors(self) -> list[float]:
        waits = [patients.queue(0) / max(patients.arrived, 1) for patients in self.classes]
        return [self.critical.waiting, self.minor.waiting, *waits]

    def counts(self, tau: float) -> list[float]:
        seen = self.critical.first_waits
        waits = [patients.queue(0) for patients in self.classes]
        return [
            self.critical.arrived,
            self.minor.arrived,
            *waits,
            len(seen),
            sum(wait <= tau for wait in seen),
        ]


def simulate(loop: Loop) -> dict[str, Floats]:
    mu, rates = service_rate(loop), {name: arrival_rate(loop, name) for name in ("lambda_c", "lambda_m")}
    rooms = [
        Room([(int(keys([seed], name)[0]), rate) for name, rate in rates.items()], mu) for seed in loop.seeds
    ]
    for step in range(loop.steps):
        readings = np.array([room.sensors() for room in rooms]).T
        factors = loop.tick(dict(zip(SENSORS, readings, strict=True)))["priority"]
        for room, factor, live in zip(rooms, factors.tolist(), loop.live.tolist(), strict=True):
            if live:
                room.minor.speed.set(mu * factor)
                room.env.run(until=(step + 1) * loop.dt)
    return scores(np.array([room.counts(loop.param("tau_crit")) for room in rooms]).T)
