"""A walk-in clinic in SimPy, as a plant of one world. A law decides how many doctors are on duty."""

import random

import simpy

MINUTES = 15  # in a step


class Clinic:
    def __init__(self, seed, params):
        self.env, self.chance = simpy.Environment(), random.Random(seed)
        self.line, self.doctors, self.busy = [], 0, 0
        self.env.process(self.arrivals(params["rate"], params["visit"]))

    def arrivals(self, rate, visit):
        # A patient's chance is drawn on arrival, so every law meets the same patients.
        while True:
            yield self.env.timeout(self.chance.expovariate(rate))
            self.line.append(self.chance.expovariate(1 / visit))
            self.call_in()

    def call_in(self):
        while self.line and self.busy < self.doctors:
            self.busy += 1
            self.env.process(self.see(self.line.pop(0)))

    def see(self, minutes):
        yield self.env.timeout(minutes)
        self.busy -= 1
        self.call_in()


def reset(seed, params):
    global clinic
    clinic = Clinic(seed, params)
    return {"waiting": 0}


def step(controls):
    clinic.doctors = controls["doctors"]
    clinic.call_in()
    clinic.env.run(until=clinic.env.now + MINUTES)
    return {"waiting": len(clinic.line)}
