"""The dashboards' source. `python -m deploy.grafana.build` writes the JSON that Grafana reads.

Controllers that share a database report the same stored totals, so each query takes their `max` first.
"""

import json
from pathlib import Path

from deploy.grafana.panels import Json, bars, by_round, choice, dashboard, lines, prom, sql, stat, table

FOLDER = Path(__file__).parent / "dashboards"
TIMED = {"llm": "LLM", "smt": "SMT", "simulation": "Simulation"}

# Postgres has no Student's t. From 3 degrees of freedom, this series for its 97.5% point is within 0.2%.
STUDENT = """CASE n WHEN 2 THEN 12.7062 WHEN 3 THEN 4.3027
    ELSE 1.959964 + (2.372272 + (2.822499 + (2.55585 + 1.589534 / (n - 1)) / (n - 1)) / (n - 1)) / (n - 1)
    END"""
MEASURES = {
    **{f"{name}_seconds": f"{label} (s)" for name, label in TIMED.items()},
    "peak_rss_mb": "Peak memory (MiB)",
}
ESTIMATES = ", ".join(
    f"""max(estimate) FILTER (WHERE measure = '{m}') AS "{label}" """ for m, label in MEASURES.items()
)
COST_REPORT = f"""
    WITH sums AS (
        SELECT label, coalesce(nullif(split_part(measure, ':', 2), ''), 'unknown') AS proposer,
            split_part(measure, ':', 1) AS measure,
            sum(count)::float AS n, sum(total) AS total, sum(squares) AS squares
        FROM tallies WHERE split_part(measure, ':', 1) IN {tuple(MEASURES)} GROUP BY 1, 2, 3
    ), estimates AS (
        SELECT label, proposer, measure, n,
            round((total / n)::numeric, 4) || CASE WHEN n < 2 THEN '' ELSE ' ± ' ||
            round((({STUDENT}) * sqrt(greatest(squares - total * total / n, 0) / (n - 1) / n))::numeric, 4)
            END AS estimate
        FROM sums
    )
    SELECT label AS "Domain", proposer AS "Proposer", max(n) AS "Rounds", {ESTIMATES}
    FROM estimates GROUP BY 1, 2 ORDER BY 1, 2"""
OF_A_ROUND, ITS_LEGEND = "domain, proposer", "{{domain}}, {{proposer}}"


def stored(metric: str, by: str) -> str:
    return f"max by ({by}) (autoaxiom_{metric})"


def stored_rate(metric: str, by: str) -> str:
    return f"max by ({by}) (rate(autoaxiom_{metric}[$__rate_interval]))"


def per_round(name: str) -> Json:
    seconds, rounds = (stored_rate(f"{name}_seconds_{part}", OF_A_ROUND) for part in ("sum", "count"))
    return prom(f"{seconds} / ({rounds} > 0)", ITS_LEGEND)


def slowest_rounds(name: str) -> Json:
    buckets = stored(f"{name}_seconds_bucket", f"{OF_A_ROUND}, le")
    return prom(f"histogram_quantile(0.95, {buckets})", ITS_LEGEND)


COST = [
    [table("Cost of a round: mean ± 95% interval, over every stored round", sql(COST_REPORT))],
    [lines(f"{label} time of a round", per_round(name), "s") for name, label in TIMED.items()],
    [
        bars(f"{label} time of a round: 95th percentile", slowest_rounds(name), "s")
        for name, label in TIMED.items()
    ],
    [
        bars("Peak memory of a task", prom(stored("peak_rss_bytes", "domain"), "{{domain}}"), "bytes"),
        bars("Tokens in all", prom(stored("llm_tokens_total", "domain"), "{{domain}}")),
        bars("Dollars in all", prom(stored("llm_usd_total", "domain"), "{{domain}}"), "currencyUSD"),
    ],
]

CHOSEN = "experiment_id = ${experiment:sqlstring}"
EVOLUTIONS = sql("""SELECT id || ' ' || subject AS __text, id AS __value FROM experiments
    WHERE kind = 'evolution' AND done > 0 ORDER BY position DESC LIMIT 200""")


def of_rounds(columns: str, order: str = "") -> Json:
    return sql(f"SELECT number AS round, {columns} FROM rounds WHERE {CHOSEN} ORDER BY number {order}")


def by_verdict(metric: str) -> Json:
    return prom(f"sum by (verdict) ({stored(metric, 'domain, verdict')})", "{{verdict}}")


