"""The three roles as three agents. Several proposals go through them at once."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from autoaxiom.errors import InputError, ModelError
from autoaxiom.evolve import tasks
from autoaxiom.evolve.guards import apart
from autoaxiom.evolve.lab import pack
from autoaxiom.evolve.llm.client import Allowance, Client
from autoaxiom.evolve.llm.prompts import compose, reply_schema
from autoaxiom.evolve.llm.replies import read_reply
from autoaxiom.evolve.llm.settings import ModelSettings
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.ports import Replies, Runner
from autoaxiom.evolve.proposer import Brief, Proposal, Proposals, Step
from autoaxiom.evolve.records import Agent, Cost
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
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


class ModelProposer:
    def __init__(
        self,
        domain: Domain,
        options: EvolutionOptions,
        runner: Runner,
        replies: Replies,
        model: ModelSettings | None,
    ) -> None:
        self._domain, self._options, self._runner, self._replies, self._model = (
            domain,
            options,
            runner,
            replies,
            model,
        )

    def propose(self, brief: Brief) -> Proposals:
        options, state = self._options, brief.state
        allowance = Allowance(options.max_tokens - state.tokens, options.max_usd - state.usd)
        client, proposals = Client(self._model, self._replies, allowance), Proposals([])
        debates = [_Debate(slot) for slot in range(brief.count)]
        task = "Propose a better law. This is proposal {} of {}, made at once: try an idea of your own."
        self._together(
            [self._ask(client, brief, d, "radical", task.format(d.slot + 1, brief.count)) for d in debates]
        )
        live = [debate for debate in debates if debate.law]
        if options.ablation != "no-consensus":
            bold = [debate.text for debate in live]
            findings = self._findings(live, proposals)
            self._together(
                [
                    self._ask(
                        client, brief, debate, "guardian", f"{finding}\nThe proposal to review: {debate.text}"
                    )
                    for debate, finding in zip(live, findings, strict=True)
                ]
            )
            task = "The bold law: {}\n{}\nThe cautious law: {}"
            self._together(
                [
                    self._ask(client, brief, debate, "consensus", task.format(text, finding, debate.text))
                    for debate, text, finding in zip(live, bold, findings, strict=True)
                ]
            )
        answered = [reply for reply in client.replies if not reply.capped]
        if not answered and brief.number == 1:
            raise ModelError(
                "the cap on tokens or dollars does not cover one call: raise max_tokens or max_usd"
            )
        proposals.capped = len(answered) < len(client.replies)
        proposals.items = [
            Proposal(brief.parents[0].key, tuple(d.steps), apart(self._domain, d.law) if d.law else None)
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

    def _findings(self, debates: list[_Debate], proposals: Proposals) -> list[str]:
        """What the prover makes of each radical law, for the guardian."""
        if self._options.ablation == "no-verifier":
            return ["No prover has checked it."] * len(debates)
        packed = pack(self._domain)
        verdicts = self._runner.map(tasks.check, [(packed, debate.law) for debate in debates if debate.law])
        for debate, verdict in zip(debates, verdicts, strict=True):
            debate.steps[-1] = replace(debate.steps[-1], verdict=verdict.to_json())
            proposals.work.smt_seconds += verdict.seconds
        return [_finding(verdict) for verdict in verdicts]

    async def _ask(self, client: Client, brief: Brief, debate: _Debate, role: Agent, task: str) -> None:
        """Add the agent's law to the debate, or its failure to give one."""
        options, model = self._options, self._model
        room = model.llm_context - model.reply_tokens - _CORRECTION if model else 10**9
        remember = options.ablation != "no-iteration"
        messages = compose(role, brief, task, max_size=options.max_size, room=room, remember=remember)
        base = debate.law or parse_law(brief.parents[0].law)
        for attempt in (1, 2):
            key = f"{brief.number}/{debate.slot}/{role}/{attempt}"
            reply = await client.ask(key, role, messages, reply_schema(self._domain))
            if reply.capped:
                return
            try:
                operator, debate.law = read_reply(reply, base)
            except InputError as error:
                problem = str(error)[:200]
                correction = f"That could not be read: {problem}. Answer again, with the JSON object alone."
                quoted = {"role": "assistant", "content": reply.text[-300:] or "(nothing)"}
                messages = [*messages, quoted, {"role": "user", "content": correction}]
            else:
                debate.steps.append(Step(role, operator, debate.text, debate.law.size))
                return
        size = debate.law.size if debate.law else 0
        debate.steps.append(
            Step(role, None, debate.text, size, failure=f"the {role}'s reply was unusable: {problem}")
        )

    def _together(self, calls: list[Coroutine[Any, Any, None]]) -> None:
        async def wait() -> None:
            running = [asyncio.create_task(call) for call in calls]
            # After one call fails, the others are still awaited: they are being paid for.
            while not all(task.done() for task in running):
                await asyncio.wait(running, timeout=0.5)
                self._runner.checkpoint()
            for error in [task.exception() for task in running]:
                if error:
                    raise error

        asyncio.run(wait())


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
