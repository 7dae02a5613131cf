"""Tables S4 to S7, S10 and S15, and Figures S2 and S3: how often known formulas are recovered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from autoaxiom.papers.published import Printed, published
from autoaxiom.papers.suites import problems
from autoaxiom_api.reproduce import plots
from autoaxiom_api.reproduce.archive import NOT_STORED, Archive, Attempt
from autoaxiom_api.reproduce.figures import Rule, printed, printed_rate, rate
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.tables import Measured, Missing, Table, counted

SUITES = {"S4": ("nguyen", "nguyen-c"), "S5": ("livermore",), "S6": ("r",), "S7": ("aifeynman",)}
OURS = "full"
METHODS = (OURS, "rsrm")
PAPER_RUNS = 100
QUICK_EVALUATIONS = 100_000
SRBENCH_SECONDS, SRBENCH_RUNS, NOISES = 30, 10, (0.001, 0.01, 0.1)
METHODS_NOTE = "`rsrm` is our implementation of the paper's method, and `full` our own search."

_HIGHER = Rule("higher")
_ABLATIONS = {"A": "A: no double Q", "B": "B: no tree search", "C": "C: no forms", "D": "D: no parity"}

Attempts = dict[str, list[Attempt] | Missing]


def benchmark(number: str, archive: Archive, protocol: Protocol) -> list[Table]:
    paper = published(number)
    table = Table(key=f"Table {number}", title=" and ".join(SUITES[number]), counts="", notes=[METHODS_NOTE])
    columns: dict[str, Attempts] = {method: {} for method in METHODS}
    for suite in SUITES[number]:
        found = {method: _attempts(archive, protocol, suite, method=method) for method in METHODS}
        for row, names in _rows(suite, list(found["full"])).items():
            for method in METHODS:
                _put(table, row, method, {name: found[method][name] for name in names}, paper, "RSRM")
                columns[method] |= found[method]
            for rival in list(paper[names[0]])[1:]:
                table.quote(row, rival, printed_rate([paper[name][rival] for name in names], PAPER_RUNS))
        table.notes += [
            f"The paper prints {p.name} as {p.printed_as}. We ran the standard {p.formula}."
            for p in problems(suite)
            if p.printed_as
        ]
    table.counts = _counts(protocol, columns)
    return [table]


def ablations(archive: Archive, protocol: Protocol) -> list[Table]:
    paper = {name: {"whole": published("S5")[name]["RSRM"], **row} for name, row in published("S15").items()}
    labels = {"whole": "rsrm", **_ABLATIONS}
    columns = {
        label: _attempts(
            archive, protocol, "livermore", every=3, method="rsrm", ablation=None if key == "whole" else key
        )
        for key, label in labels.items()
    }
    table = Table(key="Table S15", title="rsrm without one of its parts", counts=_counts(protocol, columns))
    table.notes.append("The appendix does not say what its models A to D leave out. These are our reading.")
    for row, names in _rows("livermore", list(columns["rsrm"])).items():
        for key, label in labels.items():
            _put(table, row, label, {name: columns[label][name] for name in names}, paper, key)
    return [table]


def trade_off(archive: Archive, protocol: Protocol) -> list[Table]:
    columns = {method: _attempts(archive, protocol, "nguyen", method=method) for method in METHODS}
    table = Table(key="Table S10", title="evaluations against recovery", counts=_counts(protocol, columns))
    table.notes = [
        METHODS_NOTE,
        "The runs of Table S4, as if cut off at the budget that gives the paper's mean evaluations. "
        "`full` also solves for terms by linear algebra, so its evaluations are not the same work.",
    ]
    curves: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for subject, row in published("S10").items():
        points = curves[subject] = {name: [] for name in (*METHODS, "RSRM (quoted)")}
        for epochs, percent in row.items():
            spent = int(published("S10-evaluations")[subject][epochs])
            points["RSRM (quoted)"].append((spent, float(percent)))
            for method, attempts in columns.items():
                chosen = attempts if subject == "nguyen" else {subject: attempts[subject]}
                theirs = printed_rate([percent] * len(chosen), PAPER_RUNS)
                label = f"{subject}, {epochs} epochs: {spent:,}"
                ours = _rate(cut_off(chosen, spent))
                table.put(label, method, ours, theirs, _HIGHER, _part(chosen), own=method == OURS)
                if isinstance(ours, Measured) and not _part(chosen):
                    # Runs that all ended sooner did not spend the whole budget.
                    whole = fmean(run.evaluations for runs in _made(chosen) for run in runs)
                    points[method].append((min(spent, whole), ours.figure.value))
    is_drawn = any(points[method] for points in curves.values() for method in METHODS)
    draw = partial(plots.trade_off, curves) if is_drawn else Missing(NOT_STORED)
    table.plot("Figure S2", "recovery against evaluations", draw)
    return [table]


def cut_off(attempts: Attempts, mean_evaluations: float) -> Attempts:
    """The runs as they would have ended under the one budget that makes them spend this much on average."""
    spent = sorted(run.evaluations for runs in attempts.values() if isinstance(runs, list) for run in runs)
    left, budget = mean_evaluations * len(spent), float("inf")
    for index, evaluations in enumerate(spent):
        if evaluations > (share := left / (len(spent) - index)):
            budget = share
            break
        left -= evaluations
    return {
        name: [run._replace(recovered=run.recovered and run.evaluations <= budget) for run in runs]
        if isinstance(runs, list)
        else runs
        for name, runs in attempts.items()
    }


def srbench(archive: Archive, protocol: Protocol) -> list[Table]:
    notes = [
        METHODS_NOTE,
        "The 100 Feynman formulas on 1,000 rows, and the 14 Strogatz ones on 400. SRBench has 16 more "
        "of Feynman's, and grants hours to a run. The row `all` of the paper is read off its figure.",
    ]
    clean = Table(key="Figure S3", title="SRBench", counts="", notes=notes)
    noisy = Table(key="Figure S3, noisy", title="SRBench with noise", counts="", notes=notes[:1])
    noisy.notes.append("Noise is a share of the target's RMS. The appendix gives no numbers for it.")
    paper = published("S3")
    for table, levels in ((clean, [0.0]), (noisy, NOISES)):
        columns = {}
        for method, noise in ((method, noise) for method in METHODS for noise in levels):
            column = f"{method}, noise {noise}" if noise else method
            options = {"method": method, "noise": noise, "time_limit": protocol.pick(SRBENCH_SECONDS, None)}
            found = {
                suite: _attempts(archive, protocol, suite, every, SRBENCH_RUNS, **options)
                for suite, every in (("feynman", 20), ("strogatz", 7))
            }
            columns[column] = found["all"] = found["feynman"] | found["strogatz"]
            # One suite alone must not pass for both.
            found["all"] = next((suite for suite in found.values() if not _made(suite)), found["all"])
            for row, attempts in found.items():
                theirs = printed(paper[row]["RSRM"]) if "RSRM" in paper[row] and not noise else None
                unlike = "only a sample of the problems was run" if protocol.quick else _part(attempts)
                table.put(row, column, _rate(attempts), theirs, _HIGHER, unlike, own=method == OURS)
        table.counts = _counts(protocol, columns, f"{SRBENCH_SECONDS} CPU seconds")
    for rival, percent in list(paper["all"].items())[1:]:
        clean.quote("all", rival, printed(percent))
    draw = partial(plots.srbench, [clean, noisy]) if clean.measured + noisy.measured else Missing(NOT_STORED)
    clean.plot("Figure S3", "recovery on SRBench", draw)
    return [clean, noisy]


def _attempts(
    archive: Archive, protocol: Protocol, suite: str, every: int = 1, runs: int = PAPER_RUNS, **options: Any
) -> Attempts:
    """The quick protocol takes one problem in `every`."""
    known = archive.data(problems, suite)
    if isinstance(known, Missing):
        return {suite: known}
    names = [problem.name for problem in known][:: protocol.pick(1, every)]
    slow = options["method"] == "rsrm" or options.get("noise")
    seconds = protocol.pick(20 if slow else 3, 1.5)
    budget = protocol.pick(None, QUICK_EVALUATIONS)
    return archive.attempts(suite, names, protocol.repeats(runs), seconds, evaluations=budget, **options)


def _rows(suite: str, names: list[str]) -> dict[str, list[str]]:
    return {name: [name] for name in names} | {f"{suite}, mean": names}


def _put(table: Table, row: str, column: str, attempts: Attempts, paper: Printed, method: str) -> None:
    """Ours and the paper's, over the same problems: those that have runs."""
    names = [name for name, runs in attempts.items() if isinstance(runs, list)] or list(attempts)
    theirs = printed_rate([paper[name][method] for name in names], PAPER_RUNS)
    table.put(row, column, _rate(attempts), theirs, _HIGHER, own=column == OURS)


def _rate(attempts: Attempts) -> Measured | Missing:
    made = _made(attempts)
    if not made:
        return next(gap for gap in attempts.values() if isinstance(gap, Missing))
    figure = rate([(sum(run.recovered for run in runs), len(runs)) for runs in made])
    return Measured(figure, [run.source for runs in made for run in runs], sum(map(len, made)))


def _made(attempts: Attempts) -> Sequence[list[Attempt]]:
    return [runs for runs in attempts.values() if isinstance(runs, list)]


def _part(attempts: Attempts) -> str:
    return "some of its problems have no runs" if len(_made(attempts)) < len(attempts) else ""


def _counts(protocol: Protocol, columns: Mapping[str, Attempts], limit: str = "its default budget") -> str:
    sizes: dict[str, list[str]] = {}
    for column, attempts in columns.items():
        made = _made(attempts)
        size = f"{counted(map(len, made), 'run')} of {counted([len(made)], 'problem')}" if made else "no runs"
        sizes.setdefault(size, []).append(f"`{column}`")
    stated = "; ".join(
        size if len(sizes) == 1 else f"{size} for {', '.join(who)}" for size, who in sizes.items()
    )
    budget = protocol.pick(limit, f"{QUICK_EVALUATIONS:,} evaluations")
    return f"Percent recovered: {stated}. A run has {budget}."
