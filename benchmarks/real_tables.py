"""Test R² on two measured tables, beside pyoperon with the same rows, size limit and CPU time.

    AUTOAXIOM_DATA=FOLDER python benchmarks/real_tables.py [--method pyoperon] [--seed 0]

FOLDER/tables holds concrete.csv (Yeh 1998) and airfoil.csv (Brooks, Pope and Marcolini 1989), from UCI.
A quarter of the rows are kept for the test. pyoperon comes from `uv pip install --group benchmark`.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np

from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.regress.fit.options import FIT_OPERATORS
from autoaxiom.regress.problem import Budget, Task
from autoaxiom.regress.search import load_kernels, search
from autoaxiom.regress.tables import read_table
from autoaxiom.runtime.tape import evaluate

OPERON_SYMBOLS = "add,sub,mul,div,pow,sqrt,exp,log,sin,cos,fmin,fmax,constant,variable"


def ours(task, seconds, seed):
    return search(task, Budget(seconds=seconds, clock="cpu"), seed).best


def pyoperon(task, seconds, seed):
    """Its closest formula within the size limit, with nodes counted as ours are."""
    from pyoperon.sklearn import SymbolicRegressor

    # It counts a column with its coefficient as one node, where we count three.
    model = SymbolicRegressor(
        allowed_symbols=OPERON_SYMBOLS, objectives=["r2", "length"], max_length=task.max_size * 2 // 3,
        optimizer_iterations=5, n_threads=1, generations=10**6, max_evaluations=10**9, max_time=2,
        warm_start=True,
    )  # fmt: skip
    started, slices = time.process_time(), 0
    # Its own limit is on the wall clock, so it runs in slices until it has had its CPU time.
    while time.process_time() - started < seconds:
        model.set_params(random_state=1000 * seed + slices).fit(task.x, task.y)
        slices += 1
    front = sorted(model.pareto_front_, key=lambda each: each["mean_squared_error"])
    exprs = (parse_expr(model.get_model_string(each["tree"], 20, list(task.names))) for each in front)
    return next(expr for expr in exprs if expr.size <= task.max_size)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--method", choices=["ours", "pyoperon"], default="ours")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--max-size", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    load_kernels()
    for name in ("concrete", "airfoil"):
        table = read_table(Path(os.environ["AUTOAXIOM_DATA"], "tables", f"{name}.csv").read_bytes(), name)
        *inputs, y = table.columns.values()
        whole = Task(np.column_stack(inputs), y, table.names[:-1], FIT_OPERATORS, given.max_size)
        is_test = np.random.default_rng(given.seed).permutation(len(y)) < len(y) // 4
        started = time.process_time()
        formula = (ours if given.method == "ours" else pyoperon)(
            whole.rows(~is_test), given.seconds, given.seed
        )
        seconds, errors = time.process_time() - started, evaluate([formula], whole.columns)[0] - y
        training, test = (1 - np.mean(errors[rows] ** 2) / y[rows].var() for rows in (~is_test, is_test))
        print(
            f"{name}: training R² {training:.3f}, test R² {test:.3f}, {formula.size} nodes, {seconds:.0f} s"
        )
        print(f"  {show(formula)}", flush=True)


if __name__ == "__main__":
    main()
