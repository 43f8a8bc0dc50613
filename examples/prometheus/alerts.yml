groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        expr: up{job="holdfast"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: HoldfastNotReady
        expr: holdfast_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot grant leases. Its /readyz says why."

      # A busy lock or a full semaphore is an answer, not a failure. Probes are left out.
      - alert: HoldfastFailingRequests
        expr: |
          sum without (route, outcome) (rate(holdfast_requests_total{route!~"health|ready|metrics",
            outcome=~"unavailable|overloaded|outcome_unknown"}[5m]))
          / sum without (route, outcome) (rate(holdfast_requests_total{route!~"health|ready|metrics"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails more than 1% of requests."

      - alert: HoldfastLeasesLost
        expr: increase(holdfast_leases_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Holders on {{ $labels.instance }} lost leases. Look for lease_lost in its log."

      # A wait is counted when it is granted, so a stuck lock shows as waiters and no count.
      - alert: HoldfastQueueStuck
        expr: holdfast_waiters > 0 unless increase(holdfast_wait_duration_seconds_count[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No waiter on {{ $labels.instance }} was granted for 15 minutes. See /ui."

      - alert: HoldfastRedisSlow
        expr: histogram_quantile(0.99, rate(holdfast_redis_round_trip_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis takes over 100 ms for 1% of the commands of {{ $labels.instance }}."

      - alert: HoldfastRedisFlapping
        expr: increase(holdfast_redis_reconnects_total[15m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps reconnecting to Redis."
