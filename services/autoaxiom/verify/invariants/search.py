"""Trying one kind of invariant after another, the cheap and the short first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from autoaxiom.caching import while_alive
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, call, distinct, symbols
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.closed_loop import base_name
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.invariants import templates
from autoaxiom.verify.invariants.bounds import box_conditions
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.invariants.levels import Swarm
from autoaxiom.verify.invariants.polytopes import polytopes
from autoaxiom.verify.invariants.predicates import guards, value_sets
from autoaxiom.verify.invariants.samples import Samples, weighted
from autoaxiom.verify.obligations import in_range, red_lines

# The depths of induction that are tried before the shapes, and after them.
_SHALLOW, _DEEP = (2, 3), (4, 6, 9, 13, 20)
# Unrolling stops at about this many nodes.
_MOST_UNROLLED = 3000
_MOST_STATES = 24
# The updates of the states that are bounded together may have this many nodes, in all or for each.
_MOST_NODES, _NODES_FOR_EACH = 3000, 100
# An invariant of more conditions is not checked again just to shorten it.
_MOST_TIDIED = 20
_MOST_CURVED_GUARDS = 6

Stage = Callable[[Samples], Iterable[Induction]]


def concerned(proof: Induction) -> list[str]:
    """The states that can affect an open obligation."""
    dynamics = proof.dynamics
    return dynamics.cone(dynamics.states_in(*(o.claim for o in proof.open), *(o.written for o in proof.open)))


def is_small(proof: Induction) -> bool:
    """Whether few enough states are concerned for a guess to stand a chance."""
    states = concerned(proof)
    return 0 < len(states) <= _MOST_STATES * proof.effort and not _is_tangled(proof, states)


def by_ranges(domain: Domain, proof: Induction) -> bool:
    """Bound each state on its own. Whether that completes the proof."""
    dynamics = proof.dynamics
    _adopt_common(domain, proof, dynamics.states_in(*(root for o in proof.open for root in o.roots)))
    if proof.settle():
        return True
    before = len(proof.facts)
    _bound(proof, concerned(proof))
    return len(proof.facts) > before and proof.settle()


def bound(domain: Domain, proof: Induction, states: Sequence[str]) -> None:
    """Bound these states, and those that affect them, as far as each can be bounded on its own."""
    cone = proof.dynamics.cone(states)
    _adopt_common(domain, proof, cone)
    _bound(proof, cone)


def bound_on_ranges(domain: Domain, proof: Induction, states: Sequence[str]) -> Induction:
    """As `bound`, in a fork that takes the declared ranges on trust. To prove them can take seconds."""
    cone, symbols_of = proof.dynamics.cone(states), proof.dynamics.flat.symbols
    _adopt_common(domain, proof, cone)
    trusting = proof.fork(proof.uncovered(name for name in cone if symbols_of[name].bounds))
    _bound(trusting, [name for name in cone if not symbols_of[name].bounds])
    return trusting


def _adopt_common(domain: Domain, proof: Induction, states: Sequence[str]) -> None:
    for name in dict.fromkeys(map(base_name, proof.uncovered(states))):
        proof.adopt(common_facts(domain, name))


@while_alive
def open_loop(domain: Domain) -> Dynamics:
    """The domain without a law. It is shared by all of them."""
    flat = flatten(domain, Law({}))
    return Dynamics(flat, red_lines(domain, flat), Law({}))


@while_alive
def _common(_: Domain) -> dict[str, tuple[Expr, ...]]:
    return {}


def common_facts(domain: Domain, name: str) -> tuple[Expr, ...]:
    """Bounds on a state or a vector, and on what affects it, that hold under every law that passes."""
    if name not in (known := _common(domain)):
        proof = Induction(dynamics := open_loop(domain))
        _bound(proof, dynamics.cone(state for state in dynamics.states if base_name(state) == name))
        known[name] = tuple(proof.facts)
    return known[name]


def _is_tangled(proof: Induction, states: Sequence[str]) -> bool:
    """Whether many states each depend on most of the others, so that even intervals take seconds."""
    most = max(_MOST_NODES, _NODES_FOR_EACH * len(states)) * proof.effort
    sizes = (len(distinct(proof.dynamics.update(name))) for name in states)
    return any(total > most for total in accumulate(sizes))


def _bound(proof: Induction, states: Sequence[str]) -> None:
    """By intervals, and then by the declared ranges that carry each other."""
    if _is_tangled(proof, states):
        return
    flat = proof.dynamics.flat
    proof.admit(box_conditions(proof, states))
    ranges = proof.ranges()
    sides = (
        side
        for name in proof.uncovered(states)
        if flat.symbols[name].bounds
        for side, end in zip(in_range(flat, name), ranges[name][:2], strict=True)
        if (end < side.args[1].value if side.op == ">=" else end > side.args[1].value)
    )
    proof.admit(sides)


def by_invariant(
    proof: Induction, points: Mapping[str, Floats], hints: Callable[[], Iterable[Sequence[Expr]]]
) -> Induction | None:
    """The completed proof, if some guess carries it. `points` are those that runs have reached."""
    states = concerned(proof)
    if not points or not is_small(proof):
        return None
    bare, samples = proof.fork(), Samples(proof, states, points)
    # These are short and seldom wrong, so they are kept for every later guess to lean on.
    proof.admit_whole([name for name, row in zip(states, samples.cloud, strict=True) if not (row % 1).any()])
    for guesses in ([], [*value_sets(samples), *_equations(samples)], filter(_is_linear, guards(samples))):
        proof.admit(guesses)
        if len(proof.facts) > len(bare.facts) and proof.settle():
            return proof

    def hinted(samples: Samples) -> Iterator[Induction]:
        return _each(samples, (hint for hint in hints() if len(samples.holding(hint)) == len(hint)))

    stages = (
        _curved_guards,
        _levels(templates.energies),
        _levels(templates.box),
        _unrolled(_SHALLOW),
        _polytopes,
        hinted,
        _levels(templates.octagon),
        _levels(templates.by_mode),
        _ellipsoids,
        _levels(templates.polygon),
        _unrolled(_DEEP),
    )
    attempts = (tried for stage in stages if not samples.is_spent for tried in stage(samples))
    complete = next((tried for tried in attempts if tried.settle()), None)
    last = complete.facts[len(proof.facts) :] if complete else []
    # The first guesses may have played no part.
    if complete and len(bare.facts) < len(proof.facts) and len(last) <= _MOST_TIDIED:
        return bare if bare.admit(last, complete.depth, all_or_none=True) and bare.settle() else complete
    return complete


def _each(samples: Samples, guesses: Iterable[Sequence[Expr] | None]) -> Iterator[Induction]:
    """A guess that does not complete the proof is forgotten, so that the invariant stays short."""
    for guess in guesses:
        if guess and (tried := samples.proof.fork()).admit(guess, all_or_none=True):
            yield tried
        if samples.is_spent:
            return


def _curved_guards(samples: Samples) -> Iterator[Induction]:
    curved = [guard for guard in guards(samples) if not _is_linear(guard)]
    return _each(samples, ([guard] for guard in curved[: _MOST_CURVED_GUARDS * samples.proof.effort]))


def _levels(shape: Callable[[Samples], list[templates.Template]]) -> Stage:
    def stage(samples: Samples) -> Iterator[Induction]:
        sides = shape(samples)
        return _each(samples, [Swarm(samples, sides).settle()] if sides else [])

    return stage


def _ellipsoids(samples: Samples) -> Iterator[Induction]:
    return _each(samples, (Swarm(samples, shape).settle() for shape in templates.quadratics(samples)))


def _polytopes(samples: Samples) -> Iterator[Induction]:
    dynamics = samples.dynamics
    goals = [dynamics.loop.now.inline(goal) for goal in _goals(samples)]
    return _each(samples, polytopes(samples, goals) if goals else ())


def _unrolled(depths: Sequence[int]) -> Stage:
    """k-induction: the goals, once they have held for some steps, hold at the next."""

    def stage(samples: Samples) -> Iterator[Induction]:
        proof, goals = samples.proof, _goals(samples)
        nodes = len(distinct(*map(proof.dynamics.update, samples.states)))
        for depth in depths if goals else ():
            if depth * nodes > _MOST_UNROLLED * proof.effort or samples.is_spent:
                return
            doubts = proof.doubts(goals, depth)
            # Where the solver has begun to give up, it will do no better deeper down.
            if None in doubts.values():
                return
            if not doubts and (tried := proof.fork()).admit(goals, depth, all_or_none=True):
                yield tried

    return stage


def _goals(samples: Samples) -> list[Expr]:
    """What is open. For an obligation on the law that holds on the declared ranges, those ranges instead."""
    proof, dynamics, goals = samples.proof, samples.dynamics, list[Expr]()
    for obligation in proof.open:
        loose = proof.uncovered(symbols(obligation.claim)) if obligation.kind == "defined" else ()
        goals += samples.holding(side for name in loose for side in in_range(dynamics.flat, name))
        goals += [obligation.written] * (obligation.kind != "defined")
    return list(dict.fromkeys(goals))


def _equations(samples: Samples) -> list[Expr]:
    """Linear relations between the states that hold at every point."""
    rows = np.vstack([np.ones(samples.cloud.shape[1]), samples.cloud])
    relations = templates.dependences(rows, np.abs(rows).max(axis=1))
    return [call("==", weighted(samples.states, weights, 9), -constant) for constant, *weights in relations]


def _is_linear(condition: Expr) -> bool:
    return not any(
        node.op == "^" or (node.op == "*" and all(arg.op != "const" for arg in node.args))
        for node in distinct(condition)
    )
