# Prometheus rules. A store is the targets that share a `job` and, on Kubernetes, a `namespace`.
# A partition's writer and its projector both report its gauges, hence `max by (..., partition)`.
groups:
  - name: statekeel-service
    rules:
      - alert: StatekeelDown
        expr: |
          count by (namespace, job) (last_over_time(statekeel_forks_total[1d]))
            unless count by (namespace, job) (statekeel_forks_total)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No process of {{ $labels.job }} answers a scrape
          description: Check that the processes run, and that Prometheus can reach them.

      - alert: StatekeelPartitionsUnowned
        expr: |
          (
            sum by (namespace, job, role) (statekeel_partitions_owned)
              or 0 * sum by (namespace, job, role) (last_over_time(statekeel_partitions_owned[1d]))
          ) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.role }} of {{ $labels.job }} owns a partition
          description: Start a process with that role. If one runs, its log says what it is waiting for.

      - alert: StatekeelRequestsFailing
        expr: |
          sum by (namespace, job) (rate(statekeel_operations_total{outcome=~"unavailable|overloaded"}[5m]))
            / sum by (namespace, job) (rate(statekeel_operations_total[5m])) > 0.01
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the operations of {{ $labels.job }} fail"
          description: Run `statekeel status`, and check Kafka and Redis. If the outcome is `overloaded`, add APIs.

      - alert: StatekeelAppendsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, job, stream, le) (rate(statekeel_append_duration_seconds_bucket[5m]))) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The slowest 1% of appends to {{ $labels.stream }} take {{ $value | humanizeDuration }} or more
          description: Every write waits for an append. Check the brokers' disks and their replication.

      - alert: StatekeelProjectorLag
        expr: max by (namespace, job, partition) (statekeel_projector_lag_records) > 5000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The view of {{ $labels.partition }} is {{ $value | humanize }} records behind
          description: Reads wait for the view. Check Redis and the projector's CPU. A rebuild mends this by itself.

      - alert: StatekeelOwnershipFlapping
        expr: |
          sum by (namespace, job, role) (increase(statekeel_ownership_changes_total[10m]))
            > 2 * sum by (namespace, job, role) (statekeel_partitions_owned)
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Partitions keep moving between the {{ $labels.role }}s of {{ $labels.job }}
          description: Leases are running out. Look for restarts, CPU throttling or a poor link to Redis.

  - name: statekeel-data
    rules:
      - alert: StatekeelFork
        expr: sum by (namespace, job) (increase(statekeel_forks_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} refused a call that would fork a chain"
          description: The server's log names the principal. Move its gateways to `calls.record`.

      - alert: StatekeelErasureOverdue
        expr: |
          max by (namespace, job, partition) (statekeel_erasure_backlog_seconds)
            > on (namespace, job) group_left max by (namespace, job) (statekeel_erase_within_seconds)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Purged records of {{ $labels.partition }} have waited {{ $value | humanizeDuration }} for erasure
          description: That is longer than --erase-within. Read the log of the partition's writer.

      - alert: StatekeelClockSkew
        expr: |
          abs(statekeel_clock_skew_seconds{against="redis"}) > 5
            or statekeel_clock_skew_seconds{against="log"} < -5
            or statekeel_clock_skew_seconds{against="log"} > 7 * 86400
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A clock of {{ $labels.job }} is {{ $value | humanizeDuration }} away from its {{ $labels.against }}
          description: Retention waits for the slowest clock. Check the time on that host, and on Redis's. If it is right, an embedded store was off for over a week, and this clears within a day.

  - name: statekeel-capacity
    rules:
      - alert: StatekeelRedisHeadroomLow
        expr: max by (namespace, job) (statekeel_redis_used_bytes / (statekeel_redis_max_bytes > 0)) > 0.67
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The Redis of {{ $labels.job }} is {{ $value | humanizePercentage }} full
          description: A rebuild may not fit. Raise maxmemory, or purge.

      - alert: StatekeelRedisAlmostFull
        expr: max by (namespace, job) (statekeel_redis_used_bytes / (statekeel_redis_max_bytes > 0)) > 0.9
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The Redis of {{ $labels.job }} is {{ $value | humanizePercentage }} full
          description: Raise maxmemory now. A full Redis stops the store, and a purge cannot then make room.

      # A day apart, because erasure shrinks a log in steps.
      - alert: StatekeelLogGrowth
        expr: |
          sum by (namespace, job) (
            max by (namespace, job, partition) (statekeel_log_bytes)
              - max by (namespace, job, partition) (statekeel_log_bytes offset 1d)
          ) > 10 * 2^30
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The log of {{ $labels.job }} grew by {{ $value | humanize1024 }}B in a day
          description: Check the brokers' free disk, and set retention, such as --retain-history manifest=1d.

  - name: statekeel-access
    rules:
      - alert: StatekeelReloadFailing
        expr: statekeel_reload_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot load its changed {{ $labels.file }} file"
          description: The change, which may be a revocation or a renewal, is not in force. The log names the fault.

      - alert: StatekeelUnauthorized
        expr: sum by (namespace, job) (rate(statekeel_unauthorized_total[5m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} refuses {{ $value | humanize }} requests a second for want of a valid token"
          description: An agent still holds a revoked token, or someone is guessing.
