"""The three roles as three agents of a language model."""

from __future__ import annotations

import sys

from autoaxiom.errors import ModelError
from autoaxiom.evolve.options import MAX_TOKENS, MAX_USD, PROPOSALS
from autoaxiom.evolve.proposers.base import Brief, Proposals
from autoaxiom.evolve.proposers.llm.account import account
from autoaxiom.evolve.proposers.llm.client import Allowance, Client
from autoaxiom.evolve.proposers.llm.debate import CORRECTION_TOKENS, Debate
from autoaxiom.evolve.proposers.llm.endpoint import Endpoint
from autoaxiom.evolve.proposers.llm.prompts import Prompts
from autoaxiom.evolve.proposers.llm.roles import OURS, PAPERS
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.records import Cost
from autoaxiom.evolve.runner import Replies, RepliesInMemory

# This many unusable replies in a row fail the study: three questions, each asked twice.
LONGEST_STREAK = 6


class LanguageModel:
    """Laws from a model behind an OpenAI-compatible endpoint. Without `model`, it can only replay `replies`.

    `proposals` are made at once in a round. With `debate`, a guardian and a consensus mend what the
    prover does not pass. With `faithful`, they always speak, and are asked what the paper asks.
    With `history`, the prompts tell of earlier rounds. The caps are for the whole study.
    """

    name = "llm"

    def __init__(
        self,
        model: ModelSettings | None,
        replies: Replies | None = None,
        *,
        proposals: int = PROPOSALS,
        debate: bool = True,
        faithful: bool = False,
        history: bool = True,
        max_tokens: int = MAX_TOKENS,
        max_usd: float = MAX_USD,
    ) -> None:
        if model and max_usd != MAX_USD:
            model.require_prices()
        self._endpoint, self._replies = Endpoint(model) if model else None, replies or RepliesInMemory()
        self._room = model.llm_context - model.reply_tokens - CORRECTION_TOKENS if model else sys.maxsize
        self._constrained = bool(model and model.llm_constrained)
        self._count, self._debate, self._faithful, self._history = proposals, debate, faithful, history
        # Less what was reserved for calls that timed out, which no stored reply accounts for.
        self._caps = Allowance(max_tokens, max_usd)

    def propose(self, brief: Brief) -> Proposals:
        state = brief.state
        allowance = Allowance(self._caps.tokens - state.tokens, self._caps.usd - state.usd)
        client = Client(self._endpoint, self._replies, allowance)
        (runs,) = brief.dispatcher.map(account, [brief.parents[0].member.law])
        roles = PAPERS if self._faithful else OURS
        prompts = Prompts(brief, roles, runs, self._room, self._history, self._constrained)
        debate = Debate(client, prompts, self._count)
        items = (debate.as_in_the_paper if self._faithful else debate.as_needed)(reviewed=self._debate)
        self._caps.add(-client.forfeited.tokens, -client.forfeited.usd)
        answered = [reply for reply in client.replies if not reply.capped]
        if not answered and brief.assignment.number == 1:
            raise ModelError(
                "the cap on tokens or dollars does not cover one call: raise max_tokens or max_usd"
            )
        streak = 0 if debate.usable else state.unusable + len(debate.unusable)
        # Stored replies alone fail nothing, so that a resumed study gets as far as asking again.
        if debate.unusable and streak >= LONGEST_STREAK and client.has_called:
            raise ModelError(
                f"{streak} replies of {answered[-1].model} in a row were unusable, such as "
                f"{debate.unusable[-1]}. Resume with another model, more AUTOAXIOM_LLM_REPLY_TOKENS if they "
                "were cut off, or AUTOAXIOM_LLM_CONSTRAINED=1 if it is a small one"
            )
        return Proposals(
            items,
            Cost(
                llm_seconds=sum(reply.seconds for reply in answered),
                tokens=sum(reply.tokens for reply in answered),
                usd=sum(reply.usd for reply in answered),
            ),
            models={reply.role: reply.model for reply in answered},
            notes=sorted(client.notes),
            capped=len(answered) < len(client.replies) or not answered,
            usable=debate.usable,
            unusable=len(debate.unusable),
        )
