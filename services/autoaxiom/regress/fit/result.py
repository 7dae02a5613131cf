"""A finished fit. Its JSON is also the saved form, from which it predicts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.language.operators import OPERATORS
from autoaxiom.regress.problem import Floats

FORMAT = 1
ExportTarget = Literal["python", "c", "latex", "sympy"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Constant(Record):
    """A number of the formula and its 95% interval, which is None if the data do not fix it."""

    value: float
    low: float | None
    high: float | None
    snapped: bool


class Score(Record):
    """`r2` is None where it has no meaning: the target is constant, and the formula is not that constant."""

    rows: int
    r2: float | None
    rmse: float


class Entry(Record):
    """A formula on the front of accuracy against size."""

    size: int
    formula: str
    sympy: str
    r2: float | None
    rmse: float
    held_out_r2: float | None


class Points(Record):
    """A sample of the rows, for a plot. `x` is there if the formula reads exactly one column."""

    observed: list[float]
    predicted: list[float]
    held_out: list[bool]
    x: list[float] | None


class Prediction(NamedTuple):
    """`values` is NaN where an input is missing or the formula is undefined."""

    values: Floats
    outside: NDArray[np.bool_]
    warnings: list[str]


class Fit(Record):
    """`formula` is the model: predictions and exports are made from that text.

    `r2` and `rmse` are over all the rows fitted. `held_out` scores the formula as it was before its
    constants had seen the held-out rows.
    """

    format: int = FORMAT
    formula: str
    sympy: str
    latex: str
    size: int
    target: str
    variables: dict[str, str]
    ranges: dict[str, tuple[float, float]]
    r2: float | None
    rmse: float
    rows: int
    dropped_rows: int
    dropped_columns: list[str]
    held_out: Score | None
    constants: list[Constant]
    front: list[Entry]
    notes: list[str]
    method: str
    seed: int
    evaluations: int
    repeatable: bool
    seconds: float
    points: Points

    @classmethod
    def load(cls, data: bytes, file: str = "the file") -> Fit:
        """Read what `fit --save` or `fit --json` wrote, or an experiment that holds it as its result."""
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            raise InputError(f"{file} is not JSON; a saved fit comes from `autoaxiom fit --save`") from None
        if isinstance(document, dict):
            document = document.get("result", document)
        if not isinstance(document, dict) or "format" not in document:
            raise InputError(f"{file} is not a saved fit; one comes from `autoaxiom fit --save`")
        if document["format"] != FORMAT:
            raise InputError(f"{file} has format {document['format']!r}, and this version reads {FORMAT}")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"{file} is damaged at {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            ) from None

    def expression(self, size: int | None = None) -> Expr:
        """The chosen formula, or the front's formula of that size."""
        by_size = {entry.size: entry.formula for entry in self.front}
        if size is not None and size not in by_size:
            raise InputError(
                f"the front has no formula of size {size}; it has {', '.join(map(str, by_size))}"
            )
        known = [symbol for symbol in self.variables if symbol in self.ranges]
        return parse_formula(self.formula if size is None else by_size[size], known)

    def columns(self, size: int | None = None) -> list[str]:
        """The columns that a prediction needs."""
        read = symbols(self.expression(size))
        return [column for symbol, column in self.variables.items() if symbol in read]

    def predict(self, columns: Mapping[str, ArrayLike], size: int | None = None) -> Prediction:
        """The formula on new rows, which are given by column name, as in a data frame."""
        from autoaxiom.regress.fit.scores import compute

        expr = self.expression(size)
        if absent := [column for column in self.columns(size) if column not in columns]:
            raise InputError(f"the formula needs the column '{absent[0]}'")
        inputs = {
            symbol: np.atleast_1d(np.asarray(columns[self.variables[symbol]], dtype=np.float64))
            for symbol in symbols(expr)
        }
        lengths = {len(values) for values in inputs.values()} or {
            max((np.size(columns[c]) for c in columns), default=1)
        }
        if len(lengths) > 1:
            raise InputError("the columns differ in length")
        (rows,) = lengths
        values = compute(expr, inputs, rows)
        outside, gaps, warnings = np.zeros(rows, bool), np.zeros(rows, bool), []
        for symbol, column in inputs.items():
            low, high = self.ranges[symbol]
            beyond = (column < low) | (column > high)
            outside |= beyond
            gaps |= np.isnan(column)
            if beyond.any():
                warnings.append(
                    f"{beyond.sum():,} of {rows:,} rows lie outside the data fitted: "
                    f"'{self.variables[symbol]}' ran from {low:g} to {high:g} there"
                )
        if gaps.any():
            warnings.append(f"{gaps.sum():,} of {rows:,} rows have a gap, and so no prediction")
        if undefined := int((np.isnan(values) & ~gaps).sum()):
            warnings.append(f"the formula is undefined on {undefined:,} of {rows:,} rows")
        return Prediction(values, outside, warnings)

    def export(self, to: ExportTarget, size: int | None = None) -> str:
        from autoaxiom.export import export_formula

        expr = self.expression(size)
        read = symbols(expr)
        return export_formula(expr, {s: column for s, column in self.variables.items() if s in read}, to)


def parse_formula(text: str, names: list[str], source: str = "the formula") -> Expr:
    """A formula over `names` that gives a number."""
    from autoaxiom.language.parser import parse_expr

    expr = parse_expr(text, source)
    for node in distinct(expr):
        if node.op == "sym" and node.name not in names:
            raise InputError(f"the formula reads '{node.name}', but the inputs are {', '.join(names)}")
        if node.op in ("sym", "const"):
            continue
        operator = OPERATORS.get(node.op)
        if operator is None or operator.gives != "real" or "bool" in operator.takes:
            raise InputError(f"a fitted formula cannot use '{node.op}'")
        if len(node.args) != len(operator.takes):
            raise InputError(f"'{node.op}' takes {len(operator.takes)} argument(s), not {len(node.args)}")
    return expr
