"""Making a tuned law shorter and its constants rounder, for as long as its score holds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.conventions import Conventions, conventions_of
from autoaxiom.evolve.examiner import Examiner, Trial
from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.tuning.template import is_anti_windup, parts, rounded, template_of
from autoaxiom.evolve.tuning.tidying import short, tidied
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, const, node_at, replace_at, replaced, sym, symbols
from autoaxiom.language.operators import is_scalar
from autoaxiom.runtime.machine import Floats

# The share of the score that a simpler law may give up: always, and when noise hides the loss.
_FREE, _WITHIN_NOISE = 4e-4, 1e-3
# The digits that all constants are first given together, and those that each is then given by itself.
_JOINT_DIGITS, _DIGITS = (2, 3, 4), (1, 2, 3, 4)
_FAILURES_IN_A_ROW = 4
# A refit probes each constant by this share, and ignores directions this much weaker than the strongest.
_PROBE, _WEAKEST_DIRECTION, _REFITTED_DIGITS = 1e-6, 1e-3, 5
_UNDEFINED = 1e6  # the change that is counted where a cut leaves a value undefined


@dataclass(frozen=True)
class Standard:
    """What a simpler law must score: about `reference`, on the same seeds."""

    reference: Trial
    seeds: Sequence[int]
    first: int  # this many of them weed out the clear failures
    scale: float

    def may_be_met(self, trial: Trial) -> bool:
        """Judged on the first seeds."""
        gap = trial.losses - self.reference.losses[: self.first]
        noise = gap.std() / math.sqrt(len(gap))
        return trial.scored and bool(gap.mean() <= (_FREE + _WITHIN_NOISE) * self.scale + noise)

    def is_met(self, trial: Trial) -> bool:
        ours, theirs = trial.rank._replace(loss=0), self.reference.rank._replace(loss=0)
        if ours != theirs or not trial.scored:
            return ours < theirs
        gap = trial.losses - self.reference.losses
        noise = gap.std() / math.sqrt(len(gap))
        return bool(gap.mean() <= _FREE * self.scale + min(noise, _WITHIN_NOISE * self.scale))

    def admits(self, examiner: Examiner, law: Law) -> bool:
        early = examiner.run(law, self.seeds[: self.first])
        return self.may_be_met(early) and self.is_met(examiner.run(law, self.seeds))


def cuts(core: Law, sample: Sample) -> list[Law]:
    """The core with one part or one state taken out and its constants refitted, the mildest first."""
    conventions = conventions_of(sample.domain)
    found = [*_without_a_state(core, sample)]
    for name, rule in core.rules.items():
        found += [replace(core, rules={**core.rules, name: cut}) for cut in _cuts(rule, sample, conventions)]
    for name, update in core.nexts.items():
        inner, path = (update.args[0], (0,)) if is_anti_windup(update) else (update, ())
        updates = [replace_at(update, path, cut) for cut in _cuts(inner, sample, conventions)]
        found += [replace(core, nexts={**core.nexts, name: cut}) for cut in updates]
    target = sample.outputs(core, limited=False)[0]
    # What lies far outside a control's range is cut off anyway, and need not be matched.
    weights = np.nan_to_num(1 / (1 + np.abs(target - sample.outputs(core)[0])))
    refitted = [_imitating(cut, sample, target, weights) for cut in dict.fromkeys(found)]
    return [cut for _, cut in sorted(refitted, key=lambda pair: (pair[0], pair[1].size))]


def _imitating(cut: Law, sample: Sample, target: Floats, weights: Floats) -> tuple[float, Law]:
    """The cut after one Gauss-Newton step towards the outputs of the whole, and about how far it then is."""
    template = template_of(Candidate(cut), conventions_of(sample.domain))
    steps = _PROBE * np.diag(np.where(template.values == 0, 1.0, np.abs(template.values)))
    settings = np.vstack([template.values, template.values + steps])
    given, *probed = sample.outputs(template.candidate.core, template.columns(settings), limited=False)
    miss = np.nan_to_num((target - given) * weights, nan=_UNDEFINED).clip(-_UNDEFINED, _UNDEFINED)
    if not probed:
        return float(np.square(miss).mean()), cut
    slopes = np.nan_to_num((np.array(probed) - given) * weights).clip(-_UNDEFINED, _UNDEFINED).T
    move = np.linalg.lstsq(slopes, miss, rcond=_WEAKEST_DIRECTION)[0]
    values = [rounded(value, _REFITTED_DIGITS) for value in template.values + move @ steps]
    return float(np.square(miss - slopes @ move).mean()), template.fill(values).core


def prune(
    examiner: Examiner, candidate: Candidate, sample: Sample, standard: Standard, *, tries: int
) -> Candidate:
    """Try the mildest cuts, until `tries` are spent or a few in a row fail."""
    while tries > 0:
        for cut in cuts(candidate.core, sample)[: min(tries, _FAILURES_IN_A_ROW)]:
            tries -= 1
            shorter = tidied(examiner.domain, candidate.around(cut))
            saves = shorter is not None and shorter.law.size < candidate.law.size
            if shorter and saves and standard.admits(examiner, shorter.law):
                candidate = shorter
                break
        else:
            break
        # Tidying may have given an error from a set point a name that the sample does not know.
        if not candidate.core.rules.keys() <= sample.law.rules.keys():
            sample = Sample(sample.domain, candidate.law, sample.states)
    return candidate


def round_constants(examiner: Examiner, candidate: Candidate, standard: Standard) -> Candidate:
    """Make each constant 0 or 1, or else give it the fewest digits with which the score holds."""
    template = template_of(candidate, examiner.conventions)
    law, values = template.candidate.law, template.values.tolist()

    def meets(option: list[float]) -> bool:
        return standard.is_met(examiner.sweep(law, template.columns(np.array([option])), standard.seeds)[0])

    def first_that_holds(options: list[list[float]]) -> list[float] | None:
        if not options:
            return None
        early = examiner.sweep(law, template.columns(np.array(options)), standard.seeds[: standard.first])
        for option, trial in zip(options, early, strict=True):
            if standard.may_be_met(trial) and meets(option):
                return option
        return None

    # All at once first: it is cheap, and leaves less to try for each.
    values = first_that_holds([[rounded(value, n) for value in values] for n in _JOINT_DIGITS]) or values
    for index, value in enumerate(values):
        rounder = dict.fromkeys([0.0, math.copysign(1, value), *(rounded(value, n) for n in _DIGITS)])
        plainer = takewhile(value.__ne__, rounder)
        values = first_that_holds([[*values[:index], x, *values[index + 1 :]] for x in plainer]) or values
    plain = template.fill(values)
    shorter = tidied(examiner.domain, plain)
    if shorter is None or shorter.law.size >= plain.law.size:
        return plain
    # Constants that were merged may have grown long again.
    return round_constants(examiner, shorter, standard)


def _cuts(expr: Expr, sample: Sample, conventions: Conventions) -> Iterator[Expr]:
    """`expr` with one node replaced by one of its arguments, or by its usual value."""
    for path, node in parts(expr, conventions):
        if node.op == "const":
            continue
        # A refit would put a number in the place of a set point that was cut away.
        is_aimed = any(map(conventions.reads_only_set_points, node.args))
        # Without its floor a divisor has a pole, whose repair is longer than the floor was.
        is_floor = node.op == "max" and path[-1:] == (1,) and node_at(expr, path[:-1]).op == "/"
        inner = parts(node, conventions) if is_scalar(node) and not (is_aimed or is_floor) else ()
        options = [arg for place, arg in inner if len(place) == 1]
        if node.op == "clamp" and options:
            x, low, high = node.args
            options += [Expr("max", (x, low)), Expr("min", (x, high))]
        for option in (*options, const(sample.mean(node))):
            cut = short(replace_at(expr, path, option), conventions)
            if cut.size < expr.size:
                yield cut


def _without_a_state(core: Law, sample: Sample) -> Iterator[Law]:
    """With a state replaced by its usual value, or by a signal that it follows."""
    for name, update in core.nexts.items():
        followed = [
            sym(read) for read in symbols(update) if read != name and read not in sample.domain.controls
        ]
        followed = [signal for signal in followed if sample.length(signal) == core.states[name].length]
        for stand_in in (*followed, *([] if core.states[name].length else [const(sample.mean(sym(name)))])):
            cut = core.map(partial(replaced, old=sym(name), new=stand_in))
            yield cut.needed_by(sample.domain.controls)
