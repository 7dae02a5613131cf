"""A car wash in SimPy. Drivers give up after a while, and a law decides how many bays are staffed."""

import math

import simpy

from autoaxiom import generator

STEP_SECONDS = 5e-5  # roughly the CPU time of one step of one seed


class CarWash:
    def __init__(self, seed, loop):
        self.env = simpy.Environment()
        self.line = []  # for each waiting car, the event that calls it in
        self.bays = self.washing = self.arrived = self.lost = 0
        self.patience = loop.param("patience")
        self.env.process(self.arrive(generator(seed, "cars"), loop.param("peak"), loop.param("wash")))

    def arrive(self, random, peak, wash):
        # All of a car's chance is drawn as it arrives, so every law meets the same cars.
        while True:
            yield self.env.timeout(random.exponential(1 / peak))
            if random.random() < 0.6 - 0.4 * math.cos(2 * math.pi * self.env.now / 240):
                self.env.process(self.visit(random.gamma(4, wash / 4)))

    def visit(self, minutes):
        self.arrived += 1
        self.line.append(called := self.env.event())
        self.call_in()
        yield called | self.env.timeout(self.patience)
        if not called.triggered:
            self.line.remove(called)
            self.lost += 1
            return
        yield self.env.timeout(minutes)
        self.washing -= 1
        self.call_in()

    def call_in(self):
        while self.line and self.washing < self.bays:
            self.washing += 1
            self.line.pop(0).succeed()


def simulate(loop):
    sites = [CarWash(seed, loop) for seed in loop.seeds]
    for step in range(loop.steps):
        controls = loop.tick({"waiting": [len(site.line) for site in sites]})
        for site, bays, live in zip(sites, controls["bays"], loop.live, strict=True):
            if live:
                site.bays = bays
                site.call_in()
                site.env.run(until=(step + 1) * loop.dt)
    return {"lost": [site.lost / max(site.arrived, 1) for site in sites]}
