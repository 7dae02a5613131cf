"""The stored experiments, found by what they are and not by who asked for them.

A section asks for what it needs. What is not there is noted as a job, and the section is told why.
"""

from __future__ import annotations

import json
import typing
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from autoaxiom.papers.datasets import DataUnavailable
from autoaxiom.papers.suites import problems
from autoaxiom_api.controller.specs import parse_spec
from autoaxiom_api.reproduce.tables import Missing
from autoaxiom_api.views import Experiment, Page, Round, Run, every

Item = TypeVar("Item")
Spec = dict[str, Any]

NOT_STORED = "its experiment is not stored"


class Desk(typing.Protocol):
    """Where experiments are kept and queued: the embedded controller, or a server."""

    def submit(self, spec: Mapping[str, Any]) -> Experiment: ...
    def resume(self, id: str) -> Experiment: ...
    def experiment(self, id: str) -> Experiment: ...
    def experiments(self, **query: Any) -> Page[Experiment]: ...
    def rounds(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Round]: ...
    def runs(self, id: str, *, after: str | None = None, limit: int = 100) -> Page[Run]: ...


class Job(NamedTuple):
    """`seconds` estimates one core's time for all of it. `begun` is a stored experiment to go on with."""

    spec: Spec
    seconds: float
    begun: Experiment | None


class Stored(NamedTuple):
    id: str
    result: dict[str, Any]


class Attempt(NamedTuple):
    """One run of a recovery, and the experiment that holds it."""

    source: str
    recovered: bool
    evaluations: int


class Archive:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._data: dict[str, Any] = {}
        self.refusals: dict[str, str] = {}
        self.refresh()

    def refresh(self) -> None:
        """Read the store again, and forget the jobs."""
        self.jobs: dict[str, Job] = {}
        self._runs: dict[str, list[Run]] = {}
        self._experiments = [
            experiment.model_copy(update={"spec": _normal(experiment.spec)})
            for experiment in every(self._desk.experiments)
        ]
        # Of several with one spec, the newest that succeeded, or else the furthest on.
        ranked = sorted(
            self._experiments, key=lambda e: (e.status == "succeeded", e.progress.done, e.created_at)
        )
        self._by_key = {_key(experiment.spec): experiment for experiment in ranked}

    def get(self, spec: Spec, seconds: float) -> Stored | Missing:
        key = _key(spec := _normal(spec))
        found = self._by_key.get(key)
        if found and found.result is not None:
            return Stored(found.id, found.result)
        self.jobs[key] = Job(spec, seconds, found)
        if found is None:
            return Missing(self.refusals.get(key, NOT_STORED))
        if found.error:
            return Missing(f"the experiment {found.id} failed: {found.error}")
        return Missing(f"the experiment {found.id} is {found.status}")

    def study_runs(self) -> list[int]:
        """The numbers of runs that stored studies have, most first. A study serves only its own number."""
        studies = [each for each in self._experiments if each.kind == "study" and each.result is not None]
        return sorted({study.spec["runs"] for study in studies}, reverse=True)

    def rounds(self, stored: Stored) -> list[Round]:
        return list(every(self._desk.rounds, stored.id))

    def data(self, read: Callable[[str], Item], name: str) -> Item | Missing:
        """Something that needs third-party files. A download that fails is not tried again."""
        if name not in self._data:
            try:
                self._data[name] = read(name)
            except DataUnavailable as error:
                self._data[name] = Missing(str(error))
        found: Item | Missing = self._data[name]
        return found

    def attempts(
        self, suite: str, names: Sequence[str], runs: int, seconds: float, **options: Any
    ) -> dict[str, list[Attempt] | Missing]:
        """Each problem's stored runs with the seeds under `runs`. `seconds` estimates one run.

        A run depends on its problem, seed and options alone, so any recovery with these options may hold it.
        """
        alike = _options(_normal({"kind": "recovery", "suite": suite, **options}))
        wanted = {(name, seed) for name in names for seed in range(runs)}
        found: dict[tuple[str, int], Attempt] = {}
        begun = []
        for experiment in reversed(self._experiments):
            if _options(experiment.spec) == alike:
                for run in self._runs_of(experiment):
                    attempt = Attempt(experiment.id, run.recovered, run.model_dump()["evaluations"])
                    found[run.problem, run.seed] = attempt
                begun += [experiment.spec] * (experiment.status != "succeeded")
        lacking = wanted - set(found)
        # Work that is begun or already asked for comes first, so that no run is made twice.
        asked = [job.spec for job in self.jobs.values() if _options(job.spec) == alike]
        gap = Missing(NOT_STORED)
        for spec in (*asked, *begun):
            planned = self._planned(spec)
            if planned & lacking and (spec in asked or planned <= wanted):
                gap = self._ask(spec, len(planned) * seconds)
                lacking -= planned
        for (first, count), group in _blocks(names, lacking).items():
            whole = group == [problem.name for problem in problems(suite)]
            spec = alike | {"suite": suite if whole else ",".join(group), "seed": first, "runs": count}
            gap = self._ask(spec, len(group) * count * seconds)
        return {name: [found[name, s] for s in range(runs) if (name, s) in found] or gap for name in names}

    def _ask(self, spec: Spec, seconds: float) -> Missing:
        gap = self.get(spec, seconds)
        assert isinstance(gap, Missing)
        return gap

    def _planned(self, spec: Spec) -> set[tuple[str, int]]:
        chosen = self.data(problems, spec["suite"])
        seeds = range(spec["seed"], spec["seed"] + spec["runs"])
        return set() if isinstance(chosen, Missing) else {(p.name, seed) for p in chosen for seed in seeds}

    def _runs_of(self, experiment: Experiment) -> list[Run]:
        if experiment.id not in self._runs:
            self._runs[experiment.id] = list(every(self._desk.runs, experiment.id))
        return self._runs[experiment.id]


def _normal(spec: Spec) -> Spec:
    """With every default written out."""
    return parse_spec(spec).model_dump(mode="json")


def _key(spec: Spec) -> str:
    return json.dumps(spec, sort_keys=True)


def _options(spec: Spec) -> Spec:
    return {name: value for name, value in spec.items() if name not in ("suite", "seed", "runs")}


def _blocks(names: Sequence[str], runs: set[tuple[str, int]]) -> dict[tuple[int, int], list[str]]:
    """The problems that share each stretch of consecutive seeds, by its first seed and its length."""
    seeds: dict[str, list[int]] = {name: [] for name in names}
    for name, seed in sorted(runs):
        seeds[name].append(seed)
    blocks = defaultdict(list)
    for name, own in seeds.items():
        for _, pairs in groupby(enumerate(own), key=lambda pair: pair[1] - pair[0]):
            stretch = [seed for _, seed in pairs]
            blocks[stretch[0], len(stretch)].append(name)
    return blocks
