"""`/metrics`. All but the HTTP figures are read from the database, so a restart loses nothing."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPMethod

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.http.routes.shared import InTurn
from autoaxiom_api.views import Totals

_ROUND_SECONDS = {
    "llm_seconds": "Seconds of model calls in a round.",
    "smt_seconds": "Seconds of verification and repair in a round, summed over tasks.",
    "simulation_seconds": "Seconds of simulation in a round, summed over tasks.",
}


def _costs(totals: Totals) -> Iterator[Metric]:
    for name, about in _ROUND_SECONDS.items():
        seconds = HistogramMetricFamily(f"autoaxiom_{name}", about, labels=["domain", "proposer"])
        for domain, total in totals.domains.items():
            for proposer, histograms in total.seconds.items():
                seconds.add_metric([domain, proposer], histograms[name].buckets, histograms[name].sum)
        yield seconds
    peak = GaugeMetricFamily(
        "autoaxiom_peak_rss_bytes", "The most that a process held during one task.", labels=["domain"]
    )
    tokens = CounterMetricFamily("autoaxiom_llm_tokens", "Tokens sent to and by models.", labels=["domain"])
    usd = CounterMetricFamily("autoaxiom_llm_usd", "Dollars spent on models.", labels=["domain"])
    for domain, total in totals.domains.items():
        peak.add_metric([domain], total.peak_rss_bytes)
        tokens.add_metric([domain], total.tokens)
        usd.add_metric([domain], total.usd)
    yield from (peak, tokens, usd)


def _proofs(totals: Totals) -> Iterator[Metric]:
    for name, about in (("verdicts", "Laws verified."), ("repairs", "Repairs, by the new law's verdict.")):
        counter = CounterMetricFamily(f"autoaxiom_{name}", about, labels=["domain", "verdict"])
        for domain, total in totals.domains.items():
            for verdict, count in getattr(total, name).items():
                counter.add_metric([domain, verdict], count)
        yield counter


def _recoveries(totals: Totals) -> Iterator[Metric]:
    for name, field, about in (
        ("recovery_runs", "runs", "Runs of a benchmark problem."),
        ("recoveries", "recovered", "Runs that found the exact formula."),
        ("recovery_seconds", "seconds", "Seconds spent in runs."),
    ):
        counter = CounterMetricFamily(f"autoaxiom_{name}", about, labels=["problem", "method"])
        for total in totals.recoveries:
            counter.add_metric([total.problem, total.method], getattr(total, field))
        yield counter


def _queue(totals: Totals) -> Iterator[Metric]:
    experiments = GaugeMetricFamily("autoaxiom_experiments", "Stored experiments.", labels=["kind", "status"])
    for kind, by_status in totals.experiments.items():
        for status, count in by_status.items():
            experiments.add_metric([kind, status], count)
    yield experiments
    yield GaugeMetricFamily(
        "autoaxiom_queue_depth", "Experiments that wait for a controller or a worker.", totals.waiting
    )
    yield GaugeMetricFamily(
        "autoaxiom_queue_oldest_seconds", "How long the oldest has waited.", totals.oldest_queued_seconds
    )


@dataclass(eq=False)
class _Stored(Collector):
    totals: Totals | None
    room: bool = True

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "autoaxiom_database_up", "1 if the database answered.", self.totals is not None
        )
        if self.totals is not None:
            yield GaugeMetricFamily("autoaxiom_disk_full", "1 if the database cannot grow.", not self.room)
            for families in (_costs, _proofs, _recoveries, _queue):
                yield from families(self.totals)


@dataclass(frozen=True)
class _Timing:
    """ASGI middleware. It labels by a route's pattern, never by the path that was asked for."""

    app: ASGIApp
    requests: Counter
    seconds: Histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status, answered = time.perf_counter(), 500, False

        def record() -> None:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self.requests.labels(method, route, status).inc()
            self.seconds.labels(method, route).observe(time.perf_counter() - began)

        async def send_and_record(message: Message) -> None:
            nonlocal status, answered
            # Timed to the first byte, so that an event stream does not count as a slow request.
            if message["type"] == "http.response.start":
                status, answered = message["status"], True
                record()
            await send(message)

        try:
            return await self.app(scope, receive, send_and_record)
        finally:
            if not answered:
                record()


def install(app: FastAPI, controller: Controller) -> None:
    registry = CollectorRegistry()
    workers = Gauge("autoaxiom_workers", "Workers that this controller can use.", registry=registry)
    workers.set_function(lambda: controller.workers)
    ProcessCollector(registry=registry)
    labels = ("method", "route")
    app.add_middleware(
        _Timing,
        requests=Counter("autoaxiom_http_requests", "Requests.", (*labels, "status"), registry=registry),
        seconds=Histogram("autoaxiom_http_seconds", "Seconds to the first byte.", labels, registry=registry),
    )

    @app.get("/metrics", response_class=PlainTextResponse, tags=["service"])
    async def metrics(turns: InTurn) -> Response:
        """Prometheus metrics."""
        # A scrape must still answer while the database is down: that is when it is needed.
        try:
            stored = await turns.probe(
                lambda: _Stored(controller.store.totals(), controller.store.has_room())
            )
        except UnavailableError:
            stored = _Stored(None)
        text = generate_latest(stored) + generate_latest(registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
