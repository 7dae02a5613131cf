global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: autoaxiom
    authorization:
      credentials_file: /run/secrets/api_token
    static_configs:
      - targets: ["api:8000"]
