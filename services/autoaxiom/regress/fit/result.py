"""A finished fit. Its JSON is also the saved form, from which it predicts."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.regress.fit.options import MAX_EARLIER
from autoaxiom.regress.fit.text import PI, parse, parse_formula
from autoaxiom.regress.problem import Floats

FORMAT = 1


class Record(BaseModel):
    """A field added since the first release has a default, so that what was stored before still opens."""

    model_config = ConfigDict(frozen=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = type(self).model_fields.items()
        defaults = {name: field.get_default(call_default_factory=True) for name, field in fields}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})


class Constant(Record):
    """A number of the formula and its 95% interval, which is None if the data do not fix it."""

    value: float
    low: float | None
    high: float | None
    snapped: bool


class Parameter(Constant):
    """A named constant. One that the user `fixed` has no error."""

    stderr: float | None
    fixed: bool = False


class Constants(Record):
    """Two constants' covariance is the dot product of their `error_factors`."""

    parameters: dict[str, Parameter] = {}
    correlations: dict[str, dict[str, float]] = {}
    error_factors: dict[str, list[float]] = {}


class Score(Record):
    """`r2` is None where it has no meaning: the target is constant, and the formula is not that constant."""

    rows: int
    r2: float | None
    rmse: float


class Group(Constants, Score):
    formula: str
    sympy: str


class Entry(Record):
    """A formula on the front of accuracy against size. `groups` has it with each group's constants."""

    size: int
    formula: str
    sympy: str
    r2: float | None
    rmse: float
    held_out_r2: float | None
    start: bool = False
    groups: dict[str, str] = {}


class Outlier(Record):
    """`line` is in the file, or for an estimator the row's index."""

    line: int
    observed: float
    predicted: float


class Noise(Record):
    """The one model of the errors behind the choice, the constants and the intervals.

    A standard error is `size`, or if relative, `size` times (`floor` + the prediction's size). `quantile`
    of them make a 95% interval. `inliers` scores the rows that are not outliers, if any is one.
    """

    kind: Literal["absolute", "relative", "known"]
    robust: bool
    description: str
    size: float | None
    floor: float
    quantile: float | None
    freedom: int
    outliers: list[Outlier]
    inliers: Score | None
    chi2: float | None
    chi2_p: float | None


class Claim(Record):
    """What the prover said of the formula over `ranges`. A refuted claim fails at `counterexample`."""

    claim: str
    verdict: str
    ranges: dict[str, tuple[float, float]]
    counterexample: dict[str, float] | None


class Beyond(Record):
    """With one column past its data and the others at their medians: the formula, and its rivals' range."""

    column: str
    at: float
    value: float | None
    low: float | None
    high: float | None


class Points(Record):
    """A sample of the rows, for a plot. `x` is there if the formula reads exactly one column.

    `low` and `high` are the 95% prediction band at each.
    """

    observed: list[float]
    predicted: list[float]
    held_out: list[bool]
    x: list[float] | None
    outlier: list[bool] = []
    low: list[float | None] = []
    high: list[float | None] = []
    group: list[str] = []

    def kinds(self) -> dict[str, list[bool]]:
        """The rows of each kind that a plot tells apart."""
        outlier = self.outlier or [False] * len(self.observed)
        own = self.group or ["held out" if held else "searched" for held in self.held_out]
        kinds = ["outliers" if out else kind for out, kind in zip(outlier, own, strict=True)]
        names = sorted(set(kinds), key=lambda name: (name == "outliers", name != "searched", name))
        return {name: [kind == name for kind in kinds] for name in names}


class Prediction(NamedTuple):
    """`values` is NaN where an input is missing or the formula is undefined."""

    values: Floats
    outside: NDArray[np.bool_]
    warnings: list[str]


class Band(NamedTuple):
    low: Floats
    high: Floats


