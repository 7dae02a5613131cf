"""An evolution's laws as a family: who descends from whom, who found what, and why."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from autoaxiom_api.views import Axiom, Round


class Entry(NamedTuple):
    """A row of the paper's Table 17: one law of a model, and the best that repair and tuning made of it."""

    axiom: Axiom
    outcome: str
    best: Axiom | None

    @property
    def round(self) -> int:
        return round_of(self.axiom)


def round_of(axiom: Axiom) -> int:
    return int(axiom.key.partition(".")[0])


class Genealogy:
    def __init__(self, rounds: Iterable[Round]) -> None:
        rounds = list(rounds)
        self.axioms = {axiom.key: axiom for round_ in rounds for axiom in round_.axioms}
        self._leaders = {round_.best for round_ in rounds}
        self._children: dict[str | None, list[Axiom]] = defaultdict(list)
        for axiom in self.axioms.values():
            self._children[axiom.parent].append(axiom)

    def ancestry(self, key: str | None) -> list[Axiom]:
        """From the first ancestor down to the law itself."""
        return list(self._upwards(key))[::-1]

    def scored_parent(self, axiom: Axiom) -> Axiom | None:
        return next((each for each in self._upwards(axiom.parent) if each.objective), None)

    def born(self, axiom: Axiom) -> int:
        """0 for a law that the study began with, or its repair, which are recorded with the first round."""
        origin = self.axioms.get(axiom.parent or "", axiom) if axiom.role == "repair" else axiom
        return 0 if origin.role == "start" else round_of(axiom)

    def finder(self, axiom: Axiom) -> str | None:
        """The proposer of a law's structure. None if it is a starting law's."""
        return next((each.proposer for each in self._upwards(axiom.key) if each.proposer), None)

    def log(self) -> list[Entry]:
        """Every answer of a model, in order."""
        return [self._entry(axiom) for axiom in self.axioms.values() if axiom.call]

    def _upwards(self, key: str | None) -> Iterator[Axiom]:
        while key is not None and key in self.axioms:
            yield self.axioms[key]
            key = self.axioms[key].parent

    def _entry(self, axiom: Axiom) -> Entry:
        forms = [axiom]
        for form in forms:
            forms += [
                child
                for child in self._children[form.key]
                if child.proposer is None and round_of(child) == round_of(axiom)
            ]
        scored = [form for form in forms if form.objective and not form.failure]
        status = axiom.verdict["verdict"] if axiom.verdict else "not checked"
        if not axiom.law:
            return Entry(axiom, "unusable", None)
        words = [status]
        words += ["repaired"] * (bool(axiom.verdict) and status != "proved" and bool(scored))
        words += ["failed in simulation"] * bool(axiom.failure and status in ("proved", "not checked"))
        words += ["took the lead"] * any(form.key in self._leaders for form in scored)
        return Entry(axiom, ", ".join(words), min(scored, key=lambda form: form.loss or 0.0, default=None))
