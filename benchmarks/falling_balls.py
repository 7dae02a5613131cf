"""How much of the error on the falling balls is the search's, and how much the choice among its formulas.

python benchmarks/falling_balls.py
"""

import numpy as np

from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.datasets import BALLS, falling_ball
from autoaxiom.papers.published import published
from autoaxiom.papers.studies.falling_balls import height_error
from autoaxiom.regress import search as guided
from autoaxiom.regress.problem import Budget, Task

COLUMNS = ("ours, training", "paper, training", "ours, test", "front's best, test", "paper, test")


def errors(ball):
    training, test = falling_ball(ball)
    found = guided.search(Task(training[:, :1], training[:, 1], ("t",)), Budget(200_000), 0)
    paper = parse_expr(published("S11")[ball]["RSRM"])
    with_hindsight = min(found.front, key=lambda formula: height_error(formula, test))
    return [
        *(height_error(formula, training) for formula in (found.best, paper)),
        *(height_error(formula, test) for formula in (found.best, with_hindsight, paper)),
    ]


if __name__ == "__main__":
    rows = {ball: errors(ball) for ball in BALLS}
    table = list(rows.values())
    rows |= {"mean": np.mean(table, axis=0), "median": np.median(table, axis=0)}
    print(f"{'mean squared error':20}", *(f"{column:>19}" for column in COLUMNS))
    for name, row in rows.items():
        print(f"{name:20}", *(f"{error:19.3g}" for error in row))
