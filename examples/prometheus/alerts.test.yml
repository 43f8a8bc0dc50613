# In each case the instance "bad" must alert, and "good" must not.
rule_files: [alerts.yml]

tests:
  - name: one missed scrape is not an outage
    interval: 1m
    input_series:
      - series: 'up{job="holdfast", instance="bad"}'
        values: 1 0 0 0
      - series: 'up{job="holdfast", instance="good"}'
        values: 1 0 1 0
    alert_rule_test:
      - alertname: HoldfastDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, job: holdfast}
            exp_annotations:
              summary: bad cannot be scraped.

  - name: a short failover does not page
    interval: 1m
    input_series:
      - series: 'holdfast_ready{instance="bad"}'
        values: 1 0 0 0
      - series: 'holdfast_ready{instance="good"}'
        values: 1 0 1 1
    alert_rule_test:
      - alertname: HoldfastNotReady
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: bad cannot grant leases. Its /readyz says why.

  - name: busy locks and probes are not failures
    interval: 1m
    input_series:
      - series: 'holdfast_requests_total{instance="bad", route="acquireLock", outcome="ok"}'
        values: 0+100x10
      - series: 'holdfast_requests_total{instance="bad", route="acquireLock", outcome="unavailable"}'
        values: 0+5x10
      - series: 'holdfast_requests_total{instance="good", route="acquireLock", outcome="locked"}'
        values: 0+100x10
      - series: 'holdfast_requests_total{instance="good", route="ready", outcome="unavailable"}'
        values: 0+100x10
    alert_rule_test:
      - alertname: HoldfastFailingRequests
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: bad fails more than 1% of requests.

  - name: one lost lease counts, and a restart does not
    interval: 1m
    input_series:
      - series: 'holdfast_leases_lost_total{instance="bad"}'
        values: 0 0 1 1
      - series: 'holdfast_leases_lost_total{instance="good"}'
        values: 4 4 0 0
    alert_rule_test:
      - alertname: HoldfastLeasesLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Holders on bad lost leases. Look for lease_lost in its log.

  - name: a queue that moves is not stuck
    interval: 1m
    input_series:
      - series: 'holdfast_waiters{instance="bad"}'
        values: 3x20
      - series: 'holdfast_wait_duration_seconds_count{instance="bad"}'
        values: 7x20
      - series: 'holdfast_waiters{instance="good"}'
        values: 3x20
      - series: 'holdfast_wait_duration_seconds_count{instance="good"}'
        values: 0+1x20
    alert_rule_test:
      - alertname: HoldfastQueueStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: No waiter on bad was granted for 15 minutes. See /ui.

  - name: a rare slow command is not a slow Redis
    interval: 1m
    input_series:
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="bad", le="0.1"}'
        values: 0+90x15
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="bad", le="1"}'
        values: 0+100x15
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="bad", le="+Inf"}'
        values: 0+100x15
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="good", le="0.1"}'
        values: 0+999x15
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="good", le="1"}'
        values: 0+1000x15
      - series: 'holdfast_redis_round_trip_seconds_bucket{instance="good", le="+Inf"}'
        values: 0+1000x15
    alert_rule_test:
      - alertname: HoldfastRedisSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Redis takes over 100 ms for 1% of the commands of bad.

  - name: one failover is not flapping
    interval: 1m
    input_series:
      - series: 'holdfast_redis_reconnects_total{instance="bad"}'
        values: 0+2x15
      - series: 'holdfast_redis_reconnects_total{instance="good"}'
        values: 0x7 2x7
    alert_rule_test:
      - alertname: HoldfastRedisFlapping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad keeps reconnecting to Redis.
