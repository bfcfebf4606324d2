# Every role and a durable Redis on one machine, with the API on loopback and no TLS.
#   docker compose -f deploy/compose.yaml up --build --wait
name: tutelage

x-settings: &settings
  TUTELAGE_HOST: 0.0.0.0
  TUTELAGE_METRICS_PORT: "9090"

x-server: &server
  TUTELAGE_INSECURE: "true"  # the ports are published on loopback alone
  TUTELAGE_AUTH: ${TUTELAGE_SERVICE_KEY:+true}

x-role: &role
  image: tutelage:0.1.0
  pull_policy: never  # learner-state builds it
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/healthz')"]
    interval: 10s
    start_period: 60s

services:
  learner-state:
    <<: *role
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, learner-state]
    environment:
      <<: [*settings, *server]
      TUTELAGE_REDIS_URL: redis://redis:6379/0
      TUTELAGE_BROKER_URL: &broker redis://redis:6379/1
      TUTELAGE_SERVICE_KEY: ${TUTELAGE_SERVICE_KEY:-}
    ports: ["127.0.0.1:50051:50051"]
    networks: [default, store]
    depends_on: &redis
      redis: {condition: service_healthy}

  policy:
    <<: *role
    command: [serve, policy]
    environment:
      <<: [*settings, *server]
      TUTELAGE_ADDRESS: learner-state:50051
    ports: ["127.0.0.1:50052:50052"]
    depends_on: [learner-state]

  gateway:
    <<: *role
    command: [serve, gateway]
    environment:
      <<: [*settings, *server]
      TUTELAGE_ADDRESS: learner-state:50051
      TUTELAGE_ALLOW_HOST: gateway  # as other containers know it
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [learner-state]

  worker:
    <<: *role
    command: [serve, worker]
    environment:
      <<: *settings
      TUTELAGE_ADDRESS: learner-state:50051
      TUTELAGE_BROKER_URL: *broker
      TUTELAGE_SERVICE_KEY: ${TUTELAGE_SERVICE_KEY:-}
    stop_grace_period: 10m
    networks: [store]
    depends_on: *redis

  scheduler:
    <<: *role
    command: [serve, scheduler]
    environment:
      <<: *settings
      TUTELAGE_BROKER_URL: *broker
    networks: [store]
    depends_on: *redis

  redis:
    image: redis:8.8
    command: [
      redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction,
      --hash-max-listpack-entries, "2048",
      ]
    restart: unless-stopped
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 60s

networks:
  store: {internal: true}

volumes:
  redis:
