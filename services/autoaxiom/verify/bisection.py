"""Branch and bound: halve the box of inputs until intervals settle each part."""

from __future__ import annotations

import math

import numpy as np

from autoaxiom.language.ir import symbols
from autoaxiom.verify.arithmetic import DOUBLES, Arithmetic, Interval
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.poles import find_pole
from autoaxiom.verify.probe import Probe, Witness, finite
from autoaxiom.verify.scope import Box, Enclosure, Scope

_BATCH = 64
_MOST_SPLITS = 80


def needs_truth(obligation: Obligation, numbers: Arithmetic) -> bool:
    """A claim must be true over the reals. In doubles it need only be defined."""
    return numbers is not DOUBLES and obligation.kind != "defined"


def doubt(obligation: Obligation, scope: Scope | None) -> Enclosure | None:
    """The claim's enclosure, unless it settles the obligation. No scope: the hypothesis cannot hold."""
    if scope is None:
        return None
    claim = scope.enclose(obligation.claim)
    return claim if claim.suspect or (claim.low < 1 and needs_truth(obligation, scope.numbers)) else None


def _halves(span: Interval, integer: bool) -> tuple[Interval, Interval] | None:
    low, high = span
    near, far = sorted((abs(low), abs(high)))
    if low < 0 < high:
        middle = 0.0
    elif far > 1e3 * max(near, 1):
        middle = math.copysign(min(math.sqrt(max(near, 1) * far), 1e3 * max(near, 1)), low + high)
    else:
        middle = low / 2 + high / 2
    if integer and low < high and math.floor(middle) + 1.0 > middle:
        return (low, float(math.floor(middle))), (math.floor(middle) + 1.0, high)
    return ((low, middle), (middle, high)) if low < middle < high else None


class Bisection:
    """Depth first, so that it closes in on a narrow spike. It can be resumed with more work."""

    def __init__(self, probe: Probe, scope: Scope) -> None:
        self._probe, self._scope = probe, scope
        self._read = symbols(probe.obligation.claim)
        box = {name: scope.box[name] for name in probe.inputs}
        self._open: list[tuple[Box, dict[str, int]]] = [(box, dict.fromkeys(box, 0))]
        self._stuck = 0

    def run(self, work: int) -> Witness | bool:
        """True for a proof, a counter-example, or False after about `work` nodes of evaluation."""
        boxes = work // len(self._probe.nodes)
        while self._open and boxes > 0 and self._stuck < 3:
            doubtful = [box for _ in range(min(boxes, _BATCH)) if (box := self._step()) is not None]
            boxes -= _BATCH
            if doubtful and (found := self._try(doubtful)):
                return found
        return not self._open and not self._stuck

    def _step(self) -> Box | None:
        if not self._open:
            return None
        (box, splits), obligation = self._open.pop(), self._probe.obligation
        scope = Scope(box, self._scope.numbers, self._scope.total)
        claim = doubt(obligation, scope if obligation.given is None else scope.assuming(obligation.given))
        if claim is None:
            return None
        # What a possible fault reads matters most; the other inputs may decide whether it is reached.
        urgent = symbols(claim.suspect) if claim.suspect else self._read
        for name in sorted(box, key=lambda name: splits[name] if name in urgent else 4 * splits[name] + 6):
            halves = _halves(box[name], self._probe.inputs[name].integer)
            if halves and splits[name] < _MOST_SPLITS:
                counts = {**splits, name: splits[name] + 1}
                self._open += [({**box, name: half}, counts) for half in reversed(halves)]
                break
            if name in urgent and all(self._spent(box, splits, other) for other in urgent):
                self._stuck += 1
                break
        else:
            self._stuck += 1
        return box

    def _spent(self, box: Box, splits: dict[str, int], name: str) -> bool:
        return splits[name] >= _MOST_SPLITS or not _halves(box[name], self._probe.inputs[name].integer)

    def _try(self, boxes: list[Box]) -> Witness | None:
        probe = self._probe
        spans = [[finite(Input(*box[name]))[:2] for box in boxes] for name in probe.inputs]
        low, high = np.array(spans).reshape(-1, len(boxes), 2).transpose(2, 0, 1)
        whole = np.array([values.integer for values in probe.inputs.values()], dtype=bool)[:, None]
        middle = low / 2 + high / 2
        points = np.hstack([np.where(whole, np.round(middle), middle), low, high])
        return probe.failure(points) or find_pole(probe, self._scope, points[:, ::-1])
