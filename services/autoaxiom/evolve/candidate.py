"""A whole law on its way through a round, with the steps that led to it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from autoaxiom.language.domain import Law
from autoaxiom.language.ir import substitute
from autoaxiom.language.printer import show_law
from autoaxiom.verify import HOLE

if TYPE_CHECKING:
    from autoaxiom.runtime.machine import Floats
    from autoaxiom.verify import Verdict

Agent = Literal["start", "radical", "guardian", "consensus", "repair", "tuner"]


@dataclass(frozen=True)
class Candidate:
    """A core, which the search changes and tunes, inside a guard, which keeps the red lines.

    The core holds the law's own states and locals. The guard has a rule around `HOLE` for some of the
    controls. A child inherits it, so most children need no repair, and the tuner never moves the
    constants that a proof rests on.
    """

    core: Law
    guard: Law = field(default_factory=lambda: Law({}))

    @property
    def law(self) -> Law:
        guarded = {
            name: substitute(guard, {HOLE.name: self.core.rules[name]})
            for name, guard in self.guard.rules.items()
        }
        return replace(self.core, rules={**self.core.rules, **guarded})

    def around(self, core: Law) -> Candidate:
        return replace(self, core=core)


@dataclass(frozen=True)
class Step:
    """One link of a law's lineage. It has no law where an agent gave none.

    A model's step has its `reason`, and as `call` the key of its stored reply.
    """

    role: Agent
    operator: str | None
    law: Law | None
    verdict: Verdict | None = None
    failure: str | None = None
    proposer: str | None = None  # by default, an agent is the study's proposer
    reason: str | None = None
    call: str | None = None

    @property
    def text(self) -> str:
        return show_law(self.law) if self.law else ""


@dataclass(frozen=True)
class Guesses:
    """A core with slots for its new constants, and settings of them to try, one in each row."""

    core: Law
    settings: Floats


@dataclass(frozen=True)
class Proposal:
    """`candidate` is None when no agent gave a usable law: the steps then say why.

    A `draft` has constants that are only guessed, so it is tuned before it is judged. Any other
    proposal is scored as it is given. One without a `family` is a new shape, and founds its own.
    """

    parent: str | None
    family: str | None
    steps: tuple[Step, ...]
    candidate: Candidate | None
    draft: bool = False
    guesses: Guesses | None = None
