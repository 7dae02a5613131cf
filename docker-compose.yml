# `make up` writes the secrets into .env and starts this. See docs/operations.md.
name: autoaxiom

x-autoaxiom: &autoaxiom
  image: autoaxiom:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 256m # Ray's object store takes 100 MiB
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  logging: &logging
    driver: local # rotates

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?run make up}

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: autoaxiom
      POSTGRES_DB: autoaxiom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
      GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?run make up}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/postgres/grafana.sql:/docker-entrypoint-initdb.d/grafana.sql:ro
    healthcheck:
      <<: *health
      # Over TCP, which stays closed until the first start's scripts have run.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=autoaxiom]

  ray-head:
    <<: *autoaxiom
    build: { context: ., dockerfile: deploy/Dockerfile } # the one service that builds the image
    command: [autoaxiom, node, --host=ray-head, --port=6379, --workers=0]
    environment: *ray-token
    networks: [ray]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('ray-head', 6379), 5)"]

  worker:
    <<: *autoaxiom
    command: [autoaxiom, node, "--join=ray-head:6379", "--workers=${WORKERS_PER_NODE:-1}"]
    environment: *ray-token
    # Compiled kernels are code. The API holds the keys, so it must load none that a worker could write.
    volumes: ["kernels:/var/lib/autoaxiom"]
    networks: [ray]
    deploy:
      replicas: ${WORKER_NODES:-2}
    depends_on:
      ray-head: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "grep -qsx raylet /proc/[0-9]*/comm"]

  api:
    <<: *autoaxiom
    command: [autoaxiom, serve, --host=0.0.0.0, --port=8000]
    # Any other setting, and the model's key, go in .env. Workers get none of it.
    env_file: [{ path: .env, required: false }]
    environment:
      <<: *ray-token
      RAY_ADDRESS: ray-head:6379
      AUTOAXIOM_API_TOKEN: ${AUTOAXIOM_API_TOKEN:?run make up}
      # Prometheus asks for `api`, which is added to any names that .env lists.
      AUTOAXIOM_ALLOWED_HOSTS: ${AUTOAXIOM_ALLOWED_HOSTS:+api,}${AUTOAXIOM_ALLOWED_HOSTS:-}
      AUTOAXIOM_DATABASE_URL: postgresql://autoaxiom:${POSTGRES_PASSWORD:?run make up}@postgres:5432/autoaxiom
    volumes: ["downloads:/var/lib/autoaxiom"]
    networks: [default, ray]
    ports: ["${API_LISTEN:-127.0.0.1:8000}:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      ray-head: { condition: service_healthy }
    healthcheck:
      <<: *health
      # Docker can put HTTP_PROXY into every container, and no health check may follow it.
      test:
        - CMD
        - python
        - -c
        - import httpx2; httpx2.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()

  # Not published: it has no login, and would show what /metrics guards.
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=0.0.0.0:9090
    secrets: [api_token]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    logging: *logging
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make up}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/health.json
      GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?run make up}
    ports: ["${GRAFANA_LISTEN:-127.0.0.1:3000}:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      postgres: { condition: service_healthy }
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]

networks:
  # Whoever reaches Ray with its token can run any code. Its nodes reach neither the database nor the internet.
  ray: { internal: true }

secrets:
  api_token: { environment: AUTOAXIOM_API_TOKEN }

volumes:
  postgres:
  prometheus:
  grafana:
  kernels: # so that a new worker does not compile them again
  downloads: # the papers' tables