EVOLUTION = [
    [
        by_round(
            "Best objective so far, with its 95% interval",
            of_rounds("""objective_mean AS mean, objective_mean - objective_ci95 AS low,
                objective_mean + objective_ci95 AS high"""),
        ),
        by_round(
            "Seconds in each round", of_rounds(", ".join(f"{name}_seconds AS {name}" for name in TIMED))
        ),
    ],
    [table("Best law so far", of_rounds("candidates, objective_mean AS objective, best_law AS law", "DESC"))],
    [
        lines(
            "Rounds a minute, in all evolutions",
            prom(f"60 * {stored_rate('smt_seconds_count', OF_A_ROUND)}", ITS_LEGEND),
        ),
        bars("Verdicts, in all evolutions", by_verdict("verdicts_total")),
        bars("Repairs, by the new law's verdict", by_verdict("repairs_total")),
    ],
    [
        table(
            "Latest evolutions",
            sql("""SELECT id, subject, status, done || ' of ' || total AS rounds, created_at AS created, error
                FROM experiments WHERE kind = 'evolution' ORDER BY position DESC LIMIT 50"""),
        )
    ],
]

RUNS, RECOVERED, SECONDS = (
    stored(f"{name}_total", "problem, method") for name in ("recovery_runs", "recoveries", "recovery_seconds")
)
RECOVERY = [
    [
        stat("Runs", prom(f"sum({RUNS})")),
        stat("Recovered exactly", prom(f"sum({RECOVERED}) / sum({RUNS})"), "percentunit"),
        stat("Mean CPU time of a run", prom(f"sum({SECONDS}) / sum({RUNS})"), "s"),
    ],
    [
        bars(
            "The 15 lowest recovery rates, over all options",
            prom(f"bottomk(15, {RECOVERED} / {RUNS})", "{{problem}}, {{method}}"),
            "percentunit",
            max=1,
        ),
        lines(
            "Runs a minute",
            prom(
                f"60 * sum by (method) ({stored_rate('recovery_runs_total', 'problem, method')})",
                "{{method}}",
            ),
        ),
    ],
    [
        table(
            "Recovery by problem and options, in the time range",
            sql("""SELECT problem, spec ->> 'method' AS method, spec ->> 'noise' AS noise,
                    coalesce(spec ->> 'ablation', '') AS ablation, count(*) AS runs,
                    round(100 * avg(recovered::int), 1) AS "recovered (%)",
                    percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) AS "median seconds"
                FROM runs JOIN experiments ON id = experiment_id WHERE $__timeFilter(runs.created_at)
                GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""),
        )
    ],
]

JOB = '{job="autoaxiom"}'
LATENCY = "sum by (route, le) (rate(autoaxiom_http_seconds_bucket[$__rate_interval]))"
HEALTH = [
    [
        stat("Controllers", prom(f"sum(up{JOB})"), needed=True),
        stat("Database", prom("min(autoaxiom_database_up)"), "bool_on_off", needed=True),
        stat("Workers", prom("max(autoaxiom_workers)"), needed=True),
        stat("Waiting", prom("max(autoaxiom_queue_depth)")),
        stat("Longest wait", prom("max(autoaxiom_queue_oldest_seconds)"), "s"),
        stat("Alerts firing", prom('count(ALERTS{alertstate="firing"}) or vector(0)')),
    ],
    [
        lines(
            "Experiments", prom(f"sum by (status) ({stored('experiments', 'kind, status')})", "{{status}}")
        ),
        lines(
            "Requests",
            prom("sum by (status) (rate(autoaxiom_http_requests_total[$__rate_interval]))", "{{status}}"),
            "reqps",
        ),
        lines(
            "Time to the first byte: 99th percentile",
            prom(f"histogram_quantile(0.99, {LATENCY}) > 0", "{{route}}"),
            "s",
        ),
    ],
    [
        lines("Controller memory", prom(f"process_resident_memory_bytes{JOB}", "{{instance}}"), "bytes"),
        lines(
            "Controller CPU",
            prom(f"rate(process_cpu_seconds_total{JOB}[$__rate_interval])", "{{instance}}"),
            "percentunit",
        ),
        stat("Database size", sql("SELECT pg_database_size(current_database()) AS size"), "bytes"),
    ],
    [
        table(
            "Latest experiments",
            sql("""SELECT id, kind, subject, status, created_at AS created,
                    task_seconds AS "worker seconds", error
                FROM experiments ORDER BY position DESC LIMIT 50"""),
        )
    ],
]

DASHBOARDS = {
    "cost": dashboard("cost", "Cost report", COST),
    "evolution": dashboard("evolution", "Evolution progress", EVOLUTION, (choice("experiment", EVOLUTIONS),)),
    "recovery": dashboard("recovery", "Recovery rates", RECOVERY),
    "health": dashboard("health", "Service health", HEALTH),
}

if __name__ == "__main__":
    for name, document in DASHBOARDS.items():
        (FOLDER / f"{name}.json").write_text(
            json.dumps(document, indent=1, ensure_ascii=False) + "\n", "utf-8"
        )
