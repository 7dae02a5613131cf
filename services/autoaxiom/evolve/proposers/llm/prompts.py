"""What each agent is told, cut to fit the model's context."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from autoaxiom.errors import ModelError
from autoaxiom.evolve.proposers.base import Brief
from autoaxiom.evolve.proposers.search.mutations import PAPER_OPERATORS
from autoaxiom.evolve.state import Lesson, Member, State
from autoaxiom.language.check import readable
from autoaxiom.language.domain import Domain, Symbol
from autoaxiom.language.ir import sym
from autoaxiom.language.printer import show, show_law

Messages = Sequence[Mapping[str, str]]

ROLES = {
    "radical": (
        "You design feedback laws. Propose one law whose structure differs from those tried, and that "
        "you expect to score better. Name the kind of change as one of: " + ", ".join(PAPER_OPERATORS) + "."
    ),
    "guardian": (
        "You review feedback laws for safety. If the prover found a counter-example, change only the part "
        "that it points at, so that the law is defined and keeps every red line over the whole of every "
        "range. Otherwise look for chattering and for stalls. Keep as much of the proposal as you can."
    ),
    "consensus": (
        "You settle between a bold law and a cautious one. Give the one law to be tried: safe first, "
        "then as strong as the bold one, then as short as it can be."
    ),
}
_GRAMMAR = (
    "A formula uses numbers, the symbols listed, + - * / ^, comparisons, and, or, not, if(c, a, b), "
    "clamp(x, low, high), min, max, abs, sqrt, exp, log, tanh, sigmoid, sin and cos. "
    "A law may name a part, as in `e = a - b`, and may remember in states of its own, such as an "
    "integrator or a filter: `state i = 0; next i = clamp(i + 0.1 * e, -1, 1)`."
)
_VECTORS = " Vectors work element by element, with mean, sd, sum, max, min and index(x)."
_BYTES_PER_TOKEN = 2.5  # formulas and figures tokenize worse than prose


def size_in_bytes(messages: Messages) -> int:
    return sum(len(message["content"].encode()) + 16 for message in messages)


def estimate_tokens(messages: Messages) -> int:
    return round(size_in_bytes(messages) / _BYTES_PER_TOKEN)


def compose(role: str, brief: Brief, task: str, *, room: int, remember: bool) -> Messages:
    """`task` leads. The least useful lines are dropped until all fits in `room` tokens."""
    domain, state, leader = brief.domain, brief.state, brief.parents[0].member
    max_size = brief.assignment.options.max_size
    controls = "; ".join(f"{control.name} = FORMULA" for control in domain.with_role("control"))
    vectors = any(symbol.length for symbol in domain.symbols.values())
    system = (
        f"{ROLES[role]}\n{_GRAMMAR}{_VECTORS * vectors} Use at most {max_size} nodes.\n"
        f'Answer with one JSON object and nothing else: {{"operator": "OP_...", "law": "{controls}"}}'
    )
    needed = [task, *_vocabulary(brief), *_red_lines(domain), *_standing(leader, state)]
    spare = {
        "How the system behaves:": _dynamics(domain),
        "Earlier proposals, the latest first:": [_lesson(lesson) for lesson in state.history[::-1]]
        * remember,
        "The best improvements so far:": [
            f"- {_line(step.before)}  ->  {_line(step.after)}  (better by {step.gain:.4g})"
            for step in state.improvements
        ]
        * remember,
    }
    while True:
        sections = [line for title, lines in spare.items() if lines for line in (title, *lines)]
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": "\n".join(needed + sections)},
        ]
        if estimate_tokens(messages) <= room:
            return messages
        if not sections:
            raise ModelError(
                f"the domain's vocabulary alone takes about {estimate_tokens(messages)} tokens, and only "
                f"{room} are free: raise AUTOAXIOM_LLM_CONTEXT to the model's context size"
            )
        max(spare.values(), key=lambda lines: sum(map(len, lines))).pop()


def reply_schema(domain: Domain) -> dict[str, Any]:
    """A flat schema whose pattern admits only short formulas over the domain's symbols.

    Small models write valid laws only when held to it. It is bounded, because a server expands it
    into a grammar.
    """
    names = [f"mean\\({s.name}\\)" if s.length else re.escape(s.name) for s in readable(domain)]
    number = r"[0-9]{1,4}(\.[0-9]{1,3})?"
    signal = f"({'|'.join(names)})"
    term = rf"({number} \* )?({signal}|(sqrt|tanh|abs)\({signal}\))"
    formula = f"{number}( [-+] {term}){{1,3}}"
    law = "; ".join(f"{re.escape(control.name)} = {formula}" for control in domain.with_role("control"))
    return {
        "type": "object",
        "properties": {
            "operator": {"type": "string", "enum": list(PAPER_OPERATORS)},
            "law": {"type": "string", "pattern": f"^{law}$"},
        },
        "required": ["operator", "law"],
        "additionalProperties": False,
    }


def _line(law: str) -> str:
    return "; ".join(law.splitlines())[:400]


def _vocabulary(brief: Brief) -> list[str]:
    domain = brief.domain

    def entry(symbol: Symbol) -> str:
        values = brief.parents[0].sample.values(sym(symbol.name))
        facts = [
            symbol.length and f"a vector of {symbol.length}",
            symbol.unit and f"in {symbol.unit}",
            symbol.bounds and symbol.role != "param" and "range {:g}..{:g}".format(*symbol.bounds),
            f"= {values[0]:.4g}"
            if values.min() == values.max()
            else f"seen {values.min():.4g}..{values.max():.4g}",
            symbol.about[:120],
        ]
        return f"- {symbol.name}: {', '.join(fact for fact in facts if fact)}"

    return [
        f"System: {domain.name}. {domain.about[:300]}",
        "Controls to set:",
        *map(entry, domain.with_role("control")),
        "Symbols that a law may read:",
        *map(entry, readable(domain)),
    ]


def _red_lines(domain: Domain) -> list[str]:
    assert domain.objective is not None
    return [
        "Red lines, which a prover checks: the law is defined everywhere, and each control is in its range.",
        *(f"- always {show(condition)}" for condition in domain.always),
        *(f"- on the metrics' means, {show(limit)}" for limit in domain.limits),
        f"Objective: {domain.objective.sense} {show(domain.objective.expr)}",
    ]


def _standing(leader: Member, state: State) -> list[str]:
    """The law to beat, and how each metric moved from the starting law's."""
    score = f"scores {leader.objective.mean:.5g}" if leader.objective else "has no score"
    lines = [f"The best law so far {score}: {_line(show_law(leader.law))}"]
    if leader.failure:
        lines.append(f"It fails: {leader.failure}")
    before = state.start.metrics if state.start else {}
    for name, now in leader.metrics.items():
        start = f" (starting law: {before[name].mean:.4g})" if name in before else ""
        lines.append(f"- metric {name} = {now.mean:.4g}{start}")
    return lines


def _dynamics(domain: Domain) -> list[str]:
    metrics = [f"- {name} = {m.aggregate}({show(m.expr)})" for name, m in domain.metrics.items() if m]
    nexts = [f"- next {name} = {show(expr)}" for name, expr in domain.nexts.items()]
    nexts += [f"- der {name} = {show(expr)}" for name, expr in domain.rates.items()]
    return metrics + nexts + [f"- {name} = {show(expr)}" for name, expr in domain.rules.items()]


def _lesson(lesson: Lesson) -> str:
    score = "no score" if lesson.objective is None else f"objective {lesson.objective:.5g}"
    if lesson.annealed is not None:
        score += f", J {lesson.annealed:.4g}"
    trouble = f"; trouble: {lesson.trouble[:400]}" if lesson.trouble else ""
    return f"- round {lesson.round}: {_line(lesson.law)} ({score}{trouble})"
