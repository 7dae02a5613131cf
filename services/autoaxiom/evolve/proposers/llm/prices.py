"""What a call costs, and what a run may."""

from __future__ import annotations

from typing import NamedTuple

from autoaxiom.evolve.options import HYBRID_PATIENCE, EvolutionOptions

# A guess at one call, with some reasoning. The caps do not depend on it.
PROMPT_TOKENS, REPLY_TOKENS = 2000, 1000


class Usage(NamedTuple):
    """`prompt` includes the tokens that were read from the cache or written to it, and `reply` reasoning."""

    prompt: int
    reply: int
    cached: int = 0
    cache_writes: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt + self.reply


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    cached: float
    cache_write: float
    output: float

    def of(self, usage: Usage) -> float:
        plain = usage.prompt - usage.cached - usage.cache_writes
        prompt = plain * self.input + usage.cached * self.cached + usage.cache_writes * self.cache_write
        return (prompt + usage.reply * self.output) / 1e6

    def at_most(self, usage: Usage) -> float:
        """Whatever the cache does."""
        return (
            usage.prompt * max(self.input, self.cached, self.cache_write) + usage.reply * self.output
        ) / 1e6


# List prices at the standard tier, for prompts of up to 272,000 tokens.
PRICES = {
    "gpt-6.2-sol": Prices(2.0, 0.1, 2.5, 10.0),
    "gpt-6.1-sol": Prices(2.0, 0.1, 2.5, 10.0),
    "gpt-6.1-terra": Prices(1.0, 0.05, 1.25, 5.0),
    "gpt-6-astra": Prices(10.0, 1.0, 12.5, 50.0),
    "gpt-6-sol": Prices(2.0, 0.2, 2.5, 10.0),
    "gpt-6-luna": Prices(0.1, 0.01, 0.125, 0.5),
    "gpt-4o": Prices(2.5, 1.25, 2.5, 10.0),
}
# Of the input price, where a user gives that alone. It is the most in the list.
CACHE_WRITE_PREMIUM = 1.25


class Calls(NamedTuple):
    """If every law is proved as it is proposed, and if none is. A reply that is asked for again adds one."""

    fewest: int
    most: int


def calls_in(options: EvolutionOptions, rounds: int) -> Calls:
    agents = 1 if options.ablation == "no-consensus" else 3
    is_checked = options.ablation != "no-verifier"
    if options.faithful:
        return Calls(rounds * agents, rounds * (agents + is_checked))
    each = options.proposals * (agents if is_checked else 1)
    if options.proposer == "hybrid":
        return Calls(0, (rounds - 1) // HYBRID_PATIENCE * each)
    return Calls(rounds * options.proposals, rounds * each)