class Fit(Constants):
    """`formula` is what predictions and exports are made from, and `model` is it with named constants.

    `r2` and `rmse` are over all the rows fitted. `held_out` scores the formula with constants that had not
    seen the held-out rows. With a `group` column, `formula` is the model, and `groups` has the constants.
    `others` are the fits of any further targets.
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
    model: str | None = None
    rss: float | None = None
    noise: Noise | None = None
    proofs: list[Claim] = []
    start: Entry | None = None
    rivals: list[str] = []
    beyond: list[Beyond] = []
    group: str | None = None
    groups: dict[str, Group] = {}
    others: list[Fit] = []
    interrupted: bool = False
    options: dict[str, Any] = {}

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

    @property
    def meets_requirements(self) -> bool:
        """Whether all that the user asked to be proved is. The first claim, to be defined, is only ours."""
        is_proved = all(claim.verdict == "proved" for claim in self.proofs[1:])
        return is_proved and all(other.meets_requirements for other in self.others)

    def continuation(self) -> dict[str, Any]:
        """The options with which a fit goes on from this one."""
        if self.options.get("model") is not None:
            raise InputError("a model of your own is fitted whole, so there is no search to go on with")
        entries = [entry for fit in (self, *self.others) for entry in fit.front]
        earlier = [next(iter(entry.groups.values()), entry.formula) for entry in entries]
        # The same seed would take the same steps again.
        seed = (self.seed + self.evaluations) % 2**32
        return {"target": self.target, **self.options, "earlier": earlier[-MAX_EARLIER:], "seed": seed}

    def expression(self, size: int | None = None, group: str | None = None) -> Expr:
        """The chosen formula, or the front's formula of that size. Of a group, with its constants."""
        chosen = [entry for entry in self.front if entry.formula == self.formula]
        by_size = {entry.size: entry for entry in (*self.front, *chosen)}
        if size is not None and size not in by_size:
            raise InputError(
                f"the front has no formula of size {size}; it has {', '.join(map(str, by_size))}"
            )
        if self.groups:
            label = next(iter(self.groups)) if group is None else group
            return self.parse(self.groups[label].formula if size is None else by_size[size].groups[label])
        return self.parse(self.formula if size is None else by_size[size].formula)

    def parse(self, text: str, constants: Iterable[str] = ()) -> Expr:
        """A formula over this fit's inputs."""
        return parse_formula(text, [*(name for name in self.variables if name in self.ranges), *constants])

    def rivals_in(self, symbol: str) -> list[Expr]:
        """Those that read no other input, and so can be drawn along it."""
        return [rival for rival in map(self.parse, self.rivals) if set(symbols(rival)) <= {symbol}]

    def symbolic(self) -> Expr:
        """The formula as one expression. Constants that differ between groups are symbols in it."""
        return self.parse(self.formula, next(iter(self.groups.values())).parameters if self.groups else ())

    def columns(self, size: int | None = None) -> list[str]:
        """The columns of numbers that a prediction needs."""
        read = symbols(self.expression(size))
        return [column for symbol, column in self.variables.items() if symbol in read]

    def predict(self, columns: Mapping[str, ArrayLike], size: int | None = None) -> Prediction:
        """The formula on new rows, which are given by column name, as in a data frame."""
        from autoaxiom.regress.fit.prediction import predict

        return predict(self, columns, size)

    def band(self, columns: Mapping[str, ArrayLike], *, of_mean: bool = False) -> Band:
        """Where 95% of new measurements should lie; or, `of_mean`, where the true curve does."""
        from autoaxiom.regress.fit.prediction import band

        return band(self, columns, of_mean)

    def export(self, to: str, size: int | None = None) -> str:
        """With groups, the constants are further arguments."""
        from autoaxiom.export import export_formula

        if size is None and to in ("latex", "sympy"):
            return (self.latex if to == "latex" else self.sympy) + "\n"
        expr = self.symbolic() if size is None else self.expression(size)
        read = symbols(expr)
        arguments = {symbol: column for symbol, column in self.variables.items() if symbol in read}
        return export_formula(expr, arguments | {name: name for name in read if name not in arguments}, to)

    def to_sympy(self) -> Any:
        import sympy

        from autoaxiom.export import to_sympy

        expr = to_sympy(parse(self.formula, "the formula"))
        return expr if PI in self.variables else expr.subs(sympy.Symbol(PI), sympy.pi)

    def _repr_html_(self) -> str:
        from autoaxiom.regress.fit.reporting.summary import as_html

        return as_html(self)
