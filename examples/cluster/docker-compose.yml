# holdfast on a Redis Cluster of three primaries, each with a replica. See README.md.

x-redis: &redis
  image: redis:7.2-alpine
  command: >-
    redis-server --cluster-enabled yes --cluster-node-timeout 3000
    --appendonly yes --appendfsync always --repl-diskless-sync-delay 0
  healthcheck:
    test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
    interval: 1s
    retries: 30
  restart: unless-stopped

services:
  holdfast:
    build: ../..
    environment:
      # One node is enough to find the rest. With more, it can start while that one is down.
      HOLDFAST_REDIS: redis://172.29.2.11:6379,172.29.2.12:6379,172.29.2.13:6379
      # The port is published on loopback only.
      HOLDFAST_NO_AUTH: "true"
      HOLDFAST_ALLOWED_HOSTS: holdfast
    ports: ["127.0.0.1:7200:7200"]
    depends_on:
      create: { condition: service_completed_successfully }
    restart: unless-stopped

  # Joins the nodes, on the first start only.
  create:
    image: redis:7.2-alpine
    command:
      - sh
      - -c
      - >-
        redis-cli -h 172.29.2.11 cluster info | grep -q cluster_slots_assigned:16384 ||
        redis-cli --cluster create --cluster-replicas 1 --cluster-yes
        172.29.2.11:6379 172.29.2.12:6379 172.29.2.13:6379
        172.29.2.14:6379 172.29.2.15:6379 172.29.2.16:6379
    depends_on:
      redis-1: { condition: service_healthy }
      redis-2: { condition: service_healthy }
      redis-3: { condition: service_healthy }
      redis-4: { condition: service_healthy }
      redis-5: { condition: service_healthy }
      redis-6: { condition: service_healthy }

  # Fixed addresses, because the nodes remember each other by address.
  redis-1: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.11 } } }
  redis-2: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.12 } } }
  redis-3: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.13 } } }
  redis-4: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.14 } } }
  redis-5: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.15 } } }
  redis-6: { <<: *redis, networks: { default: { ipv4_address: 172.29.2.16 } } }

networks:
  default:
    ipam:
      config:
        - { subnet: 172.29.2.0/24, ip_range: 172.29.2.128/25 }
