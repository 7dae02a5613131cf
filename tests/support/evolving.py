"""A small domain, and short evolutions on it."""

from autoaxiom.domains import parse_source
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.presets import study_for
from autoaxiom.system import System

# With one step's look-ahead the optimum is exact: u = 2 * level / 3 + 1 / 3.
TANK = """
domain tank "drain a tank"
state level = 3 in 0..100 "water in the tank"
control u in 0..20 "pump rate"
u = 1
inflow ~ uniform(0, 10)
next level = inflow
baseline half { u = clamp(level / 2, 0, 20) }
simulate 40 steps of 1
metric miss = average((level - u)^2)
metric effort = average((u - 1)^2)
minimize miss + effort / 2
"""


def tank(extra=""):
    return parse_source(TANK + extra, "tank.axiom")


def evolved(domain, *, model=None, replies=None, runner=None, **options):
    options = EvolutionOptions(**{"rounds": 2, "seeds": 16, "effort": 0.05, **options})
    study = study_for(System(domain), options, runner, replies, model)
    rounds = list(study.advance(options.rounds, options.time_limit))
    return study.best, rounds
