# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart is let pass, and an outage is not
    interval: 1m
    input_series:
      - series: 'up{job="autoaxiom"}'
        values: 1 0 1 0x5
    alert_rule_test:
      - { eval_time: 2m, alertname: ControllerDown }
      - eval_time: 6m
        alertname: ControllerDown
        exp_alerts:
          - exp_labels: { severity: critical, job: autoaxiom }
            exp_annotations:
              summary: A controller does not answer, or refuses Prometheus's token.

  - name: the database goes, and comes back
    interval: 1m
    input_series:
      - series: 'autoaxiom_database_up'
        values: 1 0x4 1x2
    alert_rule_test:
      - { eval_time: 2m, alertname: DatabaseDown }
      - eval_time: 4m
        alertname: DatabaseDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A controller cannot reach the database. Its experiments wait.
      - { eval_time: 7m, alertname: DatabaseDown }

  - name: the disk fills, and is cleared
    interval: 1m
    input_series:
      - series: 'autoaxiom_disk_full'
        values: 0 1x3 0x2
    alert_rule_test:
      - { eval_time: 1m, alertname: DiskFull }
      - eval_time: 3m
        alertname: DiskFull
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The database's disk is full. Nothing new is stored until it has room.
      - { eval_time: 6m, alertname: DiskFull }

  - name: the last worker goes
    interval: 1m
    input_series:
      - series: 'autoaxiom_workers'
        values: 2 1 0x9
    alert_rule_test:
      - { eval_time: 5m, alertname: NoWorkers }
      - eval_time: 8m
        alertname: NoWorkers
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A controller has no workers. Check the Ray head and its nodes.

  - name: the oldest experiment goes on waiting
    interval: 1m
    input_series:
      - series: 'autoaxiom_queue_oldest_seconds'
        values: 0+60x70
    alert_rule_test:
      - { eval_time: 60m, alertname: QueueIsSlow }
      - eval_time: 67m
        alertname: QueueIsSlow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: An experiment has waited for over an hour. Add workers.

  - name: two controllers report each failure, which counts once
    interval: 1m
    input_series:
      - series: 'autoaxiom_experiments{instance="a", kind="evolution", status="failed"}'
        values: 7x30 9x10 11x50
      - series: 'autoaxiom_experiments{instance="b", kind="evolution", status="failed"}'
        values: 7x30 9x10 11x50
    alert_rule_test:
      - { eval_time: 38m, alertname: ExperimentsFail }
      - eval_time: 45m
        alertname: ExperimentsFail
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Three or more experiments failed in half an hour. Each has its reason.
      - { eval_time: 80m, alertname: ExperimentsFail }

  - name: a failing readiness check is no server error
    interval: 1m
    input_series:
      - series: 'autoaxiom_http_requests_total{route="/readyz", status="503"}'
        values: 0+60x30
      - series: 'autoaxiom_http_requests_total{route="/v1/experiments", status="200"}'
        values: 0+60x30
      - series: 'autoaxiom_http_requests_total{route="/v1/experiments", status="500"}'
        values: 0x15 10+10x15
    alert_rule_test:
      - { eval_time: 15m, alertname: ServerErrors }
      - eval_time: 28m
        alertname: ServerErrors
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 5% of requests get a 5xx answer.

  - name: a slow report is no slow read
    interval: 1m
    input_series:
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments/{id}/report", le="1.0"}'
        values: 0x45
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments/{id}/report", le="5.0"}'
        values: 0+9x45
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments/{id}/report", le="+Inf"}'
        values: 0+9x45
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments", le="1.0"}'
        values: 0+60x20 1200x25
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments", le="5.0"}'
        values: 0+60x45
      - series: 'autoaxiom_http_seconds_bucket{method="GET", route="/v1/experiments", le="+Inf"}'
        values: 0+60x45
    alert_rule_test:
      - { eval_time: 20m, alertname: SlowReads }
      - eval_time: 40m
        alertname: SlowReads
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Reads take over a second at the 99th percentile.

  - name: old spending is let pass, and a new domain's is not
    interval: 1m
    input_series:
      - series: 'autoaxiom_database_up'
        values: 1x140
      - series: 'autoaxiom_llm_usd_total{domain="heat"}'
        values: 500x140
      - series: 'autoaxiom_llm_usd_total{domain="triage"}'
        values: _x70 25x70
    alert_rule_test:
      - { eval_time: 30m, alertname: ModelSpending }
      - { eval_time: 65m, alertname: ModelSpending }
      - eval_time: 75m
        alertname: ModelSpending
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Models cost over $20 in the last hour.
      - { eval_time: 135m, alertname: ModelSpending }
