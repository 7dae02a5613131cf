"""A round as rows, and back: the round itself, its axioms, and their verdicts and metrics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Table, bindparam, insert, select

from autoaxiom_api import views
from autoaxiom_api.store.tables import axioms, metrics, rounds, verdicts

Fields = dict[str, Any]

# Built once, since a page of rounds is the dearest read.
_ROUNDS = (
    select(rounds)
    .where(rounds.c.experiment_id == bindparam("id"), rounds.c.number > bindparam("after"))
    .order_by(rounds.c.number)
    .limit(bindparam("limit"))
)
_CHOSEN = (
    axioms.c.experiment_id == bindparam("id"),
    axioms.c.round.between(bindparam("first"), bindparam("last")),
)
_AXIOMS = select(axioms).where(*_CHOSEN).order_by(axioms.c.round, axioms.c.position)
_VERDICTS = select(verdicts).join(axioms).where(*_CHOSEN)
_METRICS = select(metrics).join(axioms).where(*_CHOSEN).order_by(metrics.c.position)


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
    rows = connection.execute(_ROUNDS, {"id": experiment_id, "after": after, "limit": limit}).mappings().all()
    if not rows:
        return []
    by_round = _select_axioms(connection, experiment_id, rows[0]["number"], rows[-1]["number"])
    return [
        views.Round.model_validate(
            {
                **_fields(row, views.Round),
                "axioms": by_round[row["number"]],
                "cost": {name: row[name] for name in views.Cost.model_fields},
            }
        )
        for row in rows
    ]


def _select_axioms(
    connection: Connection, experiment_id: str, first: int, last: int
) -> dict[int, list[Fields]]:
    chosen = {"id": experiment_id, "first": first, "last": last}
    by_round: dict[int, list[Fields]] = defaultdict(list)
    by_key: dict[str, Fields] = {}
    for row in connection.execute(_AXIOMS, chosen).mappings().all():
        by_key[row["key"]] = {**_fields(row, views.Axiom), "verdict": None, "metrics": {}}
        by_round[row["round"]].append(by_key[row["key"]])
    for _, key, verdict, tier, seconds, details in connection.execute(_VERDICTS, chosen).all():
        by_key[key]["verdict"] = {"verdict": verdict, "tier": tier, **details, "seconds": seconds}
    for _, key, _, name, mean, ci95 in connection.execute(_METRICS, chosen).all():
        by_key[key]["metrics"][name] = {"mean": mean, "ci95": ci95}
    return by_round


def _flatten_objective(fields: Fields) -> Fields:
    objective = fields.pop("objective") or {"mean": None, "ci95": None}
    return {**fields, "objective_mean": objective["mean"], "objective_ci95": objective["ci95"]}


def _fields(row: Mapping[Any, Any], view: type[views.Round | views.Axiom]) -> Fields:
    mean, ci95, names = row["objective_mean"], row["objective_ci95"], view.model_fields
    return {
        **{name: value for name, value in row.items() if name in names},
        **row["details"],
        "objective": None if mean is None else {"mean": mean, "ci95": ci95},
    }
