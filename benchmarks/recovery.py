"""Recovery rates in one process, on CPU time.

    python benchmarks/recovery.py paper --runs 100 --log paper.jsonl
    python benchmarks/recovery.py paper --runs 1 --time-limit 10 --method pyoperon

Each run is appended to the log as it ends, and the same command resumes from it.
`--wide` draws 1,000 points up to 10, as in the RSRM authors' data files.
pyoperon comes from `uv pip install --group benchmark`.
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

import numpy as np

from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.recovery import (
    RecoveryOptions,
    RunRecord,
    RunSpec,
    draw,
    judge_run,
    plan,
    run,
    summarize,
)
from autoaxiom.regress.problem import Found

OPERON_NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow"}
SINGLE_PRECISION = 1e-11  # of the variance: Operon computes in 32 bits, so this is an exact fit


def run_pyoperon(spec: RunSpec) -> RunRecord:
    """The same rows, operators, size limit and judge. It answers with its shortest exact fit, or closest."""
    from pyoperon.sklearn import SymbolicRegressor

    task = draw(spec)
    operators = [OPERON_NAMES.get(op, op) for op in task.operators]
    model = SymbolicRegressor(
        allowed_symbols=",".join([*operators, "constant", "variable"]),
        objectives=["r2", "length"], max_length=task.max_size, optimizer_iterations=5, n_threads=1,
        generations=10**6, max_evaluations=10**9, max_time=2, warm_start=True,
    )  # fmt: skip
    started, evaluations, exact, slices = time.process_time(), 0, False, 0
    # Operon's own limit is on the wall clock, so it runs in slices until it has had its CPU time.
    while not exact and (left := spec.options.time_limit - (time.process_time() - started)) > 0:
        model.set_params(random_state=1000 * spec.seed + slices, max_time=2 if left > 1 else 1)
        model.fit(task.x, task.y)
        evaluations, slices = evaluations + model.stats_["evaluation_count"], slices + 1
        floor = SINGLE_PRECISION * np.var(task.y)
        best = min(model.pareto_front_, key=lambda s: (max(s["mean_squared_error"], floor), s["length"]))
        exact = best["mean_squared_error"] <= floor
    seconds = time.process_time() - started
    formula = parse_expr(model.get_model_string(best["tree"], 20, list(task.names)))
    return judge_run(spec, task, Found(formula, [formula], evaluations, not exact), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("--method", choices=["full", "rsrm", "pyoperon"], default="full")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--evaluations", type=int)
    parser.add_argument("--time-limit", type=float, help="CPU seconds for each run")
    parser.add_argument("--ablation", choices="ABCD")
    parser.add_argument("--units", action="store_true")
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--log", type=Path, help="a file of runs to add to and resume from")
    given = vars(parser.parse_args())
    log, operon = given.pop("log"), given["method"] == "pyoperon"
    if operon and not given["time_limit"]:
        parser.error("pyoperon needs --time-limit")
    setting = {key: value for key, value in given.items() if key not in ("suite", "runs", "seed")}
    options = RecoveryOptions(**given | ({"method": "full"} if operon else {}))

    lines = log.read_text(encoding="utf-8").splitlines() if log and log.exists() else []
    earlier = [RunRecord(**entry["run"]) for entry in map(json.loads, lines) if entry["setting"] == setting]
    done = {(record.problem, record.seed): record for record in earlier}
    records = []
    for spec in plan(options):
        record = done.get((spec.problem, spec.seed))
        if record is None:
            record = run_pyoperon(spec) if operon else run(spec)
            if log:
                with log.open("a", encoding="utf-8") as file:
                    print(json.dumps({"setting": setting, "run": record.model_dump()}), file=file)
        records.append(record)

    summary = summarize(options, records)
    print(f"{given['method']:24}{'recovered':>12}{'median s':>10}{'total s':>10}  formula")
    for row in [*summary["problems"], *summary["suites"], summary | {"name": "all"}]:
        count, formula = f"{row['recovered']}/{row['runs']}", row.get("formula", "")
        print(f"{row['name']:24}{count:>12}{row['median_seconds']:10.3f}{row['seconds']:10.1f}  {formula}")


if __name__ == "__main__":
    main()
