"""From the choice to the result that the user reads. Every figure is of the formulas as they are printed."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autoaxiom.export import latex, sympy_text
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.printer import show
from autoaxiom.regress.choice.fitting import Fitting
from autoaxiom.regress.choice.formula import Formula, with_plain_signs
from autoaxiom.regress.choice.noise import Estimate, estimate_like, least_size
from autoaxiom.regress.choice.proofs import MARGINS, prove, widened
from autoaxiom.regress.choice.ranking import Choice
from autoaxiom.regress.fit.data import Data
from autoaxiom.regress.fit.job import Job
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.prediction import compute
from autoaxiom.regress.fit.reporting.doubts import doubts
from autoaxiom.regress.fit.reporting.scores import score
from autoaxiom.regress.fit.reporting.uncertainty import Uncertainty, finite, named, uncertainty
from autoaxiom.regress.fit.result import (
    Beyond,
    Claim,
    Constant,
    Constants,
    Entry,
    Fit,
    Group,
    Noise,
    Outlier,
    Parameter,
    Points,
    Score,
)
from autoaxiom.regress.fit.text import PI, with_number_pi, with_symbol_pi
from autoaxiom.regress.problem import Floats, Mask, Meter
from autoaxiom.runtime.tape import evaluate

PLOTTED_ROWS = 300
_NAMED_OUTLIERS = 1000


class _Printed(NamedTuple):
    """`shown` stands for all the groups, whose own formulas are `texts`. `exprs` have pi as a number."""

    shown: Expr
    texts: list[Expr]
    exprs: list[Expr]
    prediction: Floats
    score: Score


def report(job: Job, choice: Choice, start: Formula | None, held: Mask, meter: Meter, started: float) -> Fit:
    data, task, best = job.data, job.task, choice.best
    writer = _Report(job, best, held)
    chosen, errors = writer.chosen, uncertainty(best, task, writer.taken)
    own_start = estimate_like(start, task, best.w, best.relative) if start else None
    front = writer.front(choice.front, own_start)
    constants = [writer.with_fixed(group) for group in errors.groups]
    overall = Constants() if job.labels else constants[0]
    squares = (1.0 if data.weights is None else data.weights) * (task.y - chosen.prediction) ** 2
    shown = np.random.default_rng([job.options.seed, 1]).permutation(len(task.y)) < PLOTTED_ROWS
    fit = Fit(
        **dict(overall),
        formula=show(chosen.shown),
        sympy=writer.sympy(chosen.shown),
        latex=latex(chosen.shown),
        size=chosen.shown.size,
        target=data.target,
        variables=data.variables,
        ranges={name: (column.min(), column.max()) for name, column in task.columns.items()},
        r2=chosen.score.r2,
        rmse=chosen.score.rmse,
        rows=len(task.y),
        dropped_rows=data.dropped_rows,
        dropped_columns=list(data.dropped_columns),
        held_out=writer.held_out(best),
        constants=[Constant(**each.model_dump()) for each in overall.parameters.values() if not each.fixed],
        front=front,
        notes=list(data.notes),
        method=job.options.method,
        seed=job.options.seed,
        evaluations=meter.evaluations,
        repeatable=not (meter.timed_out or meter.watch.stopped),
        seconds=0.0,
        points=writer.points(shown),
        model=show(job.model.written if job.model and not job.model.free_parts else errors.model),
        rss=finite(float(np.sum(squares[~best.outliers]))),
        noise=writer.noise(errors),
        proofs=list(writer.proofs()),
        start=next((entry for entry in front if entry.start), None),
        rivals=[] if job.labels else [show(writer.spelled(rival.expr())) for rival in choice.rivals],
        beyond=[] if job.labels else list(writer.beyond(choice.rivals)),
        group=data.group,
        groups=dict(writer.groups(constants)),
        interrupted=meter.watch.stopped,
        options=job.options.model_dump(
            mode="json", include=set(FitOptions.model_fields) - {"earlier"}, exclude_defaults=True
        ),
    )
    notes = [*fit.notes, *doubts(fit, job, best)]
    points = _with_band(fit, data, shown)
    return fit.model_copy(update={"notes": notes, "points": points, "seconds": time.time() - started})


def _with_band(fit: Fit, data: Data, shown: Mask) -> Points:
    columns: dict[str, ArrayLike] = dict(zip(data.variables.values(), data.x[shown].T, strict=True))
    low, high = fit.band(columns | ({data.group: fit.points.group} if data.group else {}))
    return fit.points.model_copy(update={"low": list(map(finite, low)), "high": list(map(finite, high))})


class _Report:
    def __init__(self, job: Job, best: Estimate, held: Mask) -> None:
        self.job, self.task, self.best, self.held = job, job.task, best, held
        # The names in a user's model are the user's to choose.
        self.taken = {*job.task.names, *([] if job.model else [job.data.target])}
        chosen = self.printed(best.formula)
        assert chosen, "the choice is defined on every row"
        self.chosen = chosen

    def printed(self, formula: Formula) -> _Printed | None:
        task, prediction = self.task, np.empty(len(self.task.y))
        texts = list(map(self.spelled, formula.exprs()))
        exprs = [with_number_pi(text, task.names) for text in texts]
        for expr, rows in zip(exprs, task.members, strict=True):
            prediction[rows] = compute(
                expr, {name: task.columns[name][rows] for name in symbols(expr)}, len(rows)
            )
        overall = score(prediction, task)
        shown = named(formula, self.taken) if self.job.labels else texts[0]
        return _Printed(shown, texts, exprs, prediction, overall) if overall else None

    def spelled(self, expr: Expr) -> Expr:
        task, expr = self.task, with_plain_signs(expr, self.task.operators)
        if PI in task.names or self.job.model or not {"*", "/", "^"} <= set(task.operators):
            return expr
        return with_pi if (with_pi := with_symbol_pi(expr)).size <= task.max_size else expr

    def sympy(self, expr: Expr) -> str:
        text = sympy_text(expr)
        return text if PI in self.task.names else text.replace(f"Symbol({PI!r})", PI)

    def with_fixed(self, constants: Constants) -> Constants:
        fixed = {
            name: Parameter(value=value, stderr=None, low=None, high=None, snapped=False, fixed=True)
            for name, value in self.job.options.fix.items()
        }
        return constants.model_copy(update={"parameters": constants.parameters | fixed})

    def held_out(self, fitted: Estimate) -> Score | None:
        if not self.held.any():
            return None
        fitting = Fitting(fitted.formula, self.task)
        prediction = fitting.predict(fitting.fit(fitted.formula.values, fitted.w * ~self.held))
        return score(prediction[self.held], self.task.rows(self.held))

    def front(self, estimates: list[Estimate], start: Estimate | None) -> list[Entry]:
        """Each is closer than the one before, but the choice and the start are there whatever they score."""
        kept = [self.best]
        if start and start.formula.template != self.best.formula.template:
            kept.append(start)
        templates = [each.formula.template for each in kept]
        entries = []
        for each in (*kept, *(other for other in estimates if other.formula.template not in templates)):
            if printed := self.printed(each.formula):
                is_start = start is not None and each.formula.template == start.formula.template
                entries.append((self._entry(each, printed, is_start), each is self.best or is_start))
        reserved = {entry.size for entry, is_kept in entries if is_kept}
        front: list[Entry] = []
        for entry, is_kept in sorted(entries, key=lambda pair: (pair[0].size, pair[0].rmse)):
            gains = all(entry.size > other.size and entry.rmse < other.rmse for other in front)
            if is_kept or (gains and entry.size not in reserved):
                front.append(entry)
        return front

    def _entry(self, fitted: Estimate, printed: _Printed, is_start: bool) -> Entry:
        unseen = self.held_out(fitted)
        return Entry(
            size=printed.shown.size,
            formula=show(printed.shown),
            sympy=self.sympy(printed.shown),
            r2=printed.score.r2,
            rmse=printed.score.rmse,
            held_out_r2=unseen and unseen.r2,
            start=is_start,
            groups=dict(zip(self.job.labels, map(show, printed.texts), strict=False)),
        )

    def groups(self, constants: list[Constants]) -> Iterator[tuple[str, Group]]:
        for number, label in enumerate(self.job.labels):
            rows, text = self.task.members[number], self.chosen.texts[number]
            own = score(self.chosen.prediction[rows], self.task.rows(rows))
            assert own, "the choice is defined on every row"
            yield (
                label,
                Group(**dict(own), **dict(constants[number]), formula=show(text), sympy=self.sympy(text)),
            )

    def noise(self, errors: Uncertainty) -> Noise:
        from scipy.special import chdtrc

        task, best, prediction = self.task, self.best, self.chosen.prediction
        kept, floor = ~best.outliers, least_size(task.y) if best.relative else 0.0
        sizes = np.abs(prediction) + floor if best.relative else np.ones(len(prediction))
        size = finite(errors.deviation / float(np.median((best.w * sizes)[kept])))
        chi2 = None if task.sigma is None else finite(np.sum(((task.y - prediction) / task.sigma)[kept] ** 2))
        if task.sigma is not None:
            description = "known errors"
        elif best.is_exact:
            description = "none but rounding"
        elif best.relative:
            description = "relative errors" + ("" if size is None else f" of {100 * size:.2g}%")
        else:
            description = "absolute errors" + ("" if size is None else f" of {size:.2g}")
        robust = task.loss == "robust" or not kept.all()
        return Noise(
            kind="known" if task.sigma is not None else "relative" if best.relative else "absolute",
            robust=robust,
            description=description
            + ", weighted" * (self.job.data.weights is not None)
            + ", outlier-proof" * robust,
            size=size,
            floor=floor,
            quantile=finite(errors.quantile),
            freedom=best.freedom,
            outliers=[
                Outlier(line=self.job.data.lines[row], observed=task.y[row], predicted=prediction[row])
                for row in np.flatnonzero(~kept)[:_NAMED_OUTLIERS]
            ],
            inliers=None if kept.all() else score(prediction[kept], task.rows(kept)),
            chi2=chi2,
            chi2_p=float(chdtrc(best.freedom, chi2)) if chi2 is not None and best.freedom > 0 else None,
        )

    def proofs(self) -> Iterator[Claim]:
        proof, read = prove(self.chosen.exprs, self.task), symbols(*self.chosen.exprs)
        ranges = {name: proof.box[name] for name in read}
        for text, verdict, where in proof.claims:
            yield Claim(claim=text, verdict=verdict, ranges=ranges, counterexample=where and dict(where))

    def beyond(self, rivals: list[Formula]) -> Iterator[Beyond]:
        if not rivals:
            return
        exprs, columns = [*self.chosen.exprs, *(rival.expr() for rival in rivals)], self.task.columns
        middle = {name: np.median(column) for name, column in columns.items()}
        for name in symbols(*self.chosen.exprs):
            for at in widened(columns[name], MARGINS[0]):
                if not columns[name].min() <= at <= columns[name].max():
                    values = evaluate(exprs, middle | {name: at})[:, 0]
                    defined = values[np.isfinite(values)].tolist() or [math.nan]
                    yield Beyond(
                        column=self.job.data.variables[name], at=at, value=finite(values[0]),
                        low=finite(min(defined)), high=finite(max(defined)),
                    )  # fmt: skip

    def points(self, shown: Mask) -> Points:
        task, labels, read = self.task, self.job.data.labels, symbols(*self.chosen.exprs)
        return Points(
            observed=task.y[shown].tolist(),
            predicted=self.chosen.prediction[shown].tolist(),
            held_out=self.held[shown].tolist(),
            x=task.columns[read[0]][shown].tolist() if len(read) == 1 else None,
            outlier=self.best.outliers[shown].tolist(),
            group=[] if labels is None else labels[shown].tolist(),
        )
