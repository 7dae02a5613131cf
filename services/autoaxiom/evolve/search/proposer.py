"""The three roles without a model.

The radical mutates. The guardian puts the result inside its parent's guard and the controls'
ranges. The consensus writes it the short way, and drops what is ill-typed, too long or a duplicate.
"""

from __future__ import annotations

import math
import random

from autoaxiom.evolve.constants import stated_values, template_of, with_numbers
from autoaxiom.evolve.guards import Guarded, bare, saturated
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposer import Brief, Proposal, Proposals, Step
from autoaxiom.evolve.records import Agent
from autoaxiom.evolve.search.mutations import MUTATIONS
from autoaxiom.evolve.search.shapes import Shapes
from autoaxiom.evolve.tidy import tidy
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import const, distinct
from autoaxiom.language.normal import fingerprint
from autoaxiom.language.printer import show_law

_ATTEMPTS = 12  # for each proposal wanted


class SearchProposer:
    def __init__(self, options: EvolutionOptions) -> None:
        self._options = options

    def propose(self, brief: Brief) -> Proposals:
        rng = random.Random(f"{self._options.seed}/{brief.number}")
        shapes = {control: Shapes(brief.sample, control, rng) for control in brief.sample.scales}
        parents = [(member.key, member.guarded) for member in brief.parents]
        params = stated_values(brief.sample.domain)
        seen: dict[str, int] = {}
        proposals: list[Proposal] = []
        for _ in range(_ATTEMPTS * brief.count):
            key, parent = parents[0] if rng.random() < 0.45 else rng.choice(parents)
            # New shapes matter most at first, but are the way out of a poor one at any time.
            fresh = rng.random() < 0.15 + 0.7 / brief.number**1.5
            opening = brief.number <= 2 and len(proposals) < 2 and not self._options.faithful
            core = with_numbers(parent.core, params) if rng.random() < 0.5 else parent.core
            rules, operator = dict(core.rules), "OP_SUBSTITUTE"
            control = rng.choice(list(shapes))
            if opening:
                rules = {name: shape.full_feedback() for name, shape in shapes.items()}
            elif core != parent.core and rng.random() < 0.4 and not self._options.faithful:
                fresh, operator = True, "OP_PROMOTE"
            elif fresh:
                rules[control] = shapes[control].law()
            else:
                (operator,) = rng.choices(list(MUTATIONS), [weight for _, weight in MUTATIONS.values()])
                others = [other.core.rules[control] for name, other in parents if name != key]
                rules[control] = (
                    MUTATIONS[operator][0](rules[control], shapes[control], others) or rules[control]
                )
            # A rewrite can change a phase, or take `t` out of its sine.
            misused = shapes[control].misuses_clock
            if rules == parent.core.rules or (misused(*rules.values()) and not misused(*core.rules.values())):
                continue
            proposal = self._review(brief, key, parent, Law(rules), operator, fresh=fresh or opening)
            if proposal is None or proposal.guarded is None:
                continue
            # Tuning sets the constants, so laws of one structure are duplicates. A second start
            # is allowed, because a threshold's tuning depends on where it begins.
            structure = fingerprint(template_of(proposal.guarded.core).law)
            seen[structure] = seen.get(structure, 0) + 1
            if seen[structure] <= 1 + proposal.fresh:
                proposals.append(proposal)
            if len(proposals) == brief.count:
                break
        return Proposals(proposals)

    def _review(
        self, brief: Brief, key: str, parent: Guarded, core: Law, operator: str, *, fresh: bool
    ) -> Proposal | None:
        domain = brief.sample.domain
        if not all(math.isfinite(node.value) for node in distinct(*core.rules.values())):
            return None
        short = Law({name: tidy(expr) for name, expr in core.rules.items()})
        stages: list[tuple[Agent, str, Guarded]] = [("radical", operator, bare(short))]
        if self._options.ablation != "no-consensus":
            guarded = saturated(domain, parent.around(short))
            stages = [
                ("radical", operator, bare(core)),
                ("guardian", "OP_BOUNDARY", guarded.around(core)),
                ("consensus", "OP_REDUCE", guarded),
            ]
        final = stages[-1][2]
        if final.law.size > self._options.max_size or check_law(domain, final.law):
            return None
        steps = tuple(Step(role, name, show_law(stage.law), stage.law.size) for role, name, stage in stages)
        values = [] if fresh else template_of(parent.core).values.tolist()
        inherited = frozenset(const(sign * value) for value in values for sign in (1, -1))
        return Proposal(key, steps, final, fresh, inherited)
