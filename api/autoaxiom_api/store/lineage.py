"""A round as rows, and back: the round itself, its axioms, and their verdicts and metrics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Result, Table, bindparam, insert, select

from autoaxiom_api import views
from autoaxiom_api.store.tables import axioms, metrics, rounds, verdicts

Fields = dict[str, Any]

_COST = tuple(views.Cost.model_fields)

# Built once, since a page of rounds is the dearest read.
_ROUNDS = (
    select(*(column for column in rounds.c if column.name not in ("experiment_id", "created_at")))
    .where(rounds.c.experiment_id == bindparam("id"), rounds.c.number > bindparam("after"))
    .order_by(rounds.c.number)
    .limit(bindparam("limit"))
)
_CHOSEN = (
    axioms.c.experiment_id == bindparam("id"),
    axioms.c.round.between(bindparam("first"), bindparam("last")),
)
_AXIOMS = (
    select(
        *(column for column in axioms.c if column.name not in ("experiment_id", "position")),
        *verdicts.c["verdict", "tier", "seconds"],
        verdicts.c.details.label("findings"),
    )
    .outerjoin_from(axioms, verdicts)
    .where(*_CHOSEN)
    .order_by(axioms.c.round, axioms.c.position)
)
_METRICS = (
    select(*metrics.c["axiom", "name", "mean", "ci95"])
    .join(axioms)
    .where(*_CHOSEN)
    .order_by(metrics.c.position)
)


def as_row(table: Table, fields: Mapping[str, Any], **place: Any) -> Fields:
    """Fields that the table has no column for go into `details`, so that a new one needs no migration."""
    row = {name: value for name, value in fields.items() if name in table.c}
    return {**row, **place, "details": {name: value for name, value in fields.items() if name not in row}}


def insert_round(connection: Connection, experiment_id: str, round_: views.Round) -> None:
    fields = _flatten_objective(round_.model_dump(exclude={"axioms", "cost"})) | round_.cost.model_dump()
    rows: dict[Table, list[Fields]] = {
        rounds: [as_row(rounds, fields)],
        axioms: [],
        verdicts: [],
        metrics: [],
    }
    for position, axiom in enumerate(round_.axioms):
        fields = _flatten_objective(axiom.model_dump(exclude={"verdict", "metrics"}))
        rows[axioms].append(as_row(axioms, fields, round=round_.number, position=position))
        if axiom.verdict:
            verdict = {"tier": None, "seconds": None} | axiom.verdict
            rows[verdicts].append(as_row(verdicts, verdict, axiom=axiom.key))
        rows[metrics] += [
            {"axiom": axiom.key, "position": index, "name": name, **estimate.model_dump()}
            for index, (name, estimate) in enumerate(axiom.metrics.items())
        ]
    for table, values in rows.items():
        if values:
            connection.execute(insert(table), [row | {"experiment_id": experiment_id} for row in values])


def select_rounds(connection: Connection, experiment_id: str, after: int, limit: int) -> list[views.Round]:
    rows = _read(connection.execute(_ROUNDS, {"id": experiment_id, "after": after, "limit": limit}))
    if not rows:
        return []
    by_round = _select_axioms(connection, experiment_id, rows[0]["number"], rows[-1]["number"])
    for fields in rows:
        fields["cost"] = {name: fields.pop(name) for name in _COST}
        fields["axioms"] = by_round[fields["number"]]
    return [views.Round.model_validate(fields) for fields in rows]


def _select_axioms(
    connection: Connection, experiment_id: str, first: int, last: int
) -> dict[int, list[Fields]]:
    chosen = {"id": experiment_id, "first": first, "last": last}
    by_round: dict[int, list[Fields]] = defaultdict(list)
    by_key: dict[str, Fields] = {}
    for fields in _read(connection.execute(_AXIOMS, chosen)):
        verdict, tier, findings, seconds = map(fields.pop, ("verdict", "tier", "findings", "seconds"))
        fields["verdict"] = verdict and {"verdict": verdict, "tier": tier, **findings, "seconds": seconds}
        fields["metrics"] = {}
        by_round[fields.pop("round")].append(fields)
        by_key[fields["key"]] = fields
    for key, name, mean, ci95 in connection.execute(_METRICS, chosen).all():
        by_key[key]["metrics"][name] = {"mean": mean, "ci95": ci95}
    return by_round


def _flatten_objective(fields: Fields) -> Fields:
    objective = fields.pop("objective") or {"mean": None, "ci95": None}
    return {**fields, "objective_mean": objective["mean"], "objective_ci95": objective["ci95"]}


def _read(result: Result[Any]) -> list[Fields]:
    """Rounds or axioms, with their objective and details as fields again."""
    names = list(result.keys())
    rows = [dict(zip(names, row, strict=True)) for row in result.all()]
    for fields in rows:
        mean, ci95 = fields.pop("objective_mean"), fields.pop("objective_ci95")
        fields["objective"] = None if mean is None else {"mean": mean, "ci95": ci95}
        fields |= fields.pop("details")
    return rows
