# The team deployment. `make .env` generates its secrets. See docs/deployment.md.
name: tracer

x-tracer: &tracer
  build: .
  init: true
  restart: unless-stopped
  # Everything in .env reaches every service: Tracer's settings and your agents' API keys.
  env_file: .env
  environment: &environment
    TRACER_KEY: ${TRACER_KEY:?Generate the secrets with make .env}
    TRACER_SECRET_KEY: ${TRACER_SECRET_KEY:?Generate the secrets with make .env}
    TRACER_DATABASE_URL: postgresql://tracer:${POSTGRES_PASSWORD:?Generate the secrets with make .env}@postgres:5432/tracer
    TRACER_REDIS_URL: redis://:${REDIS_PASSWORD:?Generate the secrets with make .env}@redis:6379/0
    TRACER_URL: http://web:8000
    TRACER_PUBLIC_URL: ${TRACER_PUBLIC_URL:-http://localhost:8000}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tracer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Generate the secrets with make .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tracer]
      interval: 3s
      retries: 20

  # Redis only wakes workers and browsers, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Generate the secrets with make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Generate the secrets with make .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 20

  migrate:
    <<: *tracer
    command: [tracer-manage, prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *tracer
    # Addresses hold searches and sign-in links, so there is no access log.
    command: [uvicorn, "tracer.web.asgi:application", --lifespan=off, --no-access-log,
              --log-level=warning, --no-proxy-headers, --timeout-keep-alive=75,
              --timeout-graceful-shutdown=5]
    environment:
      <<: *environment
      UVICORN_HOST: 0.0.0.0
      UVICORN_PORT: "8000"
      UVICORN_WORKERS: ${TRACER_WEB_PROCESSES:-2}
      TRACER_DATABASE_POOL: "16"
    ports: ["${TRACER_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://web:8000/livez')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *tracer
    command: [celery, --quiet, --app, "tracer.runner.celery:app", worker]
    environment:
      <<: *environment
      TRACER_AGENTS: ${TRACER_AGENTS_FOLDER:+/agents}
    volumes:
      - ${TRACER_AGENTS_FOLDER:-./agents}:/agents:ro
      - spool:/data
    deploy:
      replicas: 2
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, tracer-manage, checkworker]
      interval: 30s
      start_period: 60s

  scheduler:
    <<: *tracer
    command: [celery, --quiet, --app, "tracer.runner.celery:app", beat]

volumes:
  postgres:
  spool:
