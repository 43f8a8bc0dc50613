# holdfast on a primary, two replicas and three Sentinels. See README.md.

x-redis: &redis
  image: redis:7.2-alpine
  # The Sentinels rewrite each file, so it is written once and kept in the node's volume.
  command:
    - sh
    - -c
    - 'test -e node.conf || printf "%s\n" "$$CONFIG" >node.conf; exec redis-server node.conf $$FLAGS'
  restart: unless-stopped

x-data: &data
  FLAGS: --appendonly yes --appendfsync always --repl-diskless-sync-delay 0

x-replica: &replica
  <<: *redis
  environment:
    <<: *data
    CONFIG: replicaof 172.29.1.11 6379

x-sentinel: &sentinel
  <<: *redis
  environment:
    FLAGS: --sentinel
    CONFIG: |
      sentinel monitor main 172.29.1.11 6379 2
      sentinel down-after-milliseconds main 3000
      sentinel failover-timeout main 10000

services:
  holdfast:
    build: ../..
    environment:
      HOLDFAST_REDIS: redis+sentinel://sentinel-1:26379,sentinel-2:26379,sentinel-3:26379/main
      # The port is published on loopback only.
      HOLDFAST_NO_AUTH: "true"
      HOLDFAST_ALLOWED_HOSTS: holdfast
    ports: ["127.0.0.1:7200:7200"]
    restart: unless-stopped

  # Fixed addresses, because a stopped container's name does not resolve, and Sentinel needs it to.
  redis-1:
    <<: *redis
    environment: *data
    networks: { default: { ipv4_address: 172.29.1.11 } }
  redis-2:
    <<: *replica
    networks: { default: { ipv4_address: 172.29.1.12 } }
  redis-3:
    <<: *replica
    networks: { default: { ipv4_address: 172.29.1.13 } }

  sentinel-1: *sentinel
  sentinel-2: *sentinel
  sentinel-3: *sentinel

networks:
  default:
    ipam:
      config:
        - { subnet: 172.29.1.0/24, ip_range: 172.29.1.128/25 }
