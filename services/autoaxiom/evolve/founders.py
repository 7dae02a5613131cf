"""The laws that a study begins with, and what is said when one of them cannot be used."""

from __future__ import annotations

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom.evolve.assignment import Dispatcher, Task
from autoaxiom.evolve.candidate import Proposal, Step
from autoaxiom.evolve.finishing import Finished, begin
from autoaxiom.evolve.guards import apart
from autoaxiom.evolve.ledger import Ledger
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.selection.base import Selection
from autoaxiom.evolve.state import VERSION, Member, State
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.verify import Verdict

START, GIVEN = "starting law", "given law"


def founding_laws(domain: Domain, options: LoopOptions, selection: Selection) -> dict[str, Law]:
    """By where they come from. The starting law is first. Raises InputError if no law can be evolved."""
    for missing, lack in (
        (not domain.controls, "declares no `control`"),
        (domain.horizon is None, "has no `simulate` statement"),
        (domain.objective is None, "has no `minimize` or `maximize` statement"),
        (not domain.law.rules, "has no starting law"),
    ):
        if missing:
            raise InputError(f"the domain {domain.name} {lack}, so no law can be evolved for it")
    laws = {START: domain.law}
    if options.law is not None:
        laws[GIVEN] = domain.law.updated(parse_law(options.law), domain.controls)
    for name, law in laws.items():
        for fault in check_law(domain, law):
            raise InputError(f"the {name} is rejected: {fault}")
    for name, law in selection.head_starts(domain).items():
        if law.size <= options.max_size and law not in laws.values() and not check_law(domain, law):
            laws[f"baseline {name}"] = law
    return laws


def found(laws: dict[str, Law], dispatcher: Dispatcher, ledger: Ledger) -> None:
    """Prove or repair each law, and score it."""
    domain, state = dispatcher.assignment.system.domain, ledger.state
    proposals = [
        Proposal(None, name, (Step("start", name, law),), apart(domain, law)) for name, law in laws.items()
    ]
    finished = dict(zip(laws, dispatcher.spread(begin, proposals), strict=True))
    for name, one in finished.items():
        member = ledger.found(one)
        if name == START:
            state.start = member
        elif name == GIVEN:
            state.given = member
            state.note(*_fate_of_given(one, member))
    if not state.members:
        reasons = [f"The {name} is {_account(finished[name])}" for name in (START, GIVEN) if name in finished]
        raise AutoAxiomError(f"no law to begin with is proved, and no repair of one is. {' '.join(reasons)}")


def proved_again(state: State, dispatcher: Dispatcher) -> State:
    """A state that an earlier version stored, with only the laws that today's verifier passes."""
    known = {member.key: member for member in (*state.members, state.start) if member}
    verdicts = dispatcher.map(check, [member.law for member in known.values()])
    passed = {key for key, verdict in zip(known, verdicts, strict=True) if verdict is None or verdict.proved}
    members = [member for member in state.members if member.key in passed]
    start = state.start if state.start and state.start.key in passed else None
    upgraded = state.model_copy(update={"version": VERSION, "members": members, "start": start})
    upgraded.note(
        f"An earlier version of AutoAxiom ran this evolution up to round {state.round}. It went on from the "
        f"{len(members)} of its {len(state.members)} best laws that were proved again, with today's search."
    )
    return upgraded


def guard_of(task: Task, _: None) -> Law:
    return task.assignment.verifier.guard(task.examiner.domain)


def check(task: Task, law: Law) -> Verdict | None:
    return task.examiner.verify(law)


def _fate_of_given(finished: Finished, member: Member | None) -> list[str]:
    if member is None:
        return [
            f"The given law was dropped, since no repair of it could be proved. It is {_account(finished)}"
        ]
    notes = [f"The given law was replaced by its repair. It is {_account(finished)}"] * finished.violated
    subject = "That repair" if finished.violated else "The given law"
    return notes + [f"{subject} cannot win: {member.failure}."] * bool(member.failure)


def _account(finished: Finished) -> str:
    """The verdict on a law as it was given, with its counter-example in full."""
    step = finished.proposal.steps[0]
    if step.verdict is None:
        return f"not usable: {step.failure}."
    point = ", ".join(f"{name} = {value!r}" for name, value in (step.verdict.counterexample or {}).items())
    return f"{step.verdict.status}: {step.verdict.message}" + f" Counter-example: {point}." * bool(point)
