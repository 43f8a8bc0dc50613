# Two replicas of the Express example, sharing their sessions through holdfast.
name: holdfast-replicas

x-app: &app
  build: ../express
  environment:
    HOLDFAST_URL: http://holdfast:7200
    HOLDFAST_API_KEY: ${HOLDFAST_API_KEY:?set it to a long random string}
    COOKIE_SECRET: ${COOKIE_SECRET:?set it to a long random string}
  depends_on:
    holdfast:
      condition: service_healthy
  init: true
  restart: unless-stopped

services:
  app-1:
    <<: *app
    ports: ["127.0.0.1:3001:3000"]

  app-2:
    <<: *app
    ports: ["127.0.0.1:3002:3000"]

  holdfast:
    build: ../..
    environment:
      HOLDFAST_LISTEN: 0.0.0.0:7200
      HOLDFAST_REDIS: redis://redis:6379
      HOLDFAST_API_KEY: ${HOLDFAST_API_KEY:?set it to a long random string}
    depends_on: [redis]
    restart: unless-stopped

  redis:
    image: redis:7.2-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    volumes: ["redis:/data"]
    restart: unless-stopped

volumes:
  redis:
