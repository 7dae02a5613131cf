"""One round of the agents: who is asked what, and which of their laws go on to be scored."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom.evolve.candidate import Agent, Proposal, Step
from autoaxiom.evolve.founders import check
from autoaxiom.evolve.guards import apart, within_guard
from autoaxiom.evolve.lessons import objection, own_part
from autoaxiom.evolve.proposers.llm.client import Client, Reply
from autoaxiom.evolve.proposers.llm.messages import readable_text
from autoaxiom.evolve.proposers.llm.prompts import Prompts, one_line, reply_schema
from autoaxiom.evolve.proposers.llm.replies import Answer, read_reply
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.normal import fingerprint
from autoaxiom.language.printer import show_law

# In characters: how much of an unusable reply is quoted, and of what is wrong with it.
_QUOTED, _LONGEST_PROBLEM = 300, 200
# Tokens kept free in a prompt, for those two.
CORRECTION_TOKENS = 300
_REVIEWERS: tuple[Agent, ...] = ("guardian", "consensus")


class _UnchangedError(InputError):
    """The reply's law is the one that it was to change."""


@dataclass
class _Thread:
    """One proposal on its way through the agents. `dead_ends` are the lineages that end in no law."""

    slot: int
    steps: list[Step] = field(default_factory=list)
    dead_ends: list[tuple[Step, ...]] = field(default_factory=list)

    @property
    def needs_mending(self) -> bool:
        verdict = self.steps[-1].verdict
        return verdict is not None and not verdict.proved


class Debate:
    """`usable` counts the replies with a law that can be run, and `unusable` describes the others."""

    def __init__(self, client: Client, prompts: Prompts, count: int) -> None:
        self._client, self._prompts, self._brief = client, prompts, prompts.brief
        self._leader = self._brief.parents[0].member
        self._threads = [_Thread(slot) for slot in range(count)]
        self._guard = Law({})
        self.usable = 0
        self.unusable: list[str] = []

    def as_needed(self, *, reviewed: bool) -> list[Proposal]:
        """A law that is not proved goes to the guardian, and then to the consensus. Each one's is scored."""
        self._guard = self._brief.assignment.guard
        live = self._open()
        self._verify(speaking := live)
        for role in _REVIEWERS if reviewed else ():
            speaking = self._turn([t for t in speaking if t.needs_mending], role, must_change=True)
            self._verify(speaking)
        lineages = [tuple(thread.steps[: end + 1]) for thread in live for end in range(len(thread.steps))]
        # The repair of a law that Tier I rejects may be the leader again, which the model did not find.
        proposals = [
            replace(each, candidate=None)
            if (v := each.steps[-1].verdict) and v.status == "rejected"
            else each
            for each in self._proposals(lineages)
        ]
        return proposals + [draft for proposal in proposals if (draft := self._as_draft(proposal))]

    def as_in_the_paper(self, *, reviewed: bool) -> list[Proposal]:
        """Every agent speaks, the model repairs the outcome if it must, and only that is scored."""
        live = self._open()
        if reviewed:
            self._verify(live)
            for role in _REVIEWERS:
                self._turn(live, role, must_change=False)
        self._verify(live)
        self._turn([thread for thread in live if thread.needs_mending], "repair", must_change=True)
        return self._proposals([tuple(thread.steps) for thread in live])

    def _open(self) -> list[_Thread]:
        return self._turn(self._threads, "radical", must_change=True)

    def _proposals(self, lineages: list[tuple[Step, ...]]) -> list[Proposal]:
        domain, parent = self._brief.domain, self._leader.key
        return [
            Proposal(parent, None, steps, apart(domain, law) if (law := steps[-1].law) else None)
            for steps in (*lineages, *(steps for thread in self._threads for steps in thread.dead_ends))
        ]

    def _as_draft(self, proposal: Proposal) -> Proposal | None:
        """A model only guesses its constants, so its law also races through the tuning that a draft gets."""
        domain, candidate = self._brief.domain, proposal.candidate
        if candidate is None or check_law(domain, candidate.law):
            return None
        return replace(proposal, candidate=within_guard(domain, candidate, self._guard), draft=True)

    def _verify(self, threads: Sequence[_Thread]) -> None:
        laws = [law for thread in threads if (law := thread.steps[-1].law)]
        for thread, verdict in zip(threads, self._brief.dispatcher.map(check, laws), strict=True):
            thread.steps[-1] = replace(thread.steps[-1], verdict=verdict)

    def _turn(self, threads: Sequence[_Thread], role: Agent, *, must_change: bool) -> list[_Thread]:
        """Ask one agent about all the threads at once. Gives those for which it had a law."""
        self._together([self._ask(thread, role, must_change) for thread in threads])
        return [thread for thread in threads if thread.steps and thread.steps[-1].role == role]

    def _subject(self, thread: _Thread, role: Agent) -> str:
        if role == "radical":
            place = f"This is proposal {thread.slot + 1} of {len(self._threads)}, made at once"
            return f"{place}: try an idea of your own." if len(self._threads) > 1 else ""
        if role == "consensus":
            bold, cautious = thread.steps[0], thread.steps[-1]
            return f"{self._shown('The bold law', bold)}\n{self._shown('The cautious law', cautious)}"
        return self._shown("The law", thread.steps[-1])

    def _shown(self, title: str, step: Step) -> str:
        assert step.law is not None
        lines = [f"{title}: {one_line(show_law(own_part(self._guard, step.law)))}"]
        lines += [f"Its author's reason: {step.reason}"] if step.reason else []
        if verdict := step.verdict:
            lines.append("The prover found it safe." if verdict.proved else f"It is {objection(verdict)}")
            lines += [f"JSON pointer to the part at fault: {verdict.pointer}"] * bool(verdict.pointer)
        return "\n".join(lines)

    async def _ask(self, thread: _Thread, role: Agent, must_change: bool) -> None:
        """Add the agent's law to the thread, or its failure to give one. It gets a second try."""
        brief, problem, call = self._brief, "", None
        messages = self._prompts.compose(role, self._subject(thread, role))
        base = (thread.steps[-1].law if thread.steps else None) or self._leader.law
        for attempt in (1, 2):
            key = f"{brief.assignment.number}/{thread.slot}/{role}/{attempt}"
            if (reply := await self._client.ask(key, role, messages, reply_schema(brief.domain))) is None:
                break
            try:
                law, operator, reason = self._read(reply, own_part(brief.assignment.guard, base), must_change)
            except InputError as error:
                problem, call = readable_text(str(error), _LONGEST_PROBLEM), key
                # A model that has given laws of its own may well see no more to change.
                if not (isinstance(error, _UnchangedError) and brief.state.usable):
                    self._count_unusable(reply, problem)
                correction = f"That cannot be used: {problem}. Answer again, with the JSON object alone."
                quoted = {"role": "assistant", "content": reply.text[-_QUOTED:] or "(nothing)"}
                messages = [*messages, quoted, {"role": "user", "content": correction}]
            else:
                thread.steps.append(Step(role, operator, law, proposer="llm", reason=reason, call=key))
                return
        if call:
            failure = f"the {role}'s reply was unusable: {problem}"
            thread.dead_ends.append((*thread.steps, Step(role, None, None, None, failure, "llm", call=call)))

    def _read(self, reply: Reply, base: Law, must_change: bool) -> Answer:
        """A law that Tier I rejects is still an answer, which the next agent may mend."""
        domain = self._brief.domain
        answer = read_reply(reply, base, domain.controls)
        if faults := check_law(domain, answer.law):
            self._count_unusable(reply, readable_text(faults[0].message, _LONGEST_PROBLEM))
            return answer
        known = {"the law is unchanged": base, "that is the starting law, unchanged": domain.law}
        for problem, law in known.items() if must_change else ():
            if not check_law(domain, law) and fingerprint(answer.law) == fingerprint(law):
                raise _UnchangedError(problem)
        self.usable += 1
        if self._guard.rules:
            return answer._replace(law=within_guard(domain, apart(domain, answer.law), self._guard).law)
        return answer

    def _count_unusable(self, reply: Reply, problem: str) -> None:
        self.unusable.append(f'"{readable_text(reply.text, _QUOTED)}" ({problem})')

    def _together(self, calls: list[Coroutine[Any, Any, None]]) -> None:
        abandoned = Event()

        async def wait() -> None:
            running = [asyncio.create_task(call) for call in calls]
            # After one call fails, the others are still awaited: they are being paid for.
            while not all(task.done() for task in running):
                await asyncio.wait(running, timeout=0.5)
                self._brief.dispatcher.runner.checkpoint()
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
