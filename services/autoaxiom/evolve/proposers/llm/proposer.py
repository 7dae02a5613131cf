"""The three roles as three agents. Several proposals go through them at once."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

from autoaxiom.errors import InputError, ModelError
from autoaxiom.evolve.candidate import Agent, Proposal, Step
from autoaxiom.evolve.founders import check
from autoaxiom.evolve.guards import apart
from autoaxiom.evolve.options import MAX_TOKENS, MAX_USD, PROPOSALS
from autoaxiom.evolve.proposers.base import Brief, Proposals
from autoaxiom.evolve.proposers.llm.client import Allowance, Client
from autoaxiom.evolve.proposers.llm.prompts import compose, reply_schema
from autoaxiom.evolve.proposers.llm.replies import read_reply
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.records import Cost
from autoaxiom.evolve.runner import Replies, RepliesInMemory
from autoaxiom.language.domain import Law
from autoaxiom.language.printer import show_law
from autoaxiom.verify import Verdict

# Tokens kept free in a prompt, for quoting an unreadable reply and its error.
_CORRECTION = 300


@dataclass
class _Debate:
    """One proposal on its way through the agents."""

    slot: int
    steps: list[Step] = field(default_factory=list)
    law: Law | None = None

    @property
    def text(self) -> str:
        return show_law(self.law) if self.law else ""


class LanguageModel:
    """Laws from a model behind an OpenAI-compatible endpoint. Without `model`, it can only replay `replies`.

    `proposals` are made at once in a round. With `debate`, a guardian and a consensus follow the radical.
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
        history: bool = True,
        max_tokens: int = MAX_TOKENS,
        max_usd: float = MAX_USD,
    ) -> None:
        self._model, self._replies = model, replies or RepliesInMemory()
        self._count, self._debate, self._history = proposals, debate, history
        self._max_tokens, self._max_usd = max_tokens, max_usd

    def propose(self, brief: Brief) -> Proposals:
        state, leader = brief.state, brief.parents[0].member
        allowance = Allowance(self._max_tokens - state.tokens, self._max_usd - state.usd)
        client, proposals = Client(self._model, self._replies, allowance), Proposals([])
        debates = [_Debate(slot) for slot in range(self._count)]
        task = "Propose a better law. This is proposal {} of {}, made at once: try an idea of your own."
        _together(
            brief,
            [self._ask(client, brief, d, "radical", task.format(d.slot + 1, self._count)) for d in debates],
        )
        live = [debate for debate in debates if debate.law]
        if self._debate:
            bold = [debate.text for debate in live]
            findings = _findings(brief, live)
            _together(
                brief,
                [
                    self._ask(
                        client, brief, debate, "guardian", f"{finding}\nThe proposal to review: {debate.text}"
                    )
                    for debate, finding in zip(live, findings, strict=True)
                ],
            )
            task = "The bold law: {}\n{}\nThe cautious law: {}"
            _together(
                brief,
                [
                    self._ask(client, brief, debate, "consensus", task.format(text, finding, debate.text))
                    for debate, text, finding in zip(live, bold, findings, strict=True)
                ],
            )
        answered = [reply for reply in client.replies if not reply.capped]
        if not answered and brief.assignment.number == 1:
            raise ModelError(
                "the cap on tokens or dollars does not cover one call: raise max_tokens or max_usd"
            )
        proposals.capped = len(answered) < len(client.replies)
        proposals.items = [
            Proposal(leader.key, None, tuple(d.steps), apart(brief.domain, d.law) if d.law else None)
            for d in debates
            if d.steps
        ]
        proposals.cost = Cost(
            llm_seconds=sum(reply.seconds for reply in answered),
            tokens=sum(reply.tokens for reply in answered),
            usd=sum(reply.usd for reply in answered),
        )
        proposals.models = {reply.role: reply.model for reply in answered}
        proposals.notes = sorted({note for reply in answered for note in reply.notes})
        return proposals

    async def _ask(self, client: Client, brief: Brief, debate: _Debate, role: Agent, task: str) -> None:
        """Add the agent's law to the debate, or its failure to give one."""
        model = self._model
        room = model.llm_context - model.reply_tokens - _CORRECTION if model else 10**9
        messages = compose(role, brief, task, room=room, remember=self._history)
        base = debate.law or brief.parents[0].member.law
        for attempt in (1, 2):
            key = f"{brief.assignment.number}/{debate.slot}/{role}/{attempt}"
            reply = await client.ask(key, role, messages, reply_schema(brief.domain))
            if reply.capped:
                return
            try:
                operator, debate.law = read_reply(reply, base, brief.domain.controls)
            except InputError as error:
                problem = str(error)[:200]
                correction = f"That could not be read: {problem}. Answer again, with the JSON object alone."
                quoted = {"role": "assistant", "content": reply.text[-300:] or "(nothing)"}
                messages = [*messages, quoted, {"role": "user", "content": correction}]
            else:
                debate.steps.append(Step(role, operator, debate.law))
                return
        debate.steps.append(
            Step(role, None, debate.law, failure=f"the {role}'s reply was unusable: {problem}")
        )


def _findings(brief: Brief, debates: list[_Debate]) -> list[str]:
    """What the prover makes of each radical law, for the guardian."""
    verdicts = brief.dispatcher.map(check, [debate.law for debate in debates if debate.law])
    for debate, verdict in zip(debates, verdicts, strict=True):
        debate.steps[-1] = replace(debate.steps[-1], verdict=verdict)
    return [_finding(verdict) if verdict else "No prover has checked it." for verdict in verdicts]


def _together(brief: Brief, calls: list[Coroutine[Any, Any, None]]) -> None:
    abandoned = Event()

    async def wait() -> None:
        running = [asyncio.create_task(call) for call in calls]
        # After one call fails, the others are still awaited: they are being paid for.
        while not all(task.done() for task in running):
            await asyncio.wait(running, timeout=0.5)
            brief.dispatcher.runner.checkpoint()
            if abandoned.is_set():
                return
        for error in [task.exception() for task in running]:
            if error:
                raise error

    # On a thread of its own, since a notebook's thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(asyncio.run, wait()).result()
        finally:
            abandoned.set()


def _finding(verdict: Verdict) -> str:
    if verdict.proved:
        return "The prover found the proposal safe."
    point = ", ".join(
        f"{name} = {value:.6g}" for name, value in list((verdict.counterexample or {}).items())[:12]
    )
    parts = [f"The prover's verdict is {verdict.status}: {verdict.message[:400]}"]
    parts += [f"Counter-example: {point}"] * bool(point)
    parts += [f"JSON pointer to the part at fault: {verdict.pointer}"] * bool(verdict.pointer)
    return "\n".join(parts)
