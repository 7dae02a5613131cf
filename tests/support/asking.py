"""Short evolutions in which a scripted server plays the model."""

from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from tests.support.evolving import evolved, tank

GOOD = "u = clamp(0.6 * level + 0.5, 0, 20)"
KEY = "sk-not-a-real-key"


def settings(server, **more):
    return ModelSettings(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY, **more)


def one_question(server, *, replies=None, **more):
    """One round in which only the radical speaks. Gives the result and the radical's axiom."""
    options = {"proposer": "llm", "faithful": True, "ablation": "no-consensus", "rounds": 1}
    result, (round_,) = evolved(tank(), model=settings(server, **more), replies=replies, **options)
    return result, next(axiom for axiom in round_.axioms if axiom.role == "radical")


def asked(server, domain=None, *, replies=None, **options):
    """One proposal in one round, unless `options` say otherwise."""
    options = {"proposer": "llm", "proposals": 1, "rounds": 1, **options}
    return evolved(domain or tank(), model=settings(server), replies=replies, **options)
