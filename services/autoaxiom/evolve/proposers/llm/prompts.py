"""What each agent is told, cut to fit the model's context.

The first message is the same in every call of a study, so that a server can cache it. The task comes last.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from autoaxiom.errors import ModelError
from autoaxiom.evolve.lessons import own_part
from autoaxiom.evolve.proposers.base import Brief
from autoaxiom.evolve.proposers.llm import manual
from autoaxiom.evolve.proposers.llm.messages import Messages, estimate_tokens
from autoaxiom.evolve.proposers.llm.roles import Roles
from autoaxiom.evolve.state import Lesson
from autoaxiom.language.check import readable
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Symbol
from autoaxiom.language.ir import sym
from autoaxiom.language.printer import show, show_law, show_symbol

# In characters: a law that is to be worked on, a line of background, and a description.
_LONGEST_LAW, _LONGEST_LINE, _LONGEST_ABOUT = 2000, 500, 120

Sections = dict[str, list[str]]


@dataclass(frozen=True)
class Prompts:
    """One round's prompts, of at most `room` tokens. `account` tells of the best law's runs."""

    brief: Brief
    roles: Roles
    account: list[str]
    room: int
    remember: bool
    constrained: bool  # whether replies are held to `reply_schema`, which leaves no use for most functions

    def compose(self, role: str, subject: str) -> Messages:
        """Lines are dropped from the end of the longest section that can be spared, until all fits."""
        brief, domain = self.brief, self.brief.domain
        opening = [
            "Three agents design a feedback law for a simulated system, and a prover checks it.",
            *manual.essentials(brief.assignment.options.max_size),
            self.roles.constants,
            *_vocabulary(domain),
            *_red_lines(domain),
        ]
        background = {
            "How the system behaves. A law cannot read its hidden states, draws or locals:": _dynamics(
                domain
            ),
            "More on the functions:": [] if self.constrained else manual.functions(),
            "The kinds of change:": manual.kinds_of_change(),
        }
        news = {
            "Values seen under it:": _seen(brief),
            "Its means through the four quarters of a run:": list(self.account),
            **(_history(brief) if self.remember else {}),
        }
        controls = "; ".join(f"{name} = FORMULA" for name in domain.controls)
        task = [
            f"You are the {role} agent. {self.roles.tasks[role]}",
            subject,
            "Answer with one JSON object and nothing else: "
            f'{{"reason": "why, in a sentence or two", "operator": "OP_...", "law": "{controls}"}}',
        ]
        standing, spare = _standing(brief), [*background.values(), *news.values()]
        while True:
            messages = [
                {"role": "system", "content": "\n".join([*opening, *_lines(background)])},
                {"role": "user", "content": "\n".join([*standing, *_lines(news), "", *task])},
            ]
            if estimate_tokens(messages) <= self.room:
                return messages
            if not any(spare):
                raise ModelError(
                    f"the domain's vocabulary alone takes about {estimate_tokens(messages)} tokens, and only "
                    f"{self.room} are free: raise AUTOAXIOM_LLM_CONTEXT to the model's context size"
                )
            max(spare, key=lambda lines: sum(map(len, lines))).pop()


def reply_schema(domain: Domain) -> dict[str, Any]:
    """A flat schema whose patterns admit only a short reason, and short formulas over the domain's symbols.

    Small models write valid laws only when held to it. It is bounded, because a server expands it
    into a grammar.
    """
    names = [f"mean\\({s.name}\\)" if s.length else re.escape(s.name) for s in readable(domain)]
    number = r"[0-9]{1,4}(\.[0-9]{1,3})?"
    signal = f"({'|'.join(names)})"
    term = rf"({number} \* )?({signal}|(sqrt|tanh|abs)\({signal}\))"
    formula = f"{number}( [-+] {term}){{1,3}}"
    law = "; ".join(f"{re.escape(control.name)} = {formula}" for control in domain.with_role("control"))
    properties = {
        "reason": {"type": "string", "pattern": r"^[A-Z][A-Za-z0-9_ ,'-]{10,100}\.$"},
        "operator": {"type": "string", "enum": list(manual.OPERATOR_MEANINGS)},
        "law": {"type": "string", "pattern": f"^{law}$"},
    }
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def one_line(law: str, most: int = _LONGEST_LAW) -> str:
    line = "; ".join(law.splitlines())
    return line if len(line) <= most else f"{line[:most]} ..."


def _lines(sections: Sections) -> list[str]:
    return [line for title, lines in sections.items() if lines for line in (title, *lines)]


def _vocabulary(domain: Domain) -> list[str]:
    def entry(symbol: Symbol) -> str:
        is_param = symbol.role == "param"
        span = symbol.bounds and "{:g}..{:g}".format(*symbol.bounds)
        facts = [
            symbol.length and f"a vector of {symbol.length}",
            is_param and symbol.value and f"a param of {one_line(show(symbol.value), _LONGEST_ABOUT)}",
            symbol.unit and f"in {symbol.unit}",
            span and (f"truly anything in {span}" if is_param else f"range {span}"),
            symbol.about[:_LONGEST_ABOUT],
        ]
        return f"- {symbol.name}: {', '.join(fact for fact in facts if isinstance(fact, str) and fact)}"

    horizon = domain.horizon
    assert horizon is not None
    unit = f" {horizon.unit}" if horizon.unit else ""
    return [
        f"System: {domain.name}. {domain.about[:_LONGEST_LINE]}",
        "Controls to set:",
        *map(entry, domain.with_role("control")),
        "Symbols that a law may read:",
        *(entry(symbol) for symbol in readable(domain) if symbol.name != "t"),
        f"- dt: the step, {horizon.dt:g}{unit}",
        f"- t: the time, from 0 to {horizon.steps * horizon.dt:g}{unit} in a run of {horizon.steps} steps",
    ]


def _red_lines(domain: Domain) -> list[str]:
    assert domain.objective is not None
    return [
        "Red lines, to be proved for any t: the law is defined everywhere, and each control is in its range.",
        *(f"- always {show(condition)}" for condition in domain.always),
        *(f"- in simulation, at every step {show(condition)}" for condition in domain.monitors),
        *(f"- in simulation, at some step {show(condition)}" for condition in domain.eventually),
        *(f"- on the metrics' means, {show(limit)}" for limit in domain.limits),
        f"Objective: {domain.objective.sense} {show(domain.objective.expr)}",
    ]


def _dynamics(domain: Domain) -> list[str]:
    lines = [
        f"metric {name} = "
        f"{metric.aggregate}({show(metric.expr)}{f', {metric.level:g}' if metric.level else ''})"
        for name, metric in domain.metrics.items()
        if metric
    ]
    lines += ["a simulator supplies the sensors and metrics that have no rule here"] * bool(domain.plant)
    lines += [f"a run ends once {show(condition)}" for condition in domain.until]
    lines += [f"next {name} = {show(expr)}" for name, expr in domain.nexts.items()]
    lines += [f"d({name})/dt = {show(expr)}" for name, expr in domain.rates.items()]
    lines += [f"{name} {'~' if e.op in DISTRIBUTIONS else '='} {show(e)}" for name, e in domain.rules.items()]
    lines += map(show_symbol, (*domain.with_role("hidden"), *domain.matrices.values()))
    lines += [f"{s.name} starts at {show(s.value)}" for s in domain.with_role("state") if s.value]
    return [f"- {one_line(line, _LONGEST_LINE)}" for line in lines]


def _standing(brief: Brief) -> list[str]:
    """The law to beat, and how each metric moved from the starting law's."""
    leader, start = brief.parents[0].member, brief.state.start
    score = f"scores {leader.objective.mean:.5g}" if leader.objective else "has no score"
    own = own_part(brief.assignment.guard, leader.law)
    lines = [f"The best law so far {score}, with a size of {leader.size}: {one_line(show_law(own))}"]
    if own != leader.law:
        lines.append("It runs inside a guard that keeps the red lines, which you need not write.")
    if leader.failure:
        lines.append(f"It fails: {leader.failure}")
    before = start.metrics if start and start.key != leader.key else {}
    for name, now in leader.metrics.items():
        then = f" (starting law: {before[name].mean:.4g})" if name in before else ""
        lines.append(f"- metric {name} = {now.mean:.4g}{then}")
    return lines


def _seen(brief: Brief) -> list[str]:
    signals = [s for s in (*brief.domain.with_role("control"), *readable(brief.domain)) if s.role != "param"]
    values = {s.name: brief.parents[0].sample.values(sym(s.name)) for s in signals if s.name != "t"}
    return [f"- {name}: {seen.min():.4g}..{seen.max():.4g}" for name, seen in values.items()]


def _history(brief: Brief) -> Sections:
    state = brief.state
    return {
        "Earlier proposals, the latest first:": [_lesson(lesson) for lesson in state.history[::-1]],
        "The best improvements so far:": [
            f"- {_short(step.before)}  ->  {_short(step.after)}  (better by {step.gain:.4g})"
            for step in state.improvements
        ],
    }


def _lesson(lesson: Lesson) -> str:
    def scored(law: str, objective: float | None) -> str:
        return _short(law) + ("" if objective is None else f" (scores {objective:.5g})")

    final = scored(lesson.law, lesson.objective)
    if lesson.given is None:
        parts = [f"a search without a model found {final}" if lesson.proposer == "search" else final]
    else:
        parts = [f"you gave {scored(lesson.given, lesson.given_objective)}"]
    parts += [f"trouble: {_short(lesson.trouble)}"] if lesson.trouble else []
    parts += [f"after {lesson.changes} it was {final}"] if lesson.changes else []
    parts += [f"J {lesson.annealed:.4g}"] if lesson.annealed is not None else []
    return f"- round {lesson.round}: {' | '.join(filter(None, parts))}"


def _short(text: str) -> str:
    return one_line(text, _LONGEST_LINE)
