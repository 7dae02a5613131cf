"""Running totals, so that metrics and the cost report take no longer as rounds pile up."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Executable, case, select

from autoaxiom_api import views
from autoaxiom_api.store.database import upsert
from autoaxiom_api.store.tables import tallies

TIMED = ("llm_seconds", "smt_seconds", "simulation_seconds")
_COSTS = (*TIMED, "peak_rss_mb", "tokens", "usd")
# A cost's measure is stored as "name:proposer". The first release stored the name alone.
UNKNOWN_PROPOSER = "unknown"
# Stored tallies are keyed by these bounds, so changing them needs a migration.
BUCKETS = (
    *("0.001", "0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1.0", "2.5", "5.0"),
    *("10.0", "25.0", "60.0", "150.0", "600.0", "+Inf"),
)
_RECOVERY = tallies.c.measure.in_(("runs", "recovered"))
_OF_PROBLEMS = select(tallies).where(_RECOVERY).order_by(tallies.c.label)
_OF_DOMAINS = select(tallies).where(~_RECOVERY).order_by(tallies.c.label)

# A measure, a label, a bucket and a value.
Observation = tuple[str, str, str, float]


@dataclass
class Tally:
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    peak: float = 0.0

    def __add__(self, other: Tally) -> Tally:
        sums = self.count + other.count, self.total + other.total, self.squares + other.squares
        return Tally(*sums, max(self.peak, other.peak))

    def estimate(self) -> views.Estimate:
        """The mean with Student's 95% interval, which takes two values."""
        if self.count < 2:
            return views.Estimate(mean=self.total if self.count else None, ci95=None)
        from scipy.special import stdtrit

        mean = self.total / self.count
        variance = max(self.squares - self.total * mean, 0.0) / (self.count - 1)
        ci95 = float(stdtrit(self.count - 1, 0.975)) * math.sqrt(variance / self.count)
        return views.Estimate(mean=mean, ci95=ci95)


class Measures(defaultdict[str, dict[str, Tally]]):
    """One label's tallies, by measure and bucket."""

    def __init__(self) -> None:
        super().__init__(dict)

    def by_proposer(self) -> dict[str, Measures]:
        """The costs, under their plain names."""
        apart: dict[str, Measures] = defaultdict(Measures)
        for measure, buckets in self.items():
            name, _, proposer = measure.partition(":")
            if name in _COSTS:
                apart[proposer or UNKNOWN_PROPOSER][name] = buckets
        return dict(sorted(apart.items()))

    def whole(self, measure: str) -> Tally:
        return sum(self[measure].values(), Tally())

    def counts(self, measure: str) -> dict[str, int]:
        return {bucket: tally.count for bucket, tally in self[measure].items()}

    def histogram(self, measure: str) -> views.Histogram:
        counts, whole = self.counts(measure), self.whole(measure)
        below = accumulate(counts.get(bound, 0) for bound in BUCKETS)
        buckets = list(zip(BUCKETS, below, strict=True))
        return views.Histogram(buckets=buckets, count=whole.count, sum=whole.total)


def _of_proposer(measure: str, spec: Mapping[str, Any]) -> str:
    """A replay waits for no model, so it would make its proposer look fast."""
    return f"{measure}:{'replay' if spec.get('replay') else spec.get('proposer', 'search')}"


def of_reply(label: str, spec: Mapping[str, Any], spent: Mapping[str, float]) -> Iterable[Observation]:
    return [(_of_proposer(measure, spec), label, "", amount) for measure, amount in spent.items()]


def of_round(label: str, spec: Mapping[str, Any], round_: views.Round) -> Iterable[Observation]:
    for measure in TIMED:
        seconds = getattr(round_.cost, measure)
        yield (
            _of_proposer(measure, spec),
            label,
            next(bound for bound in BUCKETS if seconds <= float(bound)),
            seconds,
        )
    # A round that needed no task held no memory to measure.
    if round_.cost.peak_rss_mb:
        yield _of_proposer("peak_rss_mb", spec), label, "", round_.cost.peak_rss_mb
    for axiom in round_.axioms:
        if axiom.verdict:
            yield "verdicts", label, axiom.verdict["verdict"], 1
            if axiom.role == "repair":
                yield "repairs", label, axiom.verdict["verdict"], 1


def of_run(method: str, run: views.Run) -> Iterable[Observation]:
    yield "runs", run.problem, method, run.seconds
    yield "recovered", run.problem, method, run.recovered


def add(connection: Connection, observations: Iterable[Observation]) -> None:
    merged: dict[tuple[str, str, str], Tally] = defaultdict(Tally)
    for measure, label, bucket, value in observations:
        merged[measure, label, bucket] += Tally(1, float(value), float(value) ** 2, float(value))
    insert = upsert(connection, tallies)
    old, new = tallies.c, insert.excluded
    changes = {name: old[name] + new[name] for name in ("count", "total", "squares")}
    changes["peak"] = case((new.peak > old.peak, new.peak), else_=old.peak)
    # Writers that lock rows in one order cannot deadlock.
    rows = [
        {"measure": measure, "label": label, "bucket": bucket, **asdict(merged[measure, label, bucket])}
        for measure, label, bucket in sorted(merged)
    ]
    connection.execute(insert.on_conflict_do_update(index_elements=tallies.primary_key, set_=changes), rows)


def _load(connection: Connection, query: Executable) -> dict[str, Measures]:
    by_label: dict[str, Measures] = defaultdict(Measures)
    for measure, label, bucket, *figures in connection.execute(query).all():
        by_label[label][measure][bucket] = Tally(*figures)
    return by_label


def domain_totals(connection: Connection) -> dict[str, views.DomainTotals]:
    return {label: _totals(measures) for label, measures in _load(connection, _OF_DOMAINS).items()}


def _totals(measures: Measures) -> views.DomainTotals:
    costs = measures.by_proposer()
    peak, tokens, usd = (
        sum((each.whole(name) for each in costs.values()), Tally())
        for name in ("peak_rss_mb", "tokens", "usd")
    )
    return views.DomainTotals(
        seconds={
            proposer: {name: each.histogram(name) for name in TIMED} for proposer, each in costs.items()
        },
        peak_rss_bytes=round(peak.peak * 2**20),
        tokens=round(tokens.total),
        usd=usd.total,
        verdicts=measures.counts("verdicts"),
        repairs=measures.counts("repairs"),
    )


def recovery_totals(connection: Connection) -> list[views.RecoveryTotals]:
    return [
        views.RecoveryTotals(
            problem=problem,
            method=method,
            runs=tally.count,
            recovered=round(measures["recovered"][method].total),
            seconds=tally.total,
        )
        for problem, measures in _load(connection, _OF_PROBLEMS).items()
        for method, tally in measures["runs"].items()
    ]


def cost_report(connection: Connection) -> views.CostReport:
    return views.CostReport(
        domains=[
            views.DomainCost(
                domain=label,
                proposer=proposer,
                rounds=measures.whole("smt_seconds").count,
                **{measure: measures.whole(measure).estimate() for measure in (*TIMED, "peak_rss_mb")},
                tokens=round(measures.whole("tokens").total),
                usd=measures.whole("usd").total,
            )
            for label, of_domain in _load(connection, _OF_DOMAINS).items()
            for proposer, measures in of_domain.by_proposer().items()
        ]
    )
