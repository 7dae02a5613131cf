"""A fit's data and options as a task for the search, with every check that needs no searching."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.printer import show
from autoaxiom.regress.fit.data import Data
from autoaxiom.regress.fit.models.model import Model, read_model
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.text import check_operators, parse, parse_formula, sides
from autoaxiom.regress.problem import Dimension, Requirements, Task

MAX_GROUPS = 200


class Job(NamedTuple):
    """`labels` name the task's groups, in the order of their first rows."""

    data: Data
    options: FitOptions
    task: Task
    model: Model | None
    labels: list[str]


def prepare(data: Data, options: FitOptions) -> Job:
    names = tuple(data.variables)
    model = read_model(options, names)
    if options.model is not None and (left := sides(options.model)[0]) is not None and left.op != "sym":
        data = _transformed(data, left)
    weights = data.weights if data.sigma is None else (data.sigma.min() / data.sigma) ** 2
    labels = [] if data.labels is None else list(dict.fromkeys(data.labels.tolist()))
    if len(labels) > MAX_GROUPS:
        raise InputError(f"'{data.group}' has {len(labels):,} groups, past the limit of {MAX_GROUPS}")
    number_of = {label: number for number, label in enumerate(labels)}
    task = Task(
        data.x, data.y, names, options.operators,
        options.max_size + (model.written.size if model else 0),
        weights=None if weights is None else weights / weights.max(),
        dimensions=_dimensions(data, options),
        start=_start(options, names),
        earlier=tuple(_earlier(options, names)),
        loss=options.loss or ("auto" if model is None else "absolute"),
        sigma=data.sigma,
        groups=None if data.labels is None else np.array([number_of[label] for label in data.labels]),
        requirements=Requirements(_directions(data), options.positive, options.strict_units),
    )  # fmt: skip
    if data.sigma is not None and options.loss == "relative":
        raise InputError("known errors take the place of relative ones; leave out one or the other")
    if options.positive and model is None and np.average(task.y, weights=task.weights) <= 0:
        raise InputError(f"'{data.target}' is not positive on average, so no positive formula can fit it")
    if model:
        _check_rows(task, len(model.formula.names), labels)
    return Job(data, options, task, model, labels)


def _transformed(data: Data, left: Expr) -> Data:
    """The target as the model's left side has it, such as log(y)."""
    from autoaxiom.regress.fit.prediction import compute

    check_operators(left)
    y = compute(left, dict.fromkeys(symbols(left), data.y), len(data.y))
    if np.isnan(y).any():
        raise InputError(f"{show(left)} is undefined on line {data.lines[np.isnan(y).argmax()]}")
    if data.sigma is not None:
        raise InputError(
            f"the known errors are those of {data.target}, not of {show(left)}; add it as a column"
        )
    return replace(data, y=y, target=show(left))


def _check_rows(task: Task, constants: int, labels: list[str]) -> None:
    for label, rows in zip(labels or [""], task.members, strict=True):
        if len(rows) < constants:
            where = f"the group '{label}' has" if labels else "there are"
            raise InputError(f"the model has {constants} constants, and {where} only {len(rows)} rows")


def _start(options: FitOptions, names: tuple[str, ...]) -> Expr | None:
    if options.start is None:
        return None
    start = parse_formula(options.start, names, "the starting formula")
    if start.size > options.max_size:
        raise InputError(f"the starting formula has {start.size} nodes, past the limit of {options.max_size}")
    return start


def _earlier(options: FitOptions, names: tuple[str, ...]) -> list[Expr]:
    """With several targets, some belong to another's inputs."""
    texts = [
        text for text in options.earlier if {*symbols(parse(text, "an earlier formula"))} <= {*names, "pi"}
    ]
    if options.earlier and not texts:
        raise InputError("the earlier fit reads columns that are not inputs of this one")
    return [parse_formula(text, names, "an earlier formula") for text in texts]


def _directions(data: Data) -> dict[str, int]:
    """Where either way will do, the way is that of the target's ranks, with the other inputs held."""
    symbol_of = {column: symbol for symbol, column in data.variables.items()}
    if absent := [column for column in data.monotone if column not in symbol_of]:
        raise InputError(f"'{absent[0]}' is not an input, so the formula cannot be monotone in it")
    if not data.monotone:
        return {}
    ranks = np.array(
        [np.searchsorted(np.sort(column), column) for column in (*data.x.T, data.y)], dtype=float
    )
    ranks -= ranks.mean(axis=1, keepdims=True)
    slopes = dict(zip(symbol_of, np.linalg.lstsq(ranks[:-1].T, ranks[-1])[0], strict=True))
    return {
        symbol_of[column]: -1 if way == "decreasing" or (way == "either" and slopes[column] < 0) else 1
        for column, way in data.monotone.items()
    }


def _dimensions(data: Data, options: FitOptions) -> tuple[Dimension | None, ...] | None:
    if not data.units:
        return None
    from autoaxiom.language.units import dimensions

    if options.method == "rsrm":
        raise InputError("the method rsrm takes no units; leave them out, or use the method full")
    columns = (*data.variables.values(), data.target)
    found = tuple(dimensions(data.units[column]) if column in data.units else None for column in columns)
    if options.strict_units:
        from autoaxiom.regress.search.direct.reduction import by_dimensions

        if None in found:
            raise InputError(
                f"strict units need one for '{columns[found.index(None)]}'; a pure number's is 1"
            )
        if found[-1] and by_dimensions(range(len(data.variables)), found) is None:
            raise InputError(
                f"no product of the inputs has the unit of '{data.target}'; add the constant that is "
                "missing, such as g, as a column with its unit"
            )
    return found
