"""Models of the errors: of one size or in proportion, with or without outliers. Evidence is in nats."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import symbols
from autoaxiom.regress.choice.fitting import Fitting, norms
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.problem import EXACT, Floats, Ints, Mask, Task

_LEAST_RATIO = 1.5  # between the target's largest and smallest size, for the two kinds of error to differ
_RELATIVE_NATS = 0.5  # where the rows cannot tell, errors are taken to be of one size
_REWEIGHINGS = 2  # relative errors are sized by the prediction, which moves a little with each fit

_MOST_OUTLIERS = 0.25  # of the rows
_SPARE_ROWS = 5  # beyond the constants, that must be left to show what the noise is
_SUSPECT = 0.3  # standard deviations past the largest error that noise should give, for a closer look
_ROBUST_FITS, _ROBUST_ITERATIONS = 8, 5
_ROBUST_WIDTH = 2.5  # standard deviations, past which a row's pull on a robust fit fades
_MAD_TO_DEVIATION = 1.4826
# An outlier's size has no scale: of either sign, it is spread evenly over the logarithms of many decades.
_OUTLIER_NATS = math.log(2 * math.log(1e6))
_ANY_OUTLIER_NATS = 1.5  # most tables have none
_EDGE_NATS = 2.0  # at the end of a column's range, an outlier may as well be a wrong formula

_FULL_PRICE_ROWS = 10
_CONSTANT_NATS = 1.5  # even a constant that changes nothing must be written down
_LOOSE_NATS = 2.0  # for each combination of constants that the rows do not narrow
# Beforehand, a constant may be off by its own size, but moves the prediction by about the target's spread.
_LEAST_REACH, _MOST_REACH = 0.7, 3.0

SURE_PATTERN = 3.5  # see `neighbours_agree`
_NEIGHBOUR_ROWS = 1000  # enough to see a pattern, and the distances between them take 8 MB


class Estimate(NamedTuple):
    """A formula fitted under one model of the errors.

    `w` multiplies the errors, and is 0 for an outlier. `loss` sums their squares, as `spread` does for the
    best constant. `nats` is the description of the constants and of the rows: the less, the likelier.
    """

    formula: Formula
    relative: bool
    w: Floats
    prediction: Floats
    loss: float
    spread: float
    nats: float

    @property
    def outliers(self) -> Mask:
        return np.asarray(self.w == 0)

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.w))

    @property
    def freedom(self) -> int:
        return self.rows - self.formula.values.size

    @property
    def is_exact(self) -> bool:
        return self.loss <= rounding_loss(self.rows)


def rounding_loss(rows: int) -> float:
    """What rounding alone may leave, under weights that are `normalised`."""
    return rows * EXACT**2


def price_share(rows: int) -> float:
    """On a few rows, full prices would make a constant the best account of a clear trend."""
    return min(1.0, rows / _FULL_PRICE_ROWS)


def normalised(w: Floats, y: Floats) -> Floats:
    """The weights at the scale that makes the target's RMS 1."""
    w = w / (np.abs(w * y).max() or 1.0)
    scaled: Floats = w / (np.sqrt(np.sum((w * y) ** 2) / np.count_nonzero(w)) or 1.0)
    return scaled


def least_size(y: Floats) -> float:
    """What is added to a value's size to size its relative error, so that no row near zero is certain."""
    size = np.abs(y[y != 0]) if y.any() else np.ones(1)
    if y.min() < 0 < y.max():
        return float(np.median(size))
    return float(size.min()) * (1e-3 if y.all() else 0.5)


def kinds_of_error(task: Task, least_ratio: float = _LEAST_RATIO) -> list[bool]:
    """Whether errors are relative, for each model that is worth trying."""
    if task.sigma is not None or task.loss in ("absolute", "relative"):
        return [task.loss == "relative"]
    size = np.abs(task.y) + least_size(task.y)
    return [False, True] if size.max() > least_ratio * size.min() else [False]


def estimate(formula: Formula, task: Task) -> Estimate | None:
    """The formula under the likeliest model that `task.loss` allows. None if it is undefined on a row."""
    fitting = Fitting(formula, task)
    is_robust = task.loss == "robust" or (task.loss == "auto" and task.sigma is None)
    none = np.zeros(len(task.y), bool)
    plains = [e for kind in kinds_of_error(task) if (e := _reweighed(fitting, formula.values, kind, none))]
    estimates = plains + [
        e for plain in plains if is_robust and (e := _without_outliers(fitting, plain, plain))
    ]
    # An outlier at the edge bends the fit to itself, and may show only from the other kind of error's fit.
    if estimates and (best := min(estimates, key=_length)).outliers.any():
        others = (
            _without_outliers(fitting, plain, best) for plain in plains if plain.relative != best.relative
        )
        estimates += filter(None, others)
    # Rounding is no evidence for relative errors, unless they show that the small rows are not exact.
    exact = [each for each in estimates if each.is_exact]
    if exact and {each.relative for each in exact} == {each.relative for each in estimates}:
        return exact[0]
    return min(estimates, key=_length, default=None)


def _length(fitted: Estimate) -> float:
    return fitted.nats + _RELATIVE_NATS * fitted.relative


def estimate_like(formula: Formula, task: Task, w: Floats, relative: bool) -> Estimate | None:
    """The formula under weights that are already settled."""
    fitting = Fitting(formula, task)
    return _assessed(fitting, fitting.fit(formula.values, w), relative, w)


def weights_for(task: Task, prediction: Floats, relative: bool) -> Floats:
    w = task.root_weights / (np.abs(prediction) + least_size(task.y)) if relative else task.root_weights
    return normalised(w, task.y)


def _reweighed(fitting: Fitting, values: Floats, relative: bool, outliers: Mask) -> Estimate | None:
    task = fitting.task
    # The rows size the first relative errors, and then the prediction does, which no noise biases.
    prediction = task.y
    for _ in range(1 + _REWEIGHINGS * relative):
        w = normalised(weights_for(task, prediction, relative) * ~outliers, task.y)
        values = fitting.fit(values, w)
        prediction = fitting.predict(values)
        if not np.isfinite(prediction).all():
            return None
    return _assessed(fitting, values, relative, w)


def _assessed(fitting: Fitting, values: Floats, relative: bool, w: Floats) -> Estimate | None:
    task, prediction = fitting.task, fitting.predict(values)
    errors, kept = task.y - prediction, w > 0
    loss = float(np.sum((w * errors) ** 2))
    if not math.isfinite(loss):
        return None
    rows = int(kept.sum())
    mean = np.average(task.y, weights=(w / w.max()) ** 2)
    spread = max(float(np.sum((w * (task.y - mean)) ** 2)), rounding_loss(rows))
    freedom = max(rows - values.size, 1)
    variance = max(loss, rounding_loss(rows)) / freedom
    nats = rows / 2 * math.log(math.tau * variance) + freedom / 2 - float(np.log(w[kept]).sum())
    if not kept.all():
        nats += float(_outlier_nats(task, errors, np.flatnonzero(~kept))[-1])
    for own, jacobian in zip(values, fitting.jacobians(values, w), strict=True):
        nats += _constant_nats(own, jacobian, math.sqrt(spread / len(values)), math.sqrt(variance))
    if not math.isfinite(nats):
        return None
    return Estimate(fitting.formula.at(values), relative, w, prediction, loss, spread, nats)


def _constant_nats(values: Floats, jacobian: Floats, spread: float, deviation: float) -> float:
    """Occam's factor: how far the rows narrow the constants, each from its own size down to its error."""
    lengths = norms(jacobian)
    reach = np.clip(np.abs(values) * lengths, _LEAST_REACH * spread, _MOST_REACH * spread)
    scaled = jacobian / np.where(lengths > 0, lengths, 1.0)[:, None] * (reach / deviation)[:, None]
    if not np.isfinite(scaled).all():
        return math.inf
    narrowing = np.linalg.svd(scaled, compute_uv=False)
    loose = len(values) - np.count_nonzero(narrowing > 1)
    return float(np.log(np.hypot(1, narrowing)).sum() + _CONSTANT_NATS * len(values) + _LOOSE_NATS * loose)


def _outlier_nats(task: Task, errors: Floats, rows: Ints) -> Floats:
    """What it takes to name the first 1, 2, ... of `rows`, and to say how far off each is."""
    count = np.arange(1, len(rows) + 1)
    at_edge = np.zeros(len(rows), bool)
    if task.x.shape[1] == 1:
        at_edge = np.isin(task.x[rows, 0], [task.x.min(), task.x.max()])
    each = np.log(np.abs(errors[rows]) * len(errors) / count) + _OUTLIER_NATS + _EDGE_NATS * at_edge
    nats: Floats = _ANY_OUTLIER_NATS + np.cumsum(each)
    return nats


