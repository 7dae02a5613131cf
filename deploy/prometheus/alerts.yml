# Controllers that share a database report the same totals, so those are combined with max.
groups:
  - name: autoaxiom
    rules:
      - alert: ControllerDown
        expr: up{job="autoaxiom"} == 0 or absent(up{job="autoaxiom"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A controller does not answer, or refuses Prometheus's token.

      - alert: DatabaseDown
        expr: autoaxiom_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A controller cannot reach the database. Its experiments wait.

      - alert: DiskFull
        expr: max(autoaxiom_disk_full) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The database's disk is full. Nothing new is stored until it has room.

      - alert: NoWorkers
        expr: autoaxiom_workers == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A controller has no workers. Check the Ray head and its nodes.

      - alert: QueueIsSlow
        expr: max(autoaxiom_queue_oldest_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An experiment has waited for over an hour. Add workers.

      - alert: ExperimentsFail
        # A gauge, since a failed experiment can be resumed.
        expr: sum(max by (kind) (delta(autoaxiom_experiments{status="failed"}[30m]))) >= 3
        labels: { severity: warning }
        annotations:
          summary: Three or more experiments failed in half an hour. Each has its reason.

      - alert: ServerErrors
        expr: >-
          sum(rate(autoaxiom_http_requests_total{status=~"5..", route!="/readyz"}[5m]))
          / sum(rate(autoaxiom_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of requests get a 5xx answer.

      - alert: SlowReads
        # The pages and the report draw charts, and may wait for a worker.
        expr: >-
          histogram_quantile(0.99, sum by (le)
          (rate(autoaxiom_http_seconds_bucket{method="GET", route=~"/v1/.*", route!~".*/report"}[10m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Reads take over a second at the 99th percentile.

      - alert: ModelSpending
        # Not increase(), which misses what a new domain spent before its first scrape.
        expr: >-
          sum(max by (domain) (autoaxiom_llm_usd_total))
          - (sum(max by (domain) (autoaxiom_llm_usd_total offset 1h))
          or 0 * max(autoaxiom_database_up offset 1h == 1)) > 20
        labels: { severity: warning }
        annotations:
          summary: Models cost over $20 in the last hour.
