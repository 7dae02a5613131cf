"""Symbolic regression as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from autoaxiom.errors import InputError
from autoaxiom.regress.fit.data import Data, name_symbols
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.result import ExportTarget
from autoaxiom.regress.fit.run import fit_data
from autoaxiom.regress.problem import DEFAULT_OPERATORS, Floats


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds a short formula for y.

    Parameters are those of `autoaxiom fit`, with `random_state` for its seed. Columns take the names of a
    data frame, or x0, x1, ...; `units` maps those names to units, and `target_unit` is that of y.
    No rows are held out unless `holdout` says so, since cross-validation does that job.

    Attributes
    ----------
    formula_ : str
        The formula, exactly as `predict` computes it.
    sympy_ : str
        The same, as text that `sympy.sympify` reads.
    result_ : Fit
        The front, the intervals on the constants, and all else that `fit --json` prints.
    """

    def __init__(
        self,
        *,
        operators: str | Sequence[str] = DEFAULT_OPERATORS,
        max_size: int = 50,
        start: str | None = None,
        units: Mapping[str, str] | None = None,
        target_unit: str | None = None,
        method: str = "full",
        holdout: float = 0.0,
        evaluations: int | None = None,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.operators = operators
        self.max_size = max_size
        self.start = start
        self.units = units
        self.target_unit = target_unit
        self.method = method
        self.holdout = holdout
        self.evaluations = evaluations
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the formula. A weight multiplies its row's squared error."""
        options = self._options()
        x, observed = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        columns = self._columns()
        if unknown := [name for name in options.units if name not in columns]:
            raise InputError(f"units names '{unknown[0]}', but the columns are {', '.join(columns)}")
        target = "target" if "y" in columns else "y"
        units = options.units | ({} if self.target_unit is None else {target: self.target_unit})
        rows = _merge(x, np.asarray(observed, dtype=np.float64), sample_weight)
        self.result_ = fit_data(Data(*rows, name_symbols(columns), target, units), options)
        self.formula_, self.sympy_ = self.result_.formula, self.result_.sympy
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The formula on each row, or NaN where it is undefined. Warns of rows outside the data fitted."""
        check_is_fitted(self, "result_")
        x = validate_data(self, X, dtype=np.float64, reset=False)
        prediction = self.result_.predict(dict(zip(self._columns(), x.T, strict=True)))
        if prediction.warnings:
            warnings.warn("; ".join(prediction.warnings), stacklevel=2)
        return prediction.values

    def export(self, to: ExportTarget) -> str:
        """The formula as Python, C, LaTeX or SymPy source."""
        check_is_fitted(self, "result_")
        return self.result_.export(to)

    def _columns(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))

    def _options(self) -> FitOptions:
        given: dict[str, Any] = self.get_params()
        seed = given.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        del given["target_unit"]
        try:
            return FitOptions(**given | {"units": self.units or {}, "seed": seed})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from None


def _merge(x: Floats, y: Floats, sample_weight: ArrayLike | None) -> tuple[Floats, Floats, Floats | None]:
    """Each different row once, sorted, with its total weight: a weight of 2 then equals a repeated row."""
    weights = np.ones(len(y))
    if sample_weight is not None:
        given = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != y.shape:
        raise InputError(f"sample_weight has the shape {weights.shape}, and needs {y.shape}")
    if (weights < 0).any() or not weights.any():
        raise InputError("sample weights cannot be negative, and at least one weight must be non-zero")
    rows, place = np.unique(np.column_stack([x, y])[weights > 0], axis=0, return_inverse=True)
    totals = np.bincount(place.ravel(), weights[weights > 0]).astype(np.float64)
    return rows[:, :-1].copy(), rows[:, -1].copy(), totals if np.ptp(totals) else None
