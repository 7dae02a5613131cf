"""Recovery runs: draw a problem's rows, search them, and ask the judge."""

from __future__ import annotations

import statistics
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from autoaxiom.errors import InputError
from autoaxiom.language.printer import show
from autoaxiom.papers.judge import is_recovered
from autoaxiom.papers.suites import Problem, problems
from autoaxiom.regress.problem import Budget, Found, Task

MAX_RUNS = 100_000
# The RSRM paper fits no constants in these suites: numbers are built from variables.
_WITHOUT_CONSTANTS = ("nguyen", "livermore", "r", "aifeynman")


class RecoveryOptions(BaseModel):
    """The options of `autoaxiom recover`, and of an experiment of kind `recovery`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    suite: str = Field(max_length=4000, description="A suite or a problem, or several joined by commas.")
    runs: int = Field(100, ge=1, le=10_000, description="Runs of each problem, each on its own rows.")
    method: Literal["full", "rsrm"] = Field("full", description="Our search, or the paper's.")
    noise: float = Field(0.0, ge=0, le=1, description="Gaussian noise, as a share of the target's RMS.")
    seed: int = Field(0, ge=0, lt=2**31, description="The first run's seed. The others count up from it.")
    evaluations: int | None = Field(None, ge=1, le=10**12, description="The budget of each run.")
    time_limit: float | None = Field(
        None, gt=0, le=86_400, description="Also stop a run after this many CPU seconds. Not repeatable."
    )
    ablation: Literal["A", "B", "C", "D"] | None = Field(
        None, description="rsrm without: A double Q-learning, B tree search, C forms, D parity."
    )
    wide: bool = Field(False, description="Nguyen on 1,000 points up to 10, like the RSRM authors' files.")
    units: bool = Field(False, description="Tell the search the columns' units (Feynman only).")

    @model_validator(mode="after")
    def _fit_the_method(self) -> Self:
        if self.ablation and self.method != "rsrm":
            raise ValueError("ablations are of the method rsrm")
        if self.units and self.method != "full":
            raise ValueError("only the method full uses units")
        return self


@dataclass(frozen=True)
class RunSpec:
    """One run, with all that a worker needs."""

    definition: Problem
    seed: int
    options: RecoveryOptions

    @property
    def problem(self) -> str:
        return self.definition.name


class RunRecord(BaseModel):
    """`seconds` is the search's CPU time. A run that `timed_out` may not repeat."""

    problem: str
    seed: int
    recovered: bool
    formula: str
    size: int
    seconds: float
    evaluations: int
    timed_out: bool


def plan(options: RecoveryOptions) -> list[RunSpec]:
    return list(planned(options))


def planned(options: RecoveryOptions) -> Iterator[RunSpec]:
    """Seed by seed, so that an unfinished job has covered the problems evenly."""
    chosen = problems(options.suite)
    if len(chosen) * options.runs > MAX_RUNS:
        raise InputError(f"{len(chosen)} problems of {options.runs} runs are over the limit of {MAX_RUNS:,}")
    if options.units and not any(problem.dimensions for problem in chosen):
        raise InputError("only the Feynman problems have units")
    if options.wide:
        if not all(problem.suite.startswith("nguyen") for problem in chosen):
            raise InputError("wide sampling is for the suites nguyen and nguyen-c")
        chosen = [problem.widened() for problem in chosen]
    seeds = range(options.seed, options.seed + options.runs)
    return (RunSpec(problem, seed, options) for seed in seeds for problem in chosen)


def draw(spec: RunSpec) -> Task:
    """The run's rows, which depend on the problem, the seed and the noise, and not on the method."""
    problem = spec.definition
    random = np.random.default_rng([spec.seed, zlib.crc32(problem.name.encode())])
    x, y = problem.sample(random)
    y = y + spec.options.noise * np.sqrt(np.mean(y**2)) * random.standard_normal(len(y))
    dimensions = problem.dimensions if spec.options.units else None
    return Task(x, y, problem.names, problem.operators, dimensions=dimensions)


def run(spec: RunSpec) -> RunRecord:
    task, options = draw(spec), spec.options
    budget = Budget(options.evaluations, options.time_limit, clock="cpu")
    if options.method == "full":
        from autoaxiom.regress import search as guided

        guided.load_kernels()
        started = time.thread_time()
        found = guided.search(task, budget, spec.seed)
    else:
        from autoaxiom.regress import rsrm

        rsrm.load_kernels()
        started = time.thread_time()
        fitted = spec.definition.suite not in _WITHOUT_CONSTANTS
        found = rsrm.search(task, budget, spec.seed, ablation=options.ablation, fitted_constants=fitted)
    return judge_run(spec, task, found, time.thread_time() - started)


def judge_run(spec: RunSpec, task: Task, found: Found, seconds: float) -> RunRecord:
    """Only the one formula that the search chose is judged, never its front."""
    return RunRecord(
        problem=spec.problem,
        seed=spec.seed,
        recovered=is_recovered(found.best, spec.definition.target, task.columns, spec.options.noise),
        formula=show(found.best),
        size=found.best.size,
        seconds=seconds,
        evaluations=found.evaluations,
        timed_out=found.timed_out,
    )


def summarize(options: RecoveryOptions, records: Iterable[RunRecord]) -> dict[str, Any]:
    """Totals, and a row for each suite and each problem that has a run."""
    by_name: dict[str, list[RunRecord]] = {}
    for record in sorted(records, key=lambda record: record.seed):
        by_name.setdefault(record.problem, []).append(record)
    chosen = [problem for problem in problems(options.suite) if problem.name in by_name]
    suites: dict[str, list[RunRecord]] = {}
    for problem in chosen:
        suites.setdefault(problem.suite, []).extend(by_name[problem.name])
    return {
        "method": options.method,
        **_totals([record for runs in suites.values() for record in runs]),
        "suites": [{"name": name, **_totals(runs)} for name, runs in suites.items()],
        "problems": [
            {
                "name": problem.name,
                "suite": problem.suite,
                **_totals(by_name[problem.name]),
                "target": problem.formula,
                "formula": min(by_name[problem.name], key=lambda r: (not r.recovered, r.size)).formula,
                "published": dict(problem.published),
                "printed_as": problem.printed_as or None,
            }
            for problem in chosen
        ],
    }


def _totals(records: Sequence[RunRecord]) -> dict[str, Any]:
    recovered = sum(record.recovered for record in records)
    return {
        "runs": len(records),
        "recovered": recovered,
        "rate": recovered / len(records) if records else None,
        "median_seconds": statistics.median(r.seconds for r in records) if records else None,
        "median_evaluations": statistics.median(r.evaluations for r in records) if records else None,
        "seconds": sum(record.seconds for record in records),
        "timed_out": sum(record.timed_out for record in records),
    }
