# Set SOLVENT_API_KEY and POSTGRES_PASSWORD, then run `docker compose up`. See docs/guides/operations.md.
name: solvent

x-solvent: &solvent
  build: .
  init: true
  volumes: [solvent:/data]
  environment:
    SOLVENT_API_KEY: ${SOLVENT_API_KEY:?set it to the first key, of 24 characters or more}
    # Unset, the trail's secret is made in the volume. Replicas must be given the same one.
    SOLVENT_SEAL_SECRET: ${SOLVENT_SEAL_SECRET:-}
    SOLVENT_DATABASE_URL: postgresql://solvent@postgres/solvent
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    MLFLOW_TRACKING_URI: http://mlflow:5000

services:
  service:
    <<: *solvent
    command: solvent serve --host 0.0.0.0 --workers ${WORKERS:-2}
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    depends_on:
      samples: {condition: service_completed_successfully}
    stop_grace_period: 40s
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 120s

  samples:
    <<: *solvent
    command: [sh, -c, "test -e trained || { python /opt/solvent/train.py && touch trained; }"]
    depends_on:
      postgres: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck: {disable: true}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: solvent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      # Over TCP: while it is being set up, the server already answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, solvent]
      interval: 5s
      start_period: 60s

  # It has no login, and whoever reaches it can promote a model, so no port is published.
  mlflow:
    build: .
    init: true
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1
      --allowed-hosts mlflow:5000,127.0.0.1:5000,localhost:5000
      --backend-store-uri sqlite:////data/mlflow.db --artifacts-destination /data/artifacts
    environment:
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    volumes: [mlflow:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      start_period: 120s

volumes:
  solvent:
  postgres:
  mlflow:
