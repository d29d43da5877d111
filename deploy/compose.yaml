# A store on one host: docker compose -f deploy/compose.yaml up --build --wait
# Its first token:     docker compose -f deploy/compose.yaml exec statekeel cat admin.token
name: statekeel

x-statekeel: &statekeel
  build: ..
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["statekeel:/data"]

services:
  # The secret goes to a private file, because container logs get shipped and kept.
  first-token:
    <<: *statekeel
    network_mode: none
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        test -e tokens.json || statekeel token create --tokens tokens.json --name admin --access admin > admin.token

  statekeel:
    <<: *statekeel
    restart: unless-stopped
    environment:
      STATEKEEL_KAFKA: kafka:9092
      STATEKEEL_REDIS: redis://redis:6379
      STATEKEEL_TOKENS: /data/tokens.json
      STATEKEEL_ADVERTISE: http://statekeel:8080
      # `statekeel check` needs scratch space as large as the views.
      TMPDIR: /data
    ports: ["127.0.0.1:${STATEKEEL_PORT:-8080}:8080"]
    networks: [default, backend]
    depends_on:
      first-token: { condition: service_completed_successfully }
      kafka: { condition: service_started }
      redis: { condition: service_started }
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s
      timeout: 5s
      start_period: 2m
    stop_grace_period: 30s

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # The image's default is under /tmp, outside the volume.
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    networks: [backend]
    stop_grace_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    command:
      [redis-server, --maxmemory, "${REDIS_MAXMEMORY:-1gb}", --maxmemory-policy, noeviction, --save, "300", "1"]
    volumes: ["redis:/data"]
    networks: [backend]

networks:
  # Kafka and Redis ask for no password, so only Statekeel shares their network.
  backend:
    internal: true

volumes:
  statekeel:
  kafka:
  redis:
