# docker compose up --build --wait, then: curl localhost:7200/readyz
services:
  holdfast:
    build: .
    environment:
      HOLDFAST_REDIS: redis://redis:6379
      # The port is published on loopback only. Set HOLDFAST_API_KEY, and callers must send it.
      HOLDFAST_NO_AUTH: "true"
      HOLDFAST_ALLOWED_HOSTS: holdfast
      HOLDFAST_API_KEY: ${HOLDFAST_API_KEY:-}
    ports:
      - "127.0.0.1:7200:7200"
    depends_on:
      redis:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536
    restart: unless-stopped

  redis:
    image: redis:7.2-alpine
    command: redis-server --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  redis-data:
