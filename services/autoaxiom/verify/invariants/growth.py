"""Whether a law's own states could overflow."""

from __future__ import annotations

import math

import numpy as np

from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import base_name
from autoaxiom.verify.exact.quadratics import Expansion, alternatives
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.probe import finite
from autoaxiom.verify.scope import Scope

# An integrator's gain is 1, give or take the error of finding it.
_STEADY = 1 + 1e-12


def may_explode(proof: Induction) -> list[str]:
    """The law's states that may grow exponentially, even while all that feeds them is bounded.

    A filter, an integrator or a timer cannot, so it is far from overflow for as long as `t` goes.
    """
    dynamics = proof.dynamics
    own = proof.uncovered(name for name in dynamics.changing if base_name(name) in dynamics.law.states)
    if not own:
        return []
    updates = [dynamics.update(name) for name in own]
    inputs = {**dynamics.loop.inputs, **proof.ranges()}
    scope = Scope({name: (x if name in own else finite(x))[:2] for name, x in inputs.items()}, REALS)
    expand, gains, switches = Expansion(1), np.zeros((len(own), len(own))), False
    wild = []
    for row, update in enumerate(updates):
        sides = alternatives(update)
        switches |= len(sides) > 1
        for side in sides:
            for atom, gain in ((term[0], float(c)) for term, c in expand(side).items() if term):
                if atom.name in own:
                    column = own.index(atom.name)
                    gains[row, column] = max(gains[row, column], gain, key=abs)
                elif dynamics.states_in(atom) and not all(map(math.isfinite, scope.enclose(atom)[:2])):
                    wild += [own[row]] * any(name in own for name in dynamics.states_in(atom))
    # Switching can add up what each case alone would cancel.
    radius = np.abs(np.linalg.eigvals(np.abs(gains) if switches else gains)).max()
    return [name for row, name in enumerate(own) if name in wild or (radius > _STEADY and gains[row].any())]