def _without_outliers(fitting: Fitting, plain: Estimate, start: Estimate) -> Estimate | None:
    """A robust fit shows the suspects. As many of them are left out as shorten the description."""
    task, values, prediction = fitting.task, start.formula.values, start.prediction
    most = min(int(_MOST_OUTLIERS * plain.rows), plain.freedom - _SPARE_ROWS)
    if most < 1 or plain.is_exact:
        return None
    for number in range(_ROBUST_FITS):
        w = weights_for(task, prediction, plain.relative)
        scores = np.abs(w * (task.y - prediction))
        scores /= max(_MAD_TO_DEVIATION * float(np.median(scores)), EXACT)
        if number == 1 and scores.max() < math.sqrt(2 * math.log(len(scores))) + _SUSPECT:
            return None
        values = fitting.fit(values, w / (1 + (scores / _ROBUST_WIDTH) ** 2), _ROBUST_ITERATIONS)
        prediction = fitting.predict(values)
        if not np.isfinite(prediction).all():
            return None
    trimmed = None
    for _ in range(2):  # the robust fit is rough, so the count is taken again after least squares
        outliers = _likeliest_outliers(task, prediction, plain, most)
        if not outliers.any() or (trimmed and (outliers == trimmed.outliers).all()):
            break
        if not (trimmed := _reweighed(fitting, values, plain.relative, outliers)):
            return None
        values, prediction = trimmed.formula.values, trimmed.prediction
    if trimmed and task.loss == "auto" and pattern(trimmed, task) > SURE_PATTERN:
        return None  # the formula is wrong, and these are only the rows where it shows most
    return trimmed


def _likeliest_outliers(task: Task, prediction: Floats, plain: Estimate, most: int) -> Mask:
    w, errors = weights_for(task, prediction, plain.relative), task.y - prediction
    squares = (w * errors) ** 2
    order = np.argsort(-squares, kind="stable")
    suspects = order[:most][squares[order[:most]] > rounding_loss(len(w))]
    left = np.cumsum(squares[order][::-1])[::-1][: len(suspects) + 1]
    freedom = plain.freedom - np.arange(len(left))
    nats = freedom / 2 * np.log(math.tau * math.e * np.maximum(left, rounding_loss(len(w))) / freedom)
    nats[1:] += _outlier_nats(task, errors, suspects) + np.cumsum(np.log(w[suspects]))
    outliers = np.zeros(len(w), bool)
    outliers[suspects[: nats.argmin()]] = True
    return outliers


def neighbours_agree(x: Floats, residual: Floats) -> float:
    """How often a row's residual has the sign of its nearest neighbour's, in standard deviations.

    `x` has a row for each column. Noise passes 2 about one time in 16, and 3.5 one time in 400.
    """
    step = -(-len(residual) // _NEIGHBOUR_ROWS)
    ranks = x[:, ::step].argsort(axis=1, kind="stable").argsort(axis=1).astype(np.float64)
    squared = (ranks**2).sum(axis=0)
    distances = squared[:, None] + squared - 2 * ranks.T @ ranks
    np.fill_diagonal(distances, np.inf)
    signs = np.sign(residual[::step])
    return float(np.sum(signs * signs[distances.argmin(axis=1)])) / math.sqrt(len(signs))


def pattern(fitted: Estimate, task: Task) -> float:
    """As `neighbours_agree`, within each group and without the outliers. Rounding has no pattern.

    Neighbours are taken in the columns that the formula reads, and in all: it may have missed one.
    """
    read = [task.names.index(name) for name in symbols(fitted.formula.template) if name in task.names]
    residual = task.y - fitted.prediction
    groups = [rows for members in task.members if len(rows := members[fitted.w[members] > 0]) > 1]
    if fitted.is_exact or not (groups and task.names):
        return 0.0
    views = [task.x, task.x[:, read]] if 0 < len(read) < len(task.names) else [task.x]
    totals = (sum(neighbours_agree(x[rows].T, residual[rows]) for rows in groups) for x in views)
    return max(totals) / math.sqrt(len(groups))
