"""Grafana's JSON for the few kinds of panel that the dashboards use."""

from typing import Any

Json = dict[str, Any]

PROMETHEUS = {"type": "prometheus", "uid": "prometheus"}
POSTGRES = {"type": "grafana-postgresql-datasource", "uid": "postgres"}
COLUMNS = 24


def prom(expr: str, legend: str = "__auto") -> Json:
    return {"datasource": PROMETHEUS, "expr": expr, "legendFormat": legend}


def sql(text: str) -> Json:
    return {
        "datasource": POSTGRES,
        "rawSql": " ".join(text.split()),
        "format": "table",
        "rawQuery": True,
        "editorMode": "code",
    }


def _panel(kind: str, title: str, query: Json, options: Json, height: int = 8, **defaults: Any) -> Json:
    if "expr" in query:
        query = query | {"range": kind == "timeseries", "instant": kind != "timeseries"}
    return {
        "type": kind,
        "title": title,
        "datasource": query["datasource"],
        "targets": [{"refId": "A", **query}],
        "options": options,
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "gridPos": {"h": height},
    }


_LAST = {"reduceOptions": {"calcs": ["lastNotNull"], "values": False}}


def stat(title: str, query: Json, unit: str = "none", *, needed: bool = False) -> Json:
    """One number. One that is `needed` turns red at 0."""
    options = {**_LAST, "graphMode": "none", "colorMode": "value" if needed else "none"}
    steps = [{"color": "red", "value": None}, {"color": "green", "value": 1}]
    return _panel(
        "stat", title, query, options, 4, unit=unit, thresholds={"mode": "absolute", "steps": steps}
    )


def lines(title: str, query: Json, unit: str = "short") -> Json:
    return _panel("timeseries", title, query, {}, unit=unit, min=0, color={"mode": "palette-classic"})


def bars(title: str, query: Json, unit: str = "short", **limits: float) -> Json:
    options = {**_LAST, "orientation": "horizontal", "displayMode": "basic"}
    colour = {"mode": "fixed", "fixedColor": "blue"}
    return _panel("bargauge", title, query, options, unit=unit, min=0, color=colour, **limits)


def by_round(title: str, query: Json, unit: str = "none") -> Json:
    """Lines against the query's column `round`."""
    return _panel("trend", title, query, {"xField": "round"}, unit=unit, color={"mode": "palette-classic"})


def table(title: str, query: Json) -> Json:
    return _panel("table", title, query, {"showHeader": True})


def choice(name: str, query: Json) -> Json:
    """A variable that takes one of a query's rows."""
    return {"type": "query", "name": name, "datasource": POSTGRES, "query": query["rawSql"], "refresh": 2}


def dashboard(name: str, title: str, rows: list[list[Json]], variables: tuple[Json, ...] = ()) -> Json:
    """The panels of a row share its width."""
    panels: list[Json] = []
    top = 0
    for row in rows:
        width = COLUMNS // len(row)
        for index, panel in enumerate(row):
            place = {**panel["gridPos"], "w": width, "x": index * width, "y": top}
            panels.append({**panel, "id": len(panels) + 1, "gridPos": place})
        top += max(panel["gridPos"]["h"] for panel in row)
    return {
        "id": None,
        "uid": f"autoaxiom-{name}",
        "title": title,
        "tags": ["autoaxiom"],
        "schemaVersion": 41,
        "editable": False,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": list(variables)},
        "panels": panels,
    }
