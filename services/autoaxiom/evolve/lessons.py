"""What a proposer is told of a law's fate, and of a verdict against it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice

from autoaxiom.evolve.candidate import Step
from autoaxiom.evolve.guards import core_inside
from autoaxiom.evolve.records import Axiom
from autoaxiom.evolve.state import Lesson
from autoaxiom.language.domain import Law
from autoaxiom.language.printer import show_law
from autoaxiom.runtime.trace import Trace
from autoaxiom.verify import Verdict

_LONGEST_MESSAGE, _MOST_VALUES = 400, 12
# A crossing run is shown by this many of its signals, at this many steps.
_SIGNALS, _STEPS = 4, 5
_CHANGES = {"repair": "repair", "tuner": "tuning"}


def own_part(guard: Law, law: Law) -> Law:
    """A law without the domain's guard, which no proposer writes."""
    return core_inside(guard, law) or law


def lesson_of(number: int, steps: Sequence[Step], lineage: Sequence[Axiom], guard: Law) -> Lesson:
    """A model answers for the law that it gave, and not for what repair and tuning made of it."""
    texts = [show_law(own_part(guard, step.law)) if step.law else "" for step in steps]
    scores = [axiom.objective.mean if axiom.objective else None for axiom in lineage]
    lesson = Lesson(
        round=number,
        law=texts[-1],
        objective=scores[-1],
        annealed=lineage[-1].annealed,
        trouble=lineage[-1].failure,
        proposer=lineage[0].proposer,
    )
    written = [place for place, step in enumerate(steps) if step.law and step.call and step.role != "repair"]
    if written:
        own, verdict = written[-1], steps[written[-1]].verdict
        lesson.given, lesson.given_objective = texts[own], scores[own]
        lesson.trouble = objection(verdict) if verdict and not verdict.proved else lineage[own].failure
        lesson.changes = " and ".join(dict.fromkeys(_CHANGES[step.role] for step in steps[own + 1 :]))
    return lesson


def objection(verdict: Verdict) -> str:
    """The verdict, with the run or the point that shows it."""
    text = f"{verdict.status}: {verdict.message[:_LONGEST_MESSAGE]}"
    if verdict.trace:
        return f"{text} {_crossing(verdict.trace)}"
    return f"{text} Counter-example: {_point(verdict.counterexample)}." if verdict.counterexample else text


def _crossing(trace: Trace) -> str:
    steps = sorted({round(trace.step * part / (_STEPS - 1)) for part in range(_STEPS)})
    signals = islice({**trace.values, **trace.draws, **trace.inputs}.items(), _SIGNALS)
    rows = [f"{name} = {', '.join(_number(values[step]) for step in steps)}" for name, values in signals]
    origin = _point({**trace.params, **trace.start})
    return f"The crossing run, from {origin}, at the steps {', '.join(map(str, steps))}: {'; '.join(rows)}."


def _point(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in islice(values.items(), _MOST_VALUES))


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4g}"
