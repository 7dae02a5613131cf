"""Symbolic regression as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr
from autoaxiom.language.printer import show
from autoaxiom.regress.fit.data import Data, name_symbols
from autoaxiom.regress.fit.options import FIT_OPERATORS, Direction, FitOptions
from autoaxiom.regress.fit.result import Band, Fit
from autoaxiom.regress.fit.run import fit_data, processes_for, stopped_by_signal
from autoaxiom.regress.problem import Floats, Loss, Watch
from autoaxiom.regress.tables import labels_of

_GROUP = "(group)"  # the name of the groups' column in a result
_REPORTS = 20  # lines of progress in a whole budget


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds a short formula for y, or fits the constants of a `model`.

    Parameters are those of `autoaxiom fit`, with `random_state` for its seed. Columns take the names of a
    data frame, or x0, x1, ...; `units` maps those names to units, and `target_unit` is that of y.
    No rows are held out unless `holdout` says so, since cross-validation does that job. With `warm_start`,
    `fit` goes on from the last fit. With `verbose`, it prints its progress. `n_jobs` is the number
    of processes, as elsewhere in scikit-learn: None is one, and -1 all cores. It does not change the result.

    Attributes
    ----------
    formula_ : str
        The formula, exactly as `predict` computes it. Of several targets, the first's.
    sympy_ : str
        The same, as text that `sympy.sympify` reads.
    expression_ : sympy.Expr
        The same, as an expression.
    result_ : Fit
        The front, the constants' errors, and all else that `fit --json` prints.
    """

    def __init__(
        self,
        *,
        operators: str | Sequence[str] = FIT_OPERATORS,
        max_size: int = 50,
        start: str | None = None,
        model: str | None = None,
        guess: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        fix: Mapping[str, float] | None = None,
        loss: Loss | None = None,
        monotone: Mapping[str, Direction] | None = None,
        positive: bool = False,
        units: Mapping[str, str] | None = None,
        target_unit: str | None = None,
        strict_units: bool = False,
        method: str = "full",
        holdout: float = 0.0,
        evaluations: int | None = None,
        time_limit: float | None = None,
        warm_start: bool = False,
        verbose: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.operators = operators
        self.max_size = max_size
        self.start = start
        self.model = model
        self.guess = guess
        self.bounds = bounds
        self.fix = fix
        self.loss = loss
        self.monotone = monotone
        self.positive = positive
        self.units = units
        self.target_unit = target_unit
        self.strict_units = strict_units
        self.method = method
        self.holdout = holdout
        self.evaluations = evaluations
        self.time_limit = time_limit
        self.warm_start = warm_start
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sigma: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search for the formula, or for one for each column of y.

        A weight multiplies its row's squared error, and `sigma` is its known standard error. Each label in
        `groups` gets constants of its own. Ctrl-C keeps the best so far before it is raised.
        """
        options = self._options()
        x, observed = validate_data(self, X, y, dtype=np.float64, y_numeric=True, multi_output=True)
        observed, columns = np.asarray(observed, dtype=np.float64), self._columns()
        for option, names in (("units", options.units), ("monotone", options.monotone)):
            if unknown := [name for name in names if name not in columns]:
                raise InputError(f"{option} names '{unknown[0]}', but the columns are {', '.join(columns)}")
        stem = "target" if any(name.rstrip("0123456789") == "y" for name in columns) else "y"
        targets = (
            {stem: observed} if observed.ndim == 1 else {f"{stem}{i}": y for i, y in enumerate(observed.T)}
        )
        units = options.units | ({} if self.target_unit is None else dict.fromkeys(targets, self.target_unit))
        variables, datas = name_symbols(columns), []
        for target, values in targets.items():
            data = Data(x, values, np.arange(len(x)), variables, target, units, options.monotone)
            datas.append(_with_rows(data, sample_weight, sigma, groups, is_model=self.model is not None))
        watch = Watch(_printer() if self.verbose else None)
        with processes_for(options, self._workers()) as runner, stopped_by_signal(watch):
            self.result_ = fit_data(datas, options, watch, runner)
        self.formula_, self.sympy_, self._y_is_flat = (
            self.result_.formula,
            self.result_.sympy,
            observed.ndim == 1,
        )
        if watch.stopped:
            raise KeyboardInterrupt
        return self

    def predict(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """The formula on each row, or NaN where it is undefined. Warns of rows outside the data fitted."""
        columns = self._inputs(X, groups)
        predictions = [fit.predict(columns) for fit in self._fits()]
        if texts := dict.fromkeys(text for each in predictions for text in each.warnings):
            warnings.warn("; ".join(texts), stacklevel=2)
        return self._like_y([each.values for each in predictions])

    def predict_band(self, X: ArrayLike, *, groups: ArrayLike | None = None, of_mean: bool = False) -> Band:
        """The ends between which 95% of new measurements should lie; or, `of_mean`, the true curve."""
        columns = self._inputs(X, groups)
        lows, highs = zip(*(fit.band(columns, of_mean=of_mean) for fit in self._fits()), strict=True)
        return Band(self._like_y(lows), self._like_y(highs))

    def export(self, to: str) -> str:
        """The formula as Python, C, LaTeX or SymPy source."""
        check_is_fitted(self, "result_")
        return self.result_.export(to)

    @property
    def expression_(self) -> Any:
        check_is_fitted(self, "result_")
        return self.result_.to_sympy()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return dict(super()._repr_mimebundle_(**options))
        lines = "\n".join(f"{fit.target} = {fit.formula}" for fit in self._fits())
        return {"text/plain": lines, "text/html": self.result_._repr_html_()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """What was pickled before a parameter existed gets its default."""
        super().__setstate__(SymbolicRegressor().get_params() | {"_y_is_flat": True} | state)

    def _fits(self) -> list[Fit]:
        return [self.result_, *self.result_.others]

    def _like_y(self, columns: Sequence[Floats]) -> Floats:
        return columns[0] if self._y_is_flat else np.column_stack(columns)

    def _columns(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))

    def _inputs(self, X: ArrayLike, groups: ArrayLike | None) -> dict[str, ArrayLike]:
        check_is_fitted(self, "result_")
        x = validate_data(self, X, dtype=np.float64, reset=False)
        if (groups is None) != (self.result_.group is None):
            raise InputError("give `groups` to predict if, and only if, they were given to fit")
        columns: dict[str, ArrayLike] = dict(zip(self._columns(), x.T, strict=True))
        return columns if groups is None else columns | {_GROUP: groups}

    def _workers(self) -> int:
        if self.n_jobs == 0 or not isinstance(self.n_jobs, int | np.integer | None):
            raise InputError(f"n_jobs must be None or a whole number other than 0, not {self.n_jobs!r}")
        return int(effective_n_jobs(self.n_jobs))

    def _options(self) -> FitOptions:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        seed = given.pop("random_state", None)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        given = {name: value for name, value in given.items() if name in FitOptions.model_fields} | {
            "seed": seed
        }
        if self.warm_start and self.model is None and hasattr(self, "result_"):
            given |= {name: self.result_.continuation()[name] for name in ("earlier", "seed")}
        try:
            return FitOptions(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f"{name}: " for name in fault["loc"][:1])
            raise InputError(where + fault["msg"].removeprefix("Value error, ")) from None


def _printer() -> Callable[[float, Expr], None]:
    shown = 0.0

    def report(share: float, leader: Expr) -> None:
        nonlocal shown
        if share - shown >= 1 / _REPORTS:
            shown = share
            print(f"{share:4.0%}  {show(leader)}", flush=True)

    return report


def _for_each_row(name: str, given: ArrayLike, rows: int) -> Floats:
    values = np.full(rows, given) if np.isscalar(given) else given
    checked: Floats = check_array(values, dtype=np.float64, ensure_2d=False, input_name=name)
    if checked.shape != (rows,):
        raise InputError(f"{name} has the shape {checked.shape}, and needs {(rows,)}")
    return checked


def _with_rows(
    data: Data,
    sample_weight: ArrayLike | None,
    sigma: ArrayLike | None,
    groups: ArrayLike | None,
    is_model: bool,
) -> Data:
    """The data with what is known of each row, and without the rows of no weight."""
    rows = len(data.y)
    weights = np.ones(rows) if sample_weight is None else _for_each_row("sample_weight", sample_weight, rows)
    if (weights < 0).any() or not weights.any():
        raise InputError("sample weights cannot be negative, and at least one weight must be non-zero")
    kept = np.flatnonzero(weights)
    if sigma is not None:
        errors = _for_each_row("sigma", sigma, rows)
        if sample_weight is not None or (errors <= 0).any():
            raise InputError("sigma must be above 0, and takes the place of sample weights")
        data = replace(data, sigma=errors)
    if groups is not None:
        labels = np.array(labels_of(np.ravel(np.asarray(groups, dtype=object))))
        if len(labels) != rows or (labels == "").any():
            raise InputError(f"groups needs a label for each of the {rows} rows")
        data = replace(data, group=_GROUP, labels=labels[kept])
    if sigma is None and groups is None and not is_model:
        # Each different row once, sorted, with its total weight: a weight of 2 then equals a repeated row.
        table = np.column_stack([data.x, data.y])[kept]
        _, first, place = np.unique(table, axis=0, return_index=True, return_inverse=True)
        kept, weights = kept[first], np.bincount(place.ravel(), weights[kept]).astype(np.float64)
    else:
        weights = weights[kept]
    return replace(
        data, x=data.x[kept], y=data.y[kept], lines=kept, weights=weights if np.ptp(weights) else None
    )
