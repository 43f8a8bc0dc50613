# holdfast with locks on five independent servers, and the rest on a sixth. See README.md.

x-redis: &redis
  image: redis:7.2-alpine
  command: redis-server --appendonly yes --appendfsync always
  restart: unless-stopped

services:
  holdfast:
    build: ../..
    command: >-
      serve --redis redis://redis:6379
      --redlock redis://lock-1:6379 --redlock redis://lock-2:6379 --redlock redis://lock-3:6379
      --redlock redis://lock-4:6379 --redlock redis://lock-5:6379
    environment:
      # The port is published on loopback only.
      HOLDFAST_NO_AUTH: "true"
      HOLDFAST_ALLOWED_HOSTS: holdfast
    ports: ["127.0.0.1:7200:7200"]
    restart: unless-stopped

  redis: *redis
  lock-1: *redis
  lock-2: *redis
  lock-3: *redis
  lock-4: *redis
  lock-5: *redis
