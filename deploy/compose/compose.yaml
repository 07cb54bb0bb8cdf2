# A fleet on one machine. Copy env.example to .env, edit it and ../worker.yaml, then:
#
#   docker compose up --detach                    # with your own model server
#   docker compose --profile model up --detach    # with llama.cpp as well
name: mm

services:
  nats:
    image: nats:2.15-alpine
    command: [nats-server, --config, /etc/nats/mm.conf, --http_port, "8222"]
    environment:
      # Without the quotes, NATS would read a password that starts with a digit as a number.
      QUOTED_PASSWORD: '"${NATS_PASSWORD:?set it in .env}"'
    volumes:
      - ./nats.conf:/etc/nats/mm.conf:ro
      - nats:/data
    # There is no TLS here, so it is for this machine only.
    ports: ["127.0.0.1:4222:4222"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
    restart: unless-stopped

  worker:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    command: [--config, /etc/mm/worker.yaml, --sandbox, bubblewrap, --http, "0.0.0.0:8080", --drain, 5m]
    # --drain, and a minute to hand back the jobs that are still running.
    stop_grace_period: 6m
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      nats: {condition: service_healthy}
    environment:
      NATS_URL: nats://nats:4222
      NATS_USER: mm
      NATS_PASSWORD: ${NATS_PASSWORD:?set it in .env}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-http://model:8080/v1}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      MM_MODEL: ${MM_MODEL:-}
      GITHUB_TOKEN: ${GITHUB_TOKEN:-}
      GITLAB_URL: ${GITLAB_URL:-}
      GITLAB_TOKEN: ${GITLAB_TOKEN:-}
      GITEA_URL: ${GITEA_URL:-}
      GITEA_TOKEN: ${GITEA_TOKEN:-}
      MM_HTTP_TOKEN: ${MM_HTTP_TOKEN:-}
    # The dashboard, on a free port for each replica, which `docker compose port worker 8080` tells.
    ports: ["127.0.0.1::8080"]
    # The image gives each replica volumes of its own for its home and its cache.
    volumes: ["../worker.yaml:/etc/mm/worker.yaml:ro"]
    read_only: true
    tmpfs: ["/tmp:exec"]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges=true
      # Docker's defaults forbid bubblewrap its namespaces, its mounts and a new /proc.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]
      interval: 10s
    restart: unless-stopped

  # It runs on the processor. For a graphics card, take the image tagged server-cuda and add `gpus: all`.
  model:
    profiles: [model]
    image: ${MODEL_IMAGE:-llama.cpp:server}
    command: [--hf-repo, "${MODEL_REPO:-Qwen/Qwen3-4B-GGUF:Q8_0}", --ctx-size, "32768", --jinja, --host, 0.0.0.0, --port, "8080"]
    environment:
      LLAMA_CACHE: /models
    volumes: ["models:/models"]
    restart: unless-stopped

volumes:
  nats:
  models:
