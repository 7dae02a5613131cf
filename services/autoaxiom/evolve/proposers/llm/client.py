"""Calling a model: once for each question, within a cap, with one layer of retries."""

from __future__ import annotations

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from autoaxiom.errors import ModelError
from autoaxiom.evolve.proposers.llm.endpoint import Endpoint, TransientError
from autoaxiom.evolve.proposers.llm.messages import Messages, size_in_bytes
from autoaxiom.evolve.proposers.llm.prices import Prices, Usage
from autoaxiom.evolve.proposers.llm.settings import SET_PRICES
from autoaxiom.evolve.runner import Replies

_LONGEST_WAIT = 60.0
_UNPRICED = Prices(0, 0, 0, 0)
# The first release stored no prompts, which tells its replies from today's.
_FIRST_KEY = "1/0/radical/1"
_EARLIER = (
    "An earlier version of AutoAxiom stored these replies, for other questions. Those that it did not ask "
    "went unanswered, and the result may differ from the original's."
)


class Reply(BaseModel):
    """What is stored of one call. A call that the cap forbade is stored too, so that it replays."""

    model: str
    role: str = ""
    prompt: list[dict[str, str]] = []
    text: str = ""
    refusal: str | None = None
    cut_off: bool = False
    capped: bool = False
    tokens: int = 0
    usd: float = 0.0
    seconds: float = 0.0
    notes: list[str] = []


@dataclass
class Allowance:
    """What is left of the caps."""

    tokens: int
    usd: float

    def add(self, tokens: int, usd: float) -> None:
        self.tokens += tokens
        self.usd += usd


class Client:
    """One round's calls, answered from the stored replies where it can.

    Without an endpoint, it only replays.
    """

    def __init__(self, endpoint: Endpoint | None, store: Replies, allowance: Allowance) -> None:
        self._endpoint, self._store, self._allowance = endpoint, store, allowance
        self.replies: list[Reply] = []
        self.notes: set[str] = set()
        self.has_called = False
        self.forfeited = Allowance(0, 0.0)

    async def ask(self, key: str, role: str, messages: Messages, schema: dict[str, Any]) -> Reply | None:
        """None if the question goes unanswered."""
        if (stored := self._store.get(key)) is not None:
            reply = Reply.model_validate(stored)
            self._allowance.add(-reply.tokens, -reply.usd)
        elif self._endpoint is not None:
            reply = await self._call(
                self._endpoint, self._endpoint.settings.model_for(role), messages, schema
            )
            reply.role, self.has_called = role, True
            self._store.put(key, reply.model_dump())
        elif (first := self._store.get(_FIRST_KEY)) and "prompt" not in first:
            self.notes.add(_EARLIER)
            return None
        else:
            raise ModelError(f"the stored run has no reply for {key}, and no model is set")
        self.replies.append(reply)
        self.notes.update(reply.notes)
        return None if reply.capped else reply

    async def _call(
        self, endpoint: Endpoint, model: str, messages: Messages, schema: dict[str, Any]
    ) -> Reply:
        settings, limit = endpoint.settings, endpoint.limit(model, messages)
        prices = settings.prices(model) or _UNPRICED
        # No tokenizer makes more tokens than there are bytes.
        most = Usage(size_in_bytes(messages) + len(json.dumps(schema)) * settings.llm_constrained, limit)
        tokens, usd = most.tokens, prices.at_most(most)
        started = time.perf_counter()
        for attempt in range(1, settings.llm_attempts + 1):
            if tokens > self._allowance.tokens or usd > self._allowance.usd:
                return Reply(model=model, capped=True)
            self._allowance.add(-tokens, -usd)
            try:
                async with asyncio.timeout(settings.llm_timeout):
                    completion = await endpoint.complete(model, messages, schema, limit)
            except TimeoutError:
                # The server may bill a call that we gave up on, so its reservation stands.
                self.forfeited.add(tokens, usd)
                failure = TransientError(f"no answer within {settings.llm_timeout:g} s", wait=0)
            except TransientError as error:
                self._allowance.add(tokens, usd)
                failure = error
            else:
                usage = completion.usage
                self._allowance.add(tokens - usage.tokens, usd - prices.of(usage))
                if completion.cut_off:
                    endpoint.widen(model, limit)
                unpriced = f"The prices of {model} are not known, so only its tokens were counted and capped"
                return Reply(
                    model=completion.model,
                    prompt=[dict(message) for message in messages],
                    text=completion.text,
                    refusal=completion.refusal,
                    cut_off=completion.cut_off,
                    tokens=usage.tokens,
                    usd=prices.of(usage),
                    seconds=time.perf_counter() - started,
                    notes=completion.notes + [f"{unpriced}: {SET_PRICES}."] * (prices is _UNPRICED),
                )
            if attempt < settings.llm_attempts:
                await asyncio.sleep(
                    min(2.0**attempt / 4 if failure.wait is None else failure.wait, _LONGEST_WAIT)
                )
        raise ModelError(
            f"the model {model} failed {settings.llm_attempts} times, last with: {failure}. "
            "Resume the experiment once it is back: no stored reply is paid for again"
        )
